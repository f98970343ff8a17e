#include "lib/base/sealed_file.h"

#include "lib/base/file.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* A daemon needs most of its descriptors, usually 1,024, for connections and workers. */
enum { MOST_OPEN = 128, SEALS = F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW };

static atomic_int open_count;

int sealed_file_begin(size_t size) {
    /* `ulimit -f` holds for these too, and passing it is fatal. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) < 0 || size > limit.rlim_cur)
        return -1;
    return memfd_create("offload-linkd", MFD_CLOEXEC | MFD_ALLOW_SEALING);
}

static void release(void *object) {
    struct sealed_file *file = object;
    open_count -= file->fd >= 0;
    file_close(&file->fd);
    file_unmap(file->bytes);
}

const struct sealed_file *sealed_file_adopt(struct arena *arena, int fd) {
    AUTO_CLOSE int owned = fd;
    struct stat status;
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || (seals & SEALS) != SEALS || fstat(fd, &status) < 0)
        return NULL;
    /* A hole costs its maker nothing, but takes memory once it is read. */
    if (lseek(fd, 0, SEEK_HOLE) < status.st_size)
        return NULL;
    size_t size = (size_t)status.st_size;
    const void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED)
        return NULL;
    struct sealed_file *file = arena_alloc_with_cleanup(arena, sizeof *file, release);
    *file = (struct sealed_file){open_count < MOST_OPEN ? file_take(&owned) : -1, {data, size}};
    open_count += file->fd >= 0;
    return file;
}

const struct sealed_file *sealed_file_finish(struct arena *arena, int fd) {
    fcntl(fd, F_ADD_SEALS, SEALS);
    return sealed_file_adopt(arena, fd);
}

void sealed_file_drop_pages(const struct sealed_file *file, size_t start, size_t end) {
    start -= start % (size_t)sysconf(_SC_PAGESIZE);
    madvise((void *)(file->bytes.data + start), end - start, MADV_DONTNEED);
}
