#include "daemon/server/manifest.h"

enum { SIZE_BYTES = 8 };

struct digest manifest_key(const struct digest *job_key) {
    struct bytes pieces[] = {bytes_of("manifest"), digest_bytes(job_key)};
    return digest_of_pieces((struct bytes_list){pieces, COUNT_OF(pieces)});
}

struct job_result manifest_of(struct arena *arena, const struct job_result *result) {
    struct job_result manifest = {.work_ms = result->work_ms};
    VEC_EACH (message, result->messages)
        VEC_PUSH(arena, manifest.messages, text_clone(arena, *message));
    VEC_EACH (output, result->outputs) {
        uint8_t *size = ARENA_NEW(arena, uint8_t, SIZE_BYTES);
        store_le(size, output->bytes.size, SIZE_BYTES);
        VEC_PUSH(arena, manifest.outputs, (struct blob){{size, SIZE_BYTES}, output->digest});
    }
    return manifest;
}

bool manifest_open(struct job *job) {
    for (uint32_t i = 0; i < job->result.outputs.count; i++) {
        struct blob *output = &job->result.outputs.items[i];
        if (output->bytes.size != SIZE_BYTES)
            return false;
        *output = (struct blob){{.size = load_le(output->bytes.data, SIZE_BYTES)},
                                output->digest,
                                .maker = job,
                                .number = i};
    }
    return true;
}
