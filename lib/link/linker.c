#include "lib/link/linker.h"

#include "lib/link/image.h"
#include "lib/link/objects.h"
#include "lib/work/parameters.h"

#include <errno.h>
#include <pthread.h>

/* Each has a thread. Real programs have some dozens at most. */
enum { MAX_IMAGES = 256 };

struct image_task {
    const struct linker *linker;
    struct image_request *request;
    struct blobs inputs;
    pthread_t thread;
    bool has_thread;
    struct arena arena;
    struct words messages;
    struct linked_image linked;
    int result;
};

struct image_tasks {
    VEC_FIELDS(struct image_task);
};

static void *run_image_task(void *argument) {
    struct image_task *task = argument;
    struct diag diag = {.arena = &task->arena};
    task->result = image_link(task->linker, task->request, task->inputs, &task->linked, &diag);
    task->messages = diag.messages;
    return NULL;
}

static int link_images(struct image_tasks tasks, struct diag *diag) {
    for (size_t i = tasks.count; i-- > 0;) {
        struct image_task *task = &tasks.items[i];
        task->has_thread = i > 0 && pthread_create(&task->thread, NULL, run_image_task, task) == 0;
        if (!task->has_thread)
            run_image_task(task);
    }
    int r = 0;
    VEC_EACH (task, tasks) {
        if (task->has_thread)
            pthread_join(task->thread, NULL);
        arena_adopt(diag->arena, &task->arena);
        words_append(diag->arena, &diag->messages, task->messages);
        r = r < 0 && task->result != -ESTALE ? r : task->result;
    }
    return r;
}

static const char *describe(struct arena *arena, const struct linked_image *linked) {
    const char *target = text_format(arena, "%s %s", linked->image.triple, linked->image.arch);
    if (linked->retry_cause.count)
        return text_format(arena, "note: %s: linked as one module, after units gave:\n%s", target,
                           words_join(arena, linked->retry_cause, "\n"));
    if (linked->was_retried)
        return text_format(arena, "note: %s: linked as one module, because %s", target,
                           linked->account.obstacle);
    return text_format(
        arena, "note: %s: %u unit%s%s", target, linked->units, linked->units == 1 ? "" : "s",
        linked->was_replanned ? ", planned again for a call that compiling added" : "");
}

/* `blobs` has each image's one part. */
static int wrap(struct runner *runner, const struct wrap_options *options,
                struct device_images images, struct blobs blobs, struct blobs *ret_objects,
                struct side_files *files, struct diag *diag) {
    struct arena *arena = diag->arena;
    struct jobs jobs = {0};
    for (uint32_t language = 1; language <= LANGUAGE_ALL; language <<= 1) {
        struct wrap_parameters parameters = {.options = *options, .language = language};
        struct job job = {.kind = JOB_WRAP,
                          .tools = language == LANGUAGE_CUDA ? TOOL_BIT(TOOL_FATBINARY) : 0};
        for (size_t i = 0; i < images.count && i < blobs.count; i++) {
            if (!(images.items[i].languages & language))
                continue;
            VEC_PUSH(arena, parameters.triples, images.items[i].triple);
            VEC_PUSH(arena, parameters.archs, images.items[i].arch);
            VEC_PUSH(arena, job.inputs, blobs.items[i]);
        }
        job.parameters = ENCODE(arena, wrap_parameters_code, &parameters);
        if (job.inputs.count)
            VEC_PUSH(arena, jobs, job);
    }

    int r = runner->run(runner, arena, jobs);
    struct blobs objects = {0};
    for (size_t i = 0; r == 0 && i < jobs.count; i++) {
        r = job_conclude(&jobs.items[i], (struct words){0}, diag);
        VEC_EACH (output, jobs.items[i].result.outputs)
            VEC_PUSH(arena, objects, *output);
        VEC_EACH (file, jobs.items[i].result.files)
            VEC_PUSH(arena, *files, *file);
    }
    for (size_t i = 0; options->keeps_temporaries && i < images.count && i < blobs.count; i++)
        VEC_PUSH(
            arena, *files,
            (struct side_file){image_file_name(arena, images.items[i].triple, images.items[i].arch),
                               blobs.items[i].bytes});
    if (r == 0)
        *ret_objects = objects;
    return r;
}

static struct bytes_list bytes_of_blobs(struct arena *arena, struct blobs blobs) {
    struct bytes_list list = {0};
    VEC_EACH (blob, blobs)
        VEC_PUSH(arena, list, blob->bytes);
    return list;
}

int link_wrap(const struct linker *linker, const struct wrap_options *options,
              struct device_images images, struct link_result *ret_result, struct diag *diag) {
    struct blobs blobs = {0}, objects = {0};
    struct side_files files = {0};
    VEC_EACH (image, images)
        VEC_PUSH(diag->arena, blobs, linker->runner->identify(image->parts.items[0]));
    int r = wrap(linker->runner, options, images, blobs, &objects, &files, diag);
    if (r == 0)
        *ret_result =
            (struct link_result){.objects = bytes_of_blobs(diag->arena, objects), .files = files};
    return r;
}

int link_extract(const struct linker *linker, struct bytes_list modules, struct words names,
                 struct link_result *ret_result, struct diag *diag) {
    struct arena *arena = diag->arena;
    struct jobs jobs = {0};
    VEC_EACH (module, modules) {
        struct job job = {.kind = JOB_EXTRACT, .cost = module->size};
        VEC_PUSH(arena, job.inputs, linker->runner->identify(*module));
        VEC_PUSH(arena, jobs, job);
    }
    int r = linker->runner->run(linker->runner, arena, jobs);
    struct link_result result = {0};
    for (size_t i = 0; r == 0 && i < jobs.count && i < names.count; i++) {
        struct blobs outputs = jobs.items[i].result.outputs;
        if (outputs.count == 1)
            VEC_PUSH(arena, result.objects, outputs.items[0].bytes);
        else
            r = diag_error(diag, -EBADMSG, "%s: cannot read its bitcode", names.items[i]);
        job_conclude(&jobs.items[i], (struct words){0}, diag);
    }
    if (r == 0)
        *ret_result = result;
    return r;
}

/* It stands for the whole link, so that an unchanged one costs a single look-up. */
static struct job shortcut_for(struct arena *arena, struct image_tasks tasks,
                               struct wrap_options *options) {
    struct job shortcut = {.kind = JOB_SHORTCUT};
    struct codec codec = codec_writer(arena);
    codec_text(&codec, &(const char *){"program"});
    wrap_options_code(&codec, options);
    VEC_EACH (task, tasks) {
        image_describe(&codec, task->linker, task->request, task->inputs, &shortcut);
        VEC_EACH (input, task->request->inputs)
            shortcut.tools |= input->languages & LANGUAGE_CUDA ? TOOL_BIT(TOOL_FATBINARY) : 0;
    }
    shortcut.parameters = codec_flatten(&codec);
    return shortcut;
}

static uint64_t hash_of(const struct job *shortcut) {
    uint64_t hash = bytes_hash(shortcut->parameters);
    VEC_EACH (input, shortcut->inputs)
        hash = hash * 31 + load_le(input->digest.bytes, sizeof hash);
    return hash;
}

int link_program(const struct linker *linker, struct image_requests requests,
                 struct wrap_options *options, struct link_result *ret_result, struct diag *diag) {
    struct runner *runner = linker->runner;
    struct arena *arena = diag->arena;
    if (requests.count > MAX_IMAGES)
        return diag_error(diag, -E2BIG, "a link is limited to %d device architectures", MAX_IMAGES);
    struct image_tasks tasks = {0};
    bool has_cpu_image = false, wants_files = options->keeps_temporaries;
    VEC_EACH (request, requests) {
        struct image_task task = {.linker = linker, .request = request};
        VEC_EACH (input, request->inputs)
            VEC_PUSH(arena, task.inputs, runner->identify(input->bytes));
        VEC_PUSH(arena, tasks, task);
        has_cpu_image |= target_find(request->options.codegen.triple)->family == TARGET_CPU &&
                         !request->options.codegen.emits_bitcode;
        wants_files |= image_wants_files(request);
    }

    struct job shortcut = shortcut_for(arena, tasks, options);
    linker->accounts->link_hash = hash_of(&shortcut);
    if (!has_cpu_image && !wants_files && runner->recall(runner, arena, &shortcut)) {
        *ret_result =
            (struct link_result){.objects = bytes_of_blobs(arena, shortcut.result.outputs)};
        WORDS_ADD(arena, ret_result->details, "note: the whole device link was in the cache");
        VEC_EACH (usage, shortcut.result.files)
            VEC_PUSH(arena, *linker->accounts,
                     (struct image_account){usage->name, usage->bytes, shortcut.origin});
        return job_conclude(&shortcut, (struct words){0}, diag);
    }

    size_t first_message = diag->messages.count;
    int r = link_images(tasks, diag);
    if (r < 0)
        return r;
    struct link_result result = {0};
    struct blobs parts = {0};
    bool has_shortcut = !wants_files;
    VEC_EACH (task, tasks) {
        if (!task->linked.parts.count)
            continue; /* nothing needed any of its archive members */
        VEC_PUSH(arena, result.images, task->linked.image);
        VEC_PUSH(arena, parts, task->linked.parts.items[0]);
        VEC_PUSH(arena, result.details, describe(arena, &task->linked));
        VEC_EACH (file, task->linked.files)
            VEC_PUSH(arena, result.files, *file);
        result.was_split |= task->linked.was_split;
        result.was_retried |= task->linked.was_retried;
        result.was_replanned |= task->linked.was_replanned;
        has_shortcut &= !task->linked.is_particular;
        const struct image_account *account = &task->linked.account;
        VEC_PUSH(arena, *linker->accounts, *account);
        VEC_PUSH(arena, shortcut.result.files, (struct side_file){account->target, account->usage});
        shortcut.result.units += task->linked.units;
        shortcut.result.work_ms += task->linked.work_ms;
    }
    if (!has_cpu_image) {
        r = wrap(runner, options, result.images, parts, &shortcut.result.outputs, &result.files,
                 diag);
        if (r < 0)
            return r;
        for (size_t i = first_message; i < diag->messages.count; i++)
            VEC_PUSH(arena, shortcut.result.messages, diag->messages.items[i]);
        if (has_shortcut)
            runner->remember(runner, &shortcut);
        result.images.count = 0;
        result.objects = bytes_of_blobs(arena, shortcut.result.outputs);
    }
    *ret_result = result;
    return 0;
}
