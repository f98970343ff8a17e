/* file://: plain files on a shared file system, as FOLDER/v1/ab/cdef... */
#include "lib/base/file.h"
#include "cache/remote/exchange.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Whoever waits for a large entry must see it move. */
enum { CHUNK_BYTES = 1 << 20 };

/* Anything that is not a plain file could block us, and is no entry. */
static int download(struct exchange *exchange, struct transfer *transfer, const char *path) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return errno == ELOOP || errno == ESTALE ? -ENOENT : -errno;
    if (!S_ISREG(status.st_mode) || (uint64_t)status.st_size > REMOTE_MAX_ENTRY_BYTES)
        return -ENOENT;
    futimens(fd, NULL); /* for whoever evicts by age, if we may */
    size_t size = (size_t)status.st_size;
    uint8_t *data = arena_try_alloc(&transfer->arena, size);
    if (!data)
        return -ENOMEM;
    size_t done = 0;
    for (ssize_t got = 1; got && done < size && !exchange->is_over; done += (size_t)got) {
        got = read(fd, data + done, size - done < CHUNK_BYTES ? size - done : CHUNK_BYTES);
        if (got < 0)
            return errno == ESTALE ? -ENOENT : -errno;
        exchange->bytes_moved += (size_t)got;
    }
    transfer->body = (struct bytes){data, done};
    return 0;
}

/* All takes the top folder's permissions, so that those decide who shares it. */
static int upload(struct transfer *transfer, const char *path, mode_t mode) {
    const char *inner = path_dirname(&transfer->arena, path);
    const char *folders[] = {path_dirname(&transfer->arena, inner), inner};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (mkdir(folders[i], mode) == 0 ? chmod(folders[i], mode) < 0 : errno != EEXIST)
            return -errno;
    return file_replace(&transfer->arena, path, transfer->body, mode & DEFFILEMODE);
}

static void run(struct exchange *exchange, void **connection) {
    (void)connection;
    const char *root = text_after(exchange->settings->remote, "file://");
    struct stat status;
    /* We never create it: its absence may mean that the file system is not mounted. */
    if (stat(root, &status) < 0) {
        exchange_fail(exchange, NULL, strerror(errno));
        return;
    }
    for (struct transfer *transfer; (transfer = exchange_take(exchange));) {
        const char *key = digest_text(&transfer->arena, &transfer->key);
        const char *path = text_format(&transfer->arena, "%s/v1/%.2s/%s", root, key, key + 2);
        int r = exchange->is_upload ? upload(transfer, path, status.st_mode & ALLPERMS)
                                    : download(exchange, transfer, path);
        if (r == 0 || (r == -ENOENT && !exchange->is_upload))
            exchange_finish(exchange, transfer, r == 0 ? TRANSFER_DONE : TRANSFER_ABSENT);
        else
            exchange_fail(exchange, r == -EFBIG ? transfer : NULL, strerror(-r));
    }
}

const struct transport file_transport = {"file:", .threads = 8, run};
