#include "daemon/session.h"

#include "daemon/cached_runner.h"
#include "daemon/status.h"
#include "lib/link/linker.h"
#include "lib/targets/target.h"

#include <errno.h>

/* Each has a thread. Real programs have some dozens at most. */
enum { MAX_IMAGES = 256 };

struct session {
    struct arena arena;
    const struct service *service;
    struct cached_runner runner;
    uint64_t known_faults;
    bool was_retried;
};

struct session *session_new(const struct service *service) {
    struct arena arena = {0};
    struct session *session = ARENA_NEW(&arena, struct session, 1);
    session->arena = arena;
    session->service = service;
    session->known_faults = store_faults(service->store, UINT64_MAX, NULL);
    cached_runner_init(&session->runner, service);
    return session;
}

void session_cancel(struct session *session) {
    pool_client_cancel(session->runner.client);
}

void session_free(struct session *session) {
    cached_runner_flush(&session->runner, (struct counters){0});
    cached_runner_clear(&session->runner);
    struct arena arena = session->arena;
    arena_clear(&arena);
}

struct image_task {
    const struct linker *linker;
    struct image_request *request;
    pthread_t thread;
    bool has_thread;
    struct arena arena;
    struct words messages;
    struct linked_image linked;
    int result;
};

static void *run_image_task(void *argument) {
    struct image_task *task = argument;
    struct diag diag = {.arena = &task->arena};
    struct blobs inputs = {0};
    VEC_EACH (input, task->request->inputs)
        VEC_PUSH(&task->arena, inputs, digest_blob(input->bytes));
    task->result = link_image(task->linker, task->request, inputs, &task->linked, &diag);
    task->messages = diag.messages;
    return NULL;
}

static int link_images(const struct linker *linker, struct link_request *request,
                       struct linked_images *ret_images, struct diag *diag) {
    size_t count = request->images.count;
    struct image_task *tasks = ARENA_NEW(diag->arena, struct image_task, count);
    for (size_t i = count; i-- > 0;) {
        tasks[i] = (struct image_task){.linker = linker, .request = &request->images.items[i]};
        tasks[i].has_thread =
            i > 0 && pthread_create(&tasks[i].thread, NULL, run_image_task, &tasks[i]) == 0;
        if (!tasks[i].has_thread)
            run_image_task(&tasks[i]);
    }
    int r = 0;
    for (size_t i = 0; i < count; i++) {
        if (tasks[i].has_thread)
            pthread_join(tasks[i].thread, NULL);
        arena_adopt(diag->arena, &tasks[i].arena);
        words_append(diag->arena, &diag->messages, tasks[i].messages);
        if (tasks[i].linked.parts.count)
            VEC_PUSH(diag->arena, *ret_images, tasks[i].linked);
        r = r < 0 ? r : tasks[i].result;
    }
    return r;
}

static int wrap(const struct linker *linker, const struct wrap_options *options,
                struct linked_images images, struct link_reply *reply, struct diag *diag) {
    struct blobs objects = {0};
    int r = link_wrap(linker, options, images, &objects, diag);
    VEC_EACH (object, objects)
        VEC_PUSH(diag->arena, reply->objects, object->bytes);
    return r;
}

static void describe(struct arena *arena, const struct linked_image *linked,
                     struct words *details) {
    const char *target = text_format(arena, "%s %s", linked->image.triple, linked->image.arch);
    if (linked->was_retried)
        WORDS_ADD(arena, *details,
                  text_format(arena, "note: %s: linked as one module, after units gave:\n%s",
                              target, words_join(arena, linked->retry_cause, "\n")));
    else
        WORDS_ADD(arena, *details, text_format(arena, "note: %s: %u units", target, linked->units));
}

static int open_linker(struct session *session, const struct toolchain_request *request,
                       struct linker *ret_linker, struct link_reply *reply, struct diag *diag) {
    const struct service *service = session->service;
    struct toolchain *toolchain = &session->runner.toolchain;
    int r = toolchain_open(&service->installation, service->store, request, toolchain, diag);
    reply->report.delegation = r < 0 ? DELEGATED_TOOLCHAIN : DELEGATED_INPUT;
    *ret_linker = (struct linker){.runner = &session->runner.runner, .version = toolchain->version};
    return r;
}

static int answer_link(struct session *session, struct bytes payload, struct link_reply *reply,
                       struct diag *diag) {
    struct link_request request = {0};
    if (DECODE(diag->arena, payload, link_request_code, &request) < 0)
        return -EPROTO;
    if (request.images.count > MAX_IMAGES)
        return diag_error(diag, -E2BIG, "a link is limited to %d device architectures", MAX_IMAGES);
    bool has_cpu_image = false;
    VEC_EACH (image, request.images) {
        const struct target *target = target_find(image->options.codegen.triple);
        if (!target || device_options_find_unsafe(&image->options))
            return -EPROTO;
        has_cpu_image |= target->family == TARGET_CPU;
    }

    struct linker linker;
    int r = open_linker(session, &request.toolchain, &linker, reply, diag);
    if (r < 0)
        return r;
    linker.split = request.split;
    pool_client_limit(session->runner.client, request.max_jobs);
    struct linked_images images = {0};
    r = link_images(&linker, &request, &images, diag);
    if (r < 0)
        return r;

    session->was_retried |= request.is_retry;
    VEC_EACH (linked, images) {
        session->was_retried |= linked->was_retried;
        reply->was_split |= linked->was_split;
        describe(diag->arena, linked, &reply->details);
        if (has_cpu_image)
            VEC_PUSH(diag->arena, reply->images, linked->image);
    }
    return has_cpu_image ? 0 : wrap(&linker, &request.wrap, images, reply, diag);
}

static int answer_wrap(struct session *session, struct bytes payload, struct link_reply *reply,
                       struct diag *diag) {
    struct wrap_request request = {0};
    if (DECODE(diag->arena, payload, wrap_request_code, &request) < 0)
        return -EPROTO;
    struct linked_images images = {0};
    VEC_EACH (image, request.images) {
        if (image->parts.count != 1)
            return -EPROTO;
        struct linked_image linked = {.image = *image};
        VEC_PUSH(diag->arena, linked.parts, digest_blob(image->parts.items[0]));
        VEC_PUSH(diag->arena, images, linked);
    }
    struct linker linker;
    int r = open_linker(session, &request.toolchain, &linker, reply, diag);
    return r < 0 ? r : wrap(&linker, &request.wrap, images, reply, diag);
}

static int answer_with_reply(struct session *session, struct frame request,
                             struct bytes_list *ret_reply) {
    struct diag diag = {.arena = &session->arena};
    struct link_reply reply = {0};
    int r = (request.type == FRAME_LINK ? answer_link : answer_wrap)(session, request.payload,
                                                                     &reply, &diag);
    if (r == -EPROTO || r == -ECANCELED)
        return r;
    reply.report.outcome = r == 0 ? LINK_SUCCEEDED : r == -ENOTSUP ? LINK_DELEGATED : LINK_FAILED;
    diag_fold(&diag);
    if (session->known_faults != UINT64_MAX &&
        store_faults(session->service->store, session->known_faults, &diag) > session->known_faults)
        session->known_faults = UINT64_MAX; /* one notice is enough */
    reply.messages = diag.messages;
    *ret_reply = ENCODE_PIECES(diag.arena, link_reply_code, &reply);
    return 0;
}

static int answer_report(struct session *session, struct bytes payload) {
    struct arena *arena = &session->arena;
    struct link_report report = {0};
    if (DECODE(arena, payload, link_report_code, &report) < 0)
        return -EPROTO;
    struct words names = {0};
    WORDS_ADD(arena, names, "links.total");
    if (report.outcome == LINK_DELEGATED)
        WORDS_ADD(arena, names, "links.delegated",
                  text_format(arena, "delegations.%s", delegation_names[report.delegation]));
    else if (report.outcome == LINK_FAILED)
        WORDS_ADD(arena, names, "links.failed");
    else
        WORDS_ADD(arena, names, session->runner.units_compiled ? "links.miss" : "links.hit");
    if (report.outcome == LINK_SUCCEEDED && session->was_retried)
        WORDS_ADD(arena, names, "links.retried_unsplit");

    struct counters counters = {0};
    VEC_EACH (name, names)
        VEC_PUSH(arena, counters, (struct counter){*name, 1});
    cached_runner_flush(&session->runner, counters);
    return 0;
}

int session_answer(struct session *session, struct frame request, struct bytes_list *ret_reply) {
    *ret_reply = (struct bytes_list){0};
    switch (request.type) {
    case FRAME_LINK:
    case FRAME_WRAP:
        return answer_with_reply(session, request, ret_reply);
    case FRAME_REPORT:
        return answer_report(session, request.payload);
    case FRAME_STATUS:
        VEC_PUSH(&session->arena, *ret_reply, status_as_json(&session->arena, session->service));
        return 0;
    default:
        return -EPROTO;
    }
}
