#include "daemon/slurm/batch.h"

#include "lib/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

struct batch_codec {
    struct codec codec;  /* first, so that it leads to the rest */
    struct blobs inputs; /* so far */
    struct map numbers;  /* when writing: a digest, to its input's */
};

/* A number, and if that is a new one, the bytes. */
static void codec_input(struct codec *codec, struct blob *input) {
    struct batch_codec *state = (struct batch_codec *)codec;
    uint32_t next = (uint32_t)state->inputs.count;
    uint32_t number =
        codec->reading ? 0 : *map_at(&state->numbers, digest_bytes(&input->digest), next);
    number = codec_below(codec, number, next + 1);
    if (number == next) {
        codec_bytes(codec, &input->bytes);
        VEC_PUSH(codec->arena, state->inputs, codec->reading ? digest_blob(input->bytes) : *input);
    }
    if (codec->reading)
        *input = state->inputs.items[number];
}

static void codec_job(struct codec *codec, struct job *job) {
    job->kind = JOB_COMPILE;
    codec_digest(codec, &job->key);
    CODEC_FIELDS(codec, job, parameters, tools);
    CODEC_VEC(codec, job->inputs, codec_input);
}

static void codec_batch(struct codec *codec, struct batch *batch) {
    codec_toolchain_request(codec, &batch->toolchain);
    codec_bool(codec, &batch->is_confined);
    CODEC_VEC(codec, batch->jobs, codec_job);
}

struct bytes batch_encode(struct arena *arena, struct batch *batch) {
    struct batch_codec state = {codec_writer(arena), .numbers = {.arena = arena}};
    codec_batch(&state.codec, batch);
    return codec_flatten(&state.codec);
}

int batch_decode(struct arena *arena, struct bytes encoded, struct batch *ret_batch) {
    struct batch_codec state = {codec_reader(arena, encoded)};
    *ret_batch = (struct batch){0};
    codec_batch(&state.codec, ret_batch);
    return codec_finish(&state.codec);
}

int batch_read_file(struct arena *arena, const char *path, struct bytes *ret_contents) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return -errno;
    if (!S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
        status.st_mode & (S_IWGRP | S_IWOTH))
        return -EPERM;
    return file_read_fd(arena, fd, ret_contents);
}
