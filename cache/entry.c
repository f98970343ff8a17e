#include "cache/entry.h"

#include "lib/base/codec.h"

#include <errno.h>
#include <string.h>
#include <zstd.h>

enum { FORMAT_VERSION = 1, CHECKSUM_AT = 1, HEADER_SIZE = 33, ZSTD_LEVEL = 1 };

static void code_output(struct codec *codec, struct blob *output) {
    digest_code(codec, &output->digest);
    codec_bytes(codec, &output->bytes);
}

static void code_contents(struct codec *codec, struct job_result *result) {
    codec_u32(codec, &result->units);
    codec_u64(codec, &result->work_ms);
    codec_words(codec, &result->messages);
    side_files_code(codec, &result->files);
    CODEC_VEC(codec, result->outputs, code_output);
}

static struct digest checksum(const struct digest *key, struct bytes frame) {
    struct digest contents = digest_quickly(frame);
    struct bytes pieces[] = {digest_bytes(key), digest_bytes(&contents)};
    return digest_of_pieces((struct bytes_list){.items = pieces, .count = COUNT_OF(pieces)});
}

static void free_compressor(ZSTD_CCtx **compressor) {
    ZSTD_freeCCtx(*compressor);
}

int entry_pack(struct arena *arena, const struct digest *key, const struct job_result *result,
               struct bytes *ret_entry) {
    struct job_result contents = *result;
    struct bytes_list pieces = ENCODE_PIECES(arena, code_contents, &contents);
    size_t size = 0;
    VEC_EACH (piece, pieces)
        size += piece->size;

    ZSTD_outBuffer out = {.size = HEADER_SIZE + ZSTD_compressBound(size), .pos = HEADER_SIZE};
    uint8_t *entry = out.dst = arena_alloc(arena, out.size, 1);
    entry[0] = FORMAT_VERSION;

    __attribute__((cleanup(free_compressor))) ZSTD_CCtx *compressor = ZSTD_createCCtx();
    if (!compressor)
        return -ENOMEM;
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, ZSTD_LEVEL);
    ZSTD_CCtx_setPledgedSrcSize(compressor, size);
    for (size_t i = 0; i < pieces.count; i++) {
        /* With room for the worst case, each call takes all of its input. */
        ZSTD_inBuffer in = {pieces.items[i].data, pieces.items[i].size, 0};
        bool is_last = i + 1 == pieces.count;
        size_t left =
            ZSTD_compressStream2(compressor, &out, &in, is_last ? ZSTD_e_end : ZSTD_e_continue);
        if (ZSTD_isError(left) || in.pos != in.size || (is_last && left))
            return -EIO;
    }
    struct digest sum = checksum(key, (struct bytes){entry + HEADER_SIZE, out.pos - HEADER_SIZE});
    memcpy(entry + CHECKSUM_AT, sum.bytes, sizeof sum.bytes);
    *ret_entry = (struct bytes){entry, out.pos};
    return 0;
}

int entry_unpack(struct arena *arena, const struct digest *key, struct bytes entry,
                 struct job_result *ret_result) {
    if (entry.size < HEADER_SIZE || entry.data[0] != FORMAT_VERSION)
        return -EBADMSG;
    struct bytes frame = {entry.data + HEADER_SIZE, entry.size - HEADER_SIZE};
    struct digest sum = checksum(key, frame);
    if (memcmp(entry.data + CHECKSUM_AT, sum.bytes, sizeof sum.bytes) != 0)
        return -EBADMSG;

    size_t size = ZSTD_getFrameContentSize(frame.data, frame.size);
    uint8_t *contents = arena_try_alloc(arena, size);
    struct job_result result = {0};
    if (!contents || ZSTD_decompress(contents, size, frame.data, frame.size) != size ||
        DECODE(arena, ((struct bytes){contents, size}), code_contents, &result) < 0)
        return -EBADMSG;
    *ret_result = result;
    return 0;
}
