#include "lib/inputs/scan.h"

#include "lib/base/file.h"
#include "lib/base/map.h"
#include "lib/inputs/archive.h"
#include "lib/inputs/elf_file.h"
#include "lib/inputs/format.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

struct scanner {
    struct scan scan;
    struct words library_paths;
    const char *sysroot;
    bool for_device;
    struct map seen_archives;
    struct diag *diag;
};

static int add_containers(struct scanner *scanner, const char *name, struct bytes rest,
                          bool is_optional) {
    while (rest.size) {
        struct found_image image = {.name = name, .is_optional = is_optional};
        const char *fault = container_read(&rest, &image.container);
        if (fault)
            return diag_error(scanner->diag, -EBADMSG, "%s: cannot read a device image: %s", name,
                              fault);
        VEC_PUSH(scanner->diag->arena, scanner->scan.images, image);
    }
    return 0;
}

static int scan_object(struct scanner *scanner, const char *name, struct bytes file,
                       bool is_optional) {
    enum file_format format = format_of(file);
    struct bytes_list sections = {0};
    if (format == FORMAT_CONTAINER)
        return add_containers(scanner, name, file, is_optional);
    if (format == FORMAT_ELF_OBJECT) {
        const char *fault = elf_offload_sections(scanner->diag->arena, file, &sections);
        if (fault)
            return diag_error(scanner->diag, -EBADMSG, "%s: cannot read the object: %s", name,
                              fault);
    }
    VEC_EACH (section, sections) {
        int r = add_containers(scanner, name, *section, is_optional);
        if (r < 0)
            return r;
    }

    bool is_code = format == FORMAT_ELF_OBJECT || format == FORMAT_BITCODE;
    if (scanner->for_device && is_code && !sections.count) {
        struct container bare = {.triple = "", .arch = "", .features = "", .image = file};
        VEC_PUSH(scanner->diag->arena, scanner->scan.images,
                 (struct found_image){name, bare, is_optional});
    } else if (scanner->for_device
                   ? !is_code
                   : format == FORMAT_BITCODE && bytes_contain(file, "llvm.embedded.object")) {
        scanner->scan.unread_file = name;
    }
    return 0;
}

/* Sets empty contents for what is not a regular file: reading a pipe would rob the linker. */
static int map_input(const char *path, struct stat *ret_status, struct bytes *ret_file,
                     struct diag *diag) {
    *ret_file = (struct bytes){0};
    int r = stat(path, ret_status) < 0 ? -errno : 0;
    if (r == 0 && S_ISREG(ret_status->st_mode)) {
        AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
        r = fd < 0 ? -errno : file_map(fd, ret_file);
    }
    return r < 0 ? diag_error(diag, r, "cannot read %s: %s", path, strerror(-r)) : 0;
}

static int scan_archive(struct scanner *scanner, const char *path, struct bytes file, bool whole) {
    struct arena *arena = scanner->diag->arena;
    struct archive_members members;
    const char *fault = archive_read(arena, file, &members);
    if (fault)
        return diag_error(scanner->diag, -EBADMSG, "%s: cannot read the archive: %s", path, fault);
    VEC_EACH (member, members) {
        int r = 0;
        if (member->is_external) {
            struct stat status;
            const char *member_path =
                member->name[0] == '/'
                    ? member->name
                    : text_format(arena, "%s/%s", path_dirname(arena, path), member->name);
            r = map_input(member_path, &status, &member->contents, scanner->diag);
        }
        if (r == 0)
            r = scan_object(scanner, text_format(arena, "%s(%s)", path, member->name),
                            member->contents, !whole);
        if (r < 0)
            return r;
    }
    return 0;
}

/* An archive's members are each linked once, however often it is named. */
static int scan_archive_once(struct scanner *scanner, const char *path, const struct stat *status,
                             struct bytes file, bool whole) {
    struct arena *arena = scanner->diag->arena;
    struct found_images *images = &scanner->scan.images;
    const char *identity =
        text_format(arena, "%jx:%jx", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
    struct bytes start_key = bytes_of(identity);
    struct bytes end_key = bytes_of(text_format(arena, "%s end", identity));
    uint32_t start = map_get(&scanner->seen_archives, start_key);
    if (start != MAP_ABSENT) {
        uint32_t end = map_get(&scanner->seen_archives, end_key);
        for (uint32_t i = start; whole && i < end && i < images->count; i++)
            images->items[i].is_optional = false;
        return 0;
    }
    map_at(&scanner->seen_archives, start_key, (uint32_t)images->count);
    int r = scan_archive(scanner, path, file, whole);
    map_at(&scanner->seen_archives, end_key, (uint32_t)images->count);
    return r;
}

static const char *find_library(const struct scanner *scanner, const struct linker_input *input) {
    struct arena *arena = scanner->diag->arena;
    struct words names = {0};
    if (input->name[0] == ':') {
        WORDS_ADD(arena, names, input->name + 1);
    } else {
        if (!input->static_only && !scanner->for_device)
            WORDS_ADD(arena, names, text_format(arena, "lib%s.so", input->name));
        WORDS_ADD(arena, names, text_format(arena, "lib%s.a", input->name));
    }
    VEC_EACH (directory, scanner->library_paths) {
        const char *in_sysroot = text_after(*directory, "=");
        VEC_EACH (name, names) {
            const char *path = text_format(arena, "%s%s/%s", in_sysroot ? scanner->sysroot : "",
                                           in_sysroot ? in_sysroot : *directory, *name);
            if (file_exists(path))
                return path;
        }
    }
    return NULL;
}

static int scan_input(struct scanner *scanner, const struct linker_input *input) {
    const char *path = input->is_library ? find_library(scanner, input) : input->name;
    if (!scanner->for_device && (!path || !file_exists(path)))
        return 0;
    if (!path) {
        /* The stock device link searches places of its own, and for CPUs shared libraries too. */
        scanner->scan.unread_file = text_format(scanner->diag->arena, "-l%s", input->name);
        return 0;
    }
    struct stat status;
    struct bytes file;
    int r = map_input(path, &status, &file, scanner->diag);
    if (r < 0)
        return r;
    enum file_format format = format_of(file);
    if (!input->is_library && (format == FORMAT_ARCHIVE || format == FORMAT_ELF_LINKED))
        VEC_PUSH(scanner->diag->arena, scanner->scan.libraries, path);
    if (format == FORMAT_ARCHIVE)
        return scan_archive_once(scanner, path, &status, file, input->whole_archive);
    return scan_object(scanner, path, file, false);
}

static int scan_line(const struct linker_line *line, const struct linker_line *host,
                     struct scan *ret_scan, struct diag *diag) {
    struct scanner scanner = {.sysroot = host->sysroot ? host->sysroot : "",
                              .for_device = line != host,
                              .seen_archives = {.arena = diag->arena},
                              .diag = diag};
    if (scanner.for_device)
        words_append(diag->arena, &scanner.library_paths, line->library_paths);
    words_append(diag->arena, &scanner.library_paths, host->library_paths);
    VEC_EACH (input, line->inputs) {
        int r = scan_input(&scanner, input);
        if (r < 0)
            return r;
    }
    *ret_scan = scanner.scan;
    return 0;
}

int scan_host_inputs(const struct linker_line *line, struct scan *ret_scan, struct diag *diag) {
    return scan_line(line, line, ret_scan, diag);
}

int scan_device_inputs(const struct linker_line *line, const struct linker_line *host,
                       struct scan *ret_scan, struct diag *diag) {
    return scan_line(line, host, ret_scan, diag);
}
