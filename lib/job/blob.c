#include "lib/job/blob.h"

#include "lib/base/file.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

void codec_blob(struct codec *codec, struct blob *blob) {
    /* 0 says that the bytes follow. Other numbers count the frame's files from 1. */
    uint32_t number = 0;
    if (!codec->reading && blob->file && blob->file->fd >= 0 &&
        codec->files.count < codec->most_files) {
        VEC_PUSH(codec->arena, codec->files, blob->file);
        number = (uint32_t)codec->files.count;
    }
    number = codec_below(codec, number, (uint32_t)codec->files.count + 1);
    if (!number)
        codec_bytes(codec, &blob->bytes);
    else if (codec->reading)
        *blob = (struct blob){codec->files.items[number - 1]->bytes,
                              .file = codec->files.items[number - 1]};
}

struct blob blob_copy(struct arena *arena, struct blob blob) {
    const struct sealed_file *file =
        blob.file ? sealed_file_adopt(arena, fcntl(blob.file->fd, F_DUPFD_CLOEXEC, 0)) : NULL;
    return (struct blob){file ? file->bytes : bytes_copy(arena, blob.bytes), blob.digest, file};
}

struct blob blob_of_pieces(struct arena *arena, struct bytes_list pieces) {
    size_t size = bytes_total(pieces);
    if (size < LARGE_BLOB_BYTES)
        return (struct blob){bytes_join(arena, pieces)};
    struct blob_writer writer = blob_begin(arena, size, true);
    VEC_EACH (piece, pieces)
        blob_write(&writer, *piece);
    return blob_end(&writer);
}

struct bytes_list blobs_bytes(struct arena *arena, struct blobs blobs) {
    struct bytes_list list = {0};
    VEC_EACH (blob, blobs)
        VEC_PUSH(arena, list, blob->bytes);
    return list;
}

struct blob_writer blob_begin(struct arena *arena, size_t size, bool wants_file) {
    struct blob_writer writer = {{.arena = arena}, wants_file ? sealed_file_begin(size) : -1};
    /* The size may be a damaged file's claim. If there is not that much, the buffer just grows. */
    if (writer.fd < 0 && (writer.memory.data = arena_try_alloc(arena, size + 1)))
        writer.memory.capacity = size + 1;
    return writer;
}

void blob_write(struct blob_writer *writer, struct bytes bytes) {
    if (writer->fd < 0)
        buffer_append(&writer->memory, bytes);
    else if (file_write_fd(writer->fd, bytes) < 0)
        out_of_memory();
}

void blob_overwrite(struct blob_writer *writer, size_t offset, struct bytes bytes) {
    if (writer->fd < 0)
        memcpy(writer->memory.data + offset, bytes.data, bytes.size);
    else if (pwrite(writer->fd, bytes.data, bytes.size, (off_t)offset) != (ssize_t)bytes.size)
        out_of_memory();
}

struct blob blob_end(struct blob_writer *writer) {
    if (writer->fd >= 0 && lseek(writer->fd, 0, SEEK_CUR) == 0)
        file_close(&writer->fd);
    if (writer->fd < 0)
        return (struct blob){buffer_bytes(&writer->memory)};
    const struct sealed_file *file =
        sealed_file_finish(writer->memory.arena, file_take(&writer->fd));
    if (!file)
        out_of_memory();
    return (struct blob){file->bytes, .file = file};
}

bool blob_read(struct blob_reader *reader, struct bytes *ret_chunk) {
    const struct blob *blob = &reader->blob;
    if (blob->file && reader->at > reader->dropped)
        sealed_file_drop_pages(blob->file, reader->dropped, reader->at);
    reader->dropped = reader->at;
    size_t left = blob->bytes.size - reader->at;
    if (!left)
        return false;
    *ret_chunk = (struct bytes){blob->bytes.data + reader->at,
                                left < BLOB_CHUNK_BYTES ? left : BLOB_CHUNK_BYTES};
    reader->at += ret_chunk->size;
    return true;
}
