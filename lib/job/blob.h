/* A blob is a job's input or output. A small one is bytes in an arena. A large one is a sealed
 * file, which goes from process to process as a descriptor, and which is read a chunk at a time. So
 * an image is copied when it is made, and not by each process that only passes it on. */
#pragma once

#include "lib/base/codec.h"

/* Below this size, copying costs less than a file does. */
enum { LARGE_BLOB_BYTES = 1 << 20 };

struct digest {
    uint8_t bytes[32];
};

struct blob {
    struct bytes bytes;
    struct digest digest;           /* only the daemon computes it, and it trusts no other's */
    const struct sealed_file *file; /* whose mapping the bytes are, or NULL */

    /* An output of a job that `defers_outputs` may have only its size and digest. Then it is that
     * job's output of this number, which a runner fetches if a job that reads it has to run. */
    struct job *maker;
    uint32_t number;
};

struct blobs VEC_OF(struct blob);

/* Codes its contents, or its place among a frame's files; but not its digest. */
void codec_blob(struct codec *codec, struct blob *blob);

/* Returns one that lasts as long as `arena`. */
struct blob blob_copy(struct arena *arena, struct blob blob);

/* Joins the pieces, in a file if they are large. A single small one is borrowed. */
struct blob blob_of_pieces(struct arena *arena, struct bytes_list pieces);

struct bytes_list blobs_bytes(struct arena *arena, struct blobs blobs);

struct blob_writer {
    struct buffer memory;
    int fd; /* of the file, or -1 */
};

/* It will write at most `size` bytes: to a file if `wants_file` and one can be had. Running out of
 * memory aborts, as it does for an arena. Each beginning needs its end. */
struct blob_writer blob_begin(struct arena *arena, size_t size, bool wants_file);
void blob_write(struct blob_writer *writer, struct bytes bytes);
void blob_overwrite(struct blob_writer *writer, size_t offset, struct bytes bytes);
struct blob blob_end(struct blob_writer *writer);

/* Set the blob, and if need be where to start. */
struct blob_reader {
    struct blob blob;
    size_t at;
    size_t dropped;
};

enum { BLOB_CHUNK_BYTES = 16 << 20 };

/* Gives the next chunk, having let go of the last. Returns false at the end. */
bool blob_read(struct blob_reader *reader, struct bytes *ret_chunk);
