#include "client/wrapper/device_link.h"

#include "client/ask.h"
#include "client/outputs.h"
#include "client/wrapper/cpu_image.h"
#include "client/wrapper/host_link.h"
#include "client/wrapper/requests.h"
#include "lib/base/file.h"

#include <errno.h>
#include <string.h>

static void announce(struct shim *shim, const struct image_request *image) {
    struct arena *arena = shim->diag.arena;
    const struct codegen_options *codegen = &image->options.codegen;
    struct words words = {0};
    WORDS_ADD(arena, words, text_format(arena, "--target=%s", codegen->triple),
              text_format(arena, "--arch=%s", codegen->arch),
              text_format(arena, "-O%u", codegen->opt_level));
    words_append(arena, &words, codegen->llvm_args);
    words_append(arena, &words, codegen->ptxas_args);
    words_append(arena, &words, image->options.linker_args);
    VEC_EACH (input, image->inputs)
        WORDS_ADD(arena, words, input->name);
    host_announce(&shim->command, arena, "offload-linkd", words);
    /* CMake takes a compiler's implicit libraries from the first line whose program has a linker's
     * path. Under stock, that is this one, which a worker runs. */
    if (target_find(codegen->triple)->family == TARGET_AMDGPU && !codegen->emits_bitcode)
        host_announce(&shim->command, arena, "offload-linkd/ld.lld",
                      WORDS("-shared", "--no-undefined"));
}

/* Writes STEM-TRIPLE-ARCH.o for each input. A stem that comes again gets a number. */
static int save_inputs(struct shim *shim, const struct image_request *image) {
    struct arena *arena = shim->diag.arena;
    const struct codegen_options *codegen = &image->options.codegen;
    struct map uses = {.arena = arena};
    int r = 0;
    for (size_t i = 0; r == 0 && i < image->inputs.count; i++) {
        const struct device_input *input = &image->inputs.items[i];
        const char *member = text_ends_with(input->name, ")") ? strrchr(input->name, '(') : NULL;
        const char *name = path_basename(member ? member + 1 : input->name),
                   *dot = strrchr(name, '.');
        const char *stem = text_copy(arena, name, dot ? (size_t)(dot - name) : strlen(name));
        uint32_t earlier = (*map_at(&uses, bytes_of(stem), 0))++;
        const char *path = text_format(arena, "%s%s-%s-%s.o", stem,
                                       earlier ? text_format(arena, ".%u", earlier) : "",
                                       codegen->triple, codegen->arch);
        r = shim_write_file(shim, path_basename(path), input->bytes);
    }
    return r;
}

/* The objects leave an overridden symbol undefined, so the linker would take the first member that
 * defines it. That need not be the one that symbol resolution chose. */
static void add_overriding_members(struct arena *arena, struct host_members members,
                                   struct device_image *image) {
    VEC_EACH (index, image->overriding_members)
        if (*index < members.count)
            VEC_PUSH(arena, image->parts, (struct blob){members.items[*index].bytes});
}

static enum outcome link_cpu_images(struct shim *shim, const struct prepared_link *link,
                                    struct device_images images) {
    enum outcome outcome = OUTCOME_DONE;
    VEC_EACH (image, images) {
        for (size_t i = 0; outcome == OUTCOME_DONE && i < link->request.images.count; i++) {
            const struct image_request *request = &link->request.images.items[i];
            const struct codegen_options *codegen = &request->options.codegen;
            if (target_find(codegen->triple)->family != TARGET_CPU || codegen->emits_bitcode ||
                !text_equal(codegen->triple, image->triple) ||
                !text_equal(codegen->arch, image->arch))
                continue;
            add_overriding_members(shim->diag.arena, request->host_members, image);
            outcome = cpu_image_link(&shim->command, shim->scan.libraries, link->cpu_words.items[i],
                                     image, &shim->diag);
        }
    }
    return outcome;
}

static int link_and_wrap(struct shim *shim, struct prepared_link *link, struct blobs *ret_objects) {
    struct arena *arena = shim->diag.arena;
    struct link_request *request = &link->request;
    struct link_result result = {0};
    int r = shim_ask(shim, FRAME_LINK, ENCODE_PIECES(arena, codec_link_request, request), &result);
    if (r == 0 && result.images.count) {
        enum outcome outcome = link_cpu_images(shim, link, result.images);
        if (outcome == OUTCOME_FAILED && result.was_split && !request->cpu_units_failed) {
            if (!shim->prints_details)
                shim->diag.messages.count = 0;
            request->cpu_units_failed = true;
            return link_and_wrap(shim, link, ret_objects);
        }
        struct wrap_request wrap = {request->toolchain, request->wrap, result.images};
        r = outcome != OUTCOME_DONE
                ? -ECHILD
                : shim_ask(shim, FRAME_WRAP, ENCODE_PIECES(arena, codec_wrap_request, &wrap),
                           &result);
    }
    *ret_objects = result.objects;
    return r;
}

int device_link(struct shim *shim, struct image_groups groups, struct blobs *ret_objects) {
    struct prepared_link link = {0};
    int r = request_for_link(shim, groups, &link);
    for (size_t i = 0; r == 0 && i < link.request.images.count; i++) {
        announce(shim, &link.request.images.items[i]);
        if (shim->command.save_temps && !shim->command.dry_run)
            r = save_inputs(shim, &link.request.images.items[i]);
    }
    return r < 0 || shim->command.dry_run ? r : link_and_wrap(shim, &link, ret_objects);
}

int device_link_given_images(struct shim *shim, struct blobs *ret_objects) {
    struct wrap_request request;
    struct link_result result = {0};
    int r = request_for_given_images(shim, &request);
    if (r == 0 && !shim->command.dry_run)
        r = shim_ask(shim, FRAME_WRAP,
                     ENCODE_PIECES(shim->diag.arena, codec_wrap_request, &request), &result);
    *ret_objects = result.objects;
    return r;
}
