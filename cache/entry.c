#include "cache/entry.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <zstd.h>

enum { FORMAT_VERSION = 1, CHECKSUM_AT = 1, HEADER_SIZE = 33, ZSTD_LEVEL = 1 };
enum { WINDOW_BYTES = 128 << 10 };

static struct digest checksum(const struct digest *key, struct digest of_frame) {
    struct bytes pieces[] = {digest_bytes(key), digest_bytes(&of_frame)};
    return digest_of_pieces((struct bytes_list){.items = pieces, .count = COUNT_OF(pieces)});
}

static void codec_output(struct codec *codec, struct blob *output) {
    codec_digest(codec, &output->digest);
    codec_bytes(codec, &output->bytes);
}

/* For writing only. read_contents is its mirror, which need not have all the bytes at once. */
static void codec_contents(struct codec *codec, struct job_result *result) {
    CODEC_FIELDS(codec, result, units, work_ms, messages);
    codec_side_files(codec, &result->files);
    CODEC_VEC(codec, result->outputs, codec_output);
}

struct packer {
    ZSTD_CCtx *zstd;
    struct quick_hasher *hasher;
    struct blob_writer entry;
};

static bool compress(struct packer *packer, struct bytes bytes, ZSTD_EndDirective directive) {
    uint8_t window[WINDOW_BYTES];
    ZSTD_inBuffer in = {bytes.data, bytes.size, 0};
    for (size_t unflushed = 1; in.pos < in.size || (directive == ZSTD_e_end && unflushed);) {
        ZSTD_outBuffer out = {window, sizeof window, 0};
        unflushed = ZSTD_compressStream2(packer->zstd, &out, &in, directive);
        if (ZSTD_isError(unflushed))
            return false;
        quick_hasher_add(packer->hasher, (struct bytes){window, out.pos});
        blob_write(&packer->entry, (struct bytes){window, out.pos});
    }
    return true;
}

/* The codec borrows large runs, so such a piece is the very bytes of an output. */
static struct blob blob_of_piece(const struct job_result *result, struct bytes piece) {
    for (size_t i = 0; piece.size >= LARGE_BLOB_BYTES && i < result->outputs.count; i++)
        if (result->outputs.items[i].bytes.data == piece.data)
            return result->outputs.items[i];
    return (struct blob){piece};
}

int entry_pack(struct arena *arena, const struct digest *key, const struct job_result *result,
               struct blob *ret_entry) {
    struct job_result contents = *result;
    struct bytes_list pieces = ENCODE_PIECES(arena, codec_contents, &contents);
    size_t size = bytes_total(pieces);
    struct packer packer = {ZSTD_createCCtx()};
    if (!packer.zstd)
        return -ENOMEM;
    ZSTD_CCtx_setParameter(packer.zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
    ZSTD_CCtx_setPledgedSrcSize(packer.zstd, size);
    packer.hasher = quick_hasher_new();
    packer.entry =
        blob_begin(arena, HEADER_SIZE + ZSTD_compressBound(size), size > BLOB_CHUNK_BYTES);
    blob_write(&packer.entry, (struct bytes){(uint8_t[HEADER_SIZE]){FORMAT_VERSION}, HEADER_SIZE});

    bool is_packed = true;
    VEC_EACH (piece, pieces) {
        struct blob_reader reader = {blob_of_piece(result, *piece)};
        for (struct bytes chunk; is_packed && blob_read(&reader, &chunk);)
            is_packed = compress(&packer, chunk, ZSTD_e_continue);
    }
    is_packed = is_packed && compress(&packer, (struct bytes){0}, ZSTD_e_end);
    ZSTD_freeCCtx(packer.zstd);
    struct digest sum = checksum(key, quick_hasher_end(packer.hasher));
    blob_overwrite(&packer.entry, CHECKSUM_AT, digest_bytes(&sum));
    *ret_entry = blob_end(&packer.entry);
    return is_packed ? 0 : -EIO;
}

/* A new context asks the processor for its features, which under a hypervisor takes longer than
 * unpacking a unit does. So one is kept for the next entry. */
static _Atomic(ZSTD_DCtx *) spare_context;

static ZSTD_DCtx *take_context(void) {
    ZSTD_DCtx *context = atomic_exchange(&spare_context, NULL);
    if (!context)
        return ZSTD_createDCtx();
    ZSTD_DCtx_reset(context, ZSTD_reset_session_only);
    return context;
}

static void give_back_context(ZSTD_DCtx *context) {
    ZSTD_freeDCtx(atomic_exchange(&spare_context, context));
}

/* After a fault, every read gives an empty value. */
struct unpacker {
    struct arena *arena;
    ZSTD_DCtx *zstd;
    struct blob_reader frame;
    ZSTD_inBuffer in;
    struct bytes ready; /* in the window */
    uint64_t left;      /* of the contents, by the frame's own word */
    bool failed;
    uint8_t *window;
};

/* Returns at most `most` bytes, and at least one unless it fails. */
static struct bytes take_some(struct unpacker *unpacker, uint64_t most) {
    while (!unpacker->ready.size && !unpacker->failed) {
        struct bytes chunk;
        if (unpacker->in.pos == unpacker->in.size && blob_read(&unpacker->frame, &chunk))
            unpacker->in = (ZSTD_inBuffer){chunk.data, chunk.size, 0};
        size_t before = unpacker->in.pos;
        ZSTD_outBuffer out = {unpacker->window, WINDOW_BYTES, 0};
        unpacker->failed =
            ZSTD_isError(ZSTD_decompressStream(unpacker->zstd, &out, &unpacker->in)) ||
            (!out.pos && unpacker->in.pos == before) || out.pos > unpacker->left;
        unpacker->ready = (struct bytes){unpacker->window, out.pos};
    }
    if (unpacker->failed)
        return (struct bytes){0};
    struct bytes taken = {unpacker->ready.data,
                          most < unpacker->ready.size ? most : unpacker->ready.size};
    unpacker->ready = (struct bytes){taken.data + taken.size, unpacker->ready.size - taken.size};
    unpacker->left -= taken.size;
    return taken;
}

static uint64_t read_number(struct unpacker *unpacker) {
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        struct bytes byte = take_some(unpacker, 1);
        if (!byte.size)
            break;
        number |= (uint64_t)(*byte.data & 0x7f) << shift;
        if (*byte.data < 0x80)
            return number;
    }
    unpacker->failed = true;
    return 0;
}

static struct blob read_run(struct unpacker *unpacker, bool may_be_file) {
    uint64_t size = read_number(unpacker);
    unpacker->failed |= size > unpacker->left;
    if (unpacker->failed)
        return (struct blob){bytes_of("")};
    struct blob_writer writer =
        blob_begin(unpacker->arena, size, may_be_file && size >= LARGE_BLOB_BYTES);
    while (size && !unpacker->failed) {
        struct bytes some = take_some(unpacker, size);
        blob_write(&writer, some);
        size -= some.size;
    }
    return blob_end(&writer);
}

static const char *read_text(struct unpacker *unpacker) {
    struct bytes run = read_run(unpacker, false).bytes;
    unpacker->failed |= !run.size || memchr(run.data, 0, run.size) != run.data + run.size - 1;
    return unpacker->failed ? "" : (const char *)run.data;
}

static struct job_result read_contents(struct unpacker *unpacker) {
    struct arena *arena = unpacker->arena;
    struct job_result result = {.units = (uint32_t)read_number(unpacker)};
    result.work_ms = read_number(unpacker);
    for (uint64_t left = read_number(unpacker); left && !unpacker->failed; left--)
        VEC_PUSH(arena, result.messages, read_text(unpacker));
    for (uint64_t left = read_number(unpacker); left && !unpacker->failed; left--) {
        const char *name = read_text(unpacker);
        VEC_PUSH(arena, result.files, (struct side_file){name, read_run(unpacker, false).bytes});
    }
    for (uint64_t left = read_number(unpacker); left && !unpacker->failed; left--) {
        struct bytes digest = read_run(unpacker, false).bytes;
        unpacker->failed |= digest.size != sizeof(struct digest);
        struct blob output = read_run(unpacker, true);
        if (!unpacker->failed)
            memcpy(output.digest.bytes, digest.data, digest.size);
        VEC_PUSH(arena, result.outputs, output);
    }
    return result;
}

static bool is_intact(const struct digest *key, struct blob entry) {
    if (entry.bytes.size < HEADER_SIZE || entry.bytes.data[0] != FORMAT_VERSION)
        return false;
    struct quick_hasher *hasher = quick_hasher_new();
    struct blob_reader frame = {entry, HEADER_SIZE};
    for (struct bytes chunk; blob_read(&frame, &chunk);)
        quick_hasher_add(hasher, chunk);
    struct digest sum = checksum(key, quick_hasher_end(hasher));
    return memcmp(entry.bytes.data + CHECKSUM_AT, sum.bytes, sizeof sum.bytes) == 0;
}

int entry_unpack(struct arena *arena, const struct digest *key, struct blob entry,
                 struct job_result *ret_result) {
    if (!is_intact(key, entry))
        return -EBADMSG;
    uint8_t window[WINDOW_BYTES];
    struct unpacker unpacker = {arena, take_context(), {entry, HEADER_SIZE}, .window = window};
    unpacker.left =
        ZSTD_getFrameContentSize(entry.bytes.data + HEADER_SIZE, entry.bytes.size - HEADER_SIZE);
    unpacker.failed = !unpacker.zstd || unpacker.left > PTRDIFF_MAX;
    struct job_result result = read_contents(&unpacker);
    give_back_context(unpacker.zstd);
    if (unpacker.failed || unpacker.left)
        return -EBADMSG;
    *ret_result = result;
    return 0;
}
