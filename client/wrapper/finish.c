#include "client/wrapper/finish.h"

#include "client/outputs.h"
#include "client/wrapper/host_link.h"
#include "lib/base/file.h"
#include "lib/base/process.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

int finish_dependency_file(struct shim *shim) {
    struct arena *arena = shim->diag.arena;
    const char *path = shim->command.host.dependency_file, *self = path_real(arena, "/proc/self");
    struct bytes contents;
    if (!path || !self || file_read(arena, path, &contents) < 0)
        return 0; /* the linker wrote none */

    /* Each is a prerequisite, and again the target of an empty rule. */
    const char *prefix = text_format(arena, "%s/fd/", self), *rest = (const char *)contents.data;
    struct buffer kept = {.arena = arena};
    for (const char *at; (at = strstr(rest, prefix));) {
        const char *end = at + strlen(prefix);
        end += strspn(end, "0123456789");
        if (*end == ':')
            end += 1 + strspn(end + 1, "\n");
        else
            while (at > rest && strchr(" \t\\\n", at[-1]))
                at--;
        buffer_append(&kept, (struct bytes){(const uint8_t *)rest, (size_t)(at - rest)});
        rest = end;
    }
    buffer_append(&kept, bytes_of(rest));
    return shim_write_file(shim, path, buffer_bytes(&kept));
}

int finish_relocatable(struct shim *shim) {
    static const char *const sections[] = {"llvm_offload_entries", "omp_offloading_entries",
                                           "cuda_offloading_entries", "hip_offloading_entries"};
    struct diag *diag = &shim->diag;
    struct arena *arena = diag->arena;
    const char *output = shim->output;
    const char *objcopy = tool_find(arena, shim->caller.prefix, "llvm-objcopy");
    if (!objcopy)
        objcopy = tool_find(arena, NULL,
                            text_format(arena, "llvm-objcopy-%u", shim->caller.version->major));
    if (!objcopy)
        return diag_error(diag, -ENOENT, "cannot find llvm-objcopy, which -r needs");
    struct stat status;
    struct bytes contents;
    int r = file_map(output, &status, &contents);
    if (r < 0)
        return diag_error(diag, r, "cannot read %s: %s", output, strerror(-r));
    uint64_t hash = bytes_hash(contents);
    file_unmap(contents);

    struct words command = {0};
    WORDS_ADD(arena, command, objcopy, "--remove-section=.llvm.offloading");
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        const char *old = sections[i], *new = text_format(arena, "%s_%" PRIx64, old, hash);
        WORDS_ADD(arena, command, text_format(arena, "--rename-section=%s=%s", old, new),
                  text_format(arena, "--redefine-sym=__start_%s=__start_%s", old, new),
                  text_format(arena, "--redefine-sym=__stop_%s=__stop_%s", old, new));
    }
    WORDS_ADD(arena, command, output[0] == '/' ? output : text_format(arena, "./%s", output));
    host_announce(&shim->command, arena, objcopy,
                  (struct words){.items = command.items + 1, .count = command.count - 1});
    pid_t pid;
    r = process_start(command, (struct process_options){0}, &pid, diag);
    return r < 0 ? r : process_finish(pid, objcopy, diag);
}
