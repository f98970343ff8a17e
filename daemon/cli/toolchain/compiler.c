#include "daemon/cli/toolchain/compiler.h"

#include "lib/base/file.h"
#include "lib/base/process.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int compiler_run(struct words command, const char **ret_output, struct diag *diag) {
    struct diag ending = {.arena = diag->arena};
    const char *output;
    int r = process_capture(command, false, &output, &ending);
    output = *ret_output =
        text_copy(diag->arena, output, strlen(output) - text_ends_with(output, "\n"));
    return r < 0 ? diag_error(diag, r, "%s%s%s", diag_cause(&ending), *output ? ":\n" : "", output)
                 : 0;
}

const char *compiler_prefix(struct arena *arena, const struct added_toolchain *toolchain) {
    return path_dirname(arena, path_dirname(arena, toolchain->clang));
}

const char *compiler_tool(struct arena *arena, const struct added_toolchain *toolchain,
                          const char *name) {
    return text_format(arena, "%s/%s", path_dirname(arena, toolchain->clang), name);
}

const char *compiler_folder_name(struct arena *arena, const struct added_toolchain *toolchain) {
    return added_name(arena, compiler_prefix(arena, toolchain), toolchain->llvm_file);
}

/* Has it start a link, so that the shim sees it just as it will in every other. */
static int ask_shim(const struct installation *installation, const char *program,
                    struct added_toolchain *toolchain, struct diag *diag) {
    struct arena *arena = diag->arena;
    const char *output;
    unsetenv(SETTING_PREFIX "LLVM_DIR");
    compiler_run(WORDS(program, "-B", installation->shim_dir, "--offload-link", "-shared",
                       "-Xlinker", PRINT_CALLER_OPTION, "-o", "/dev/null"),
                 &output, &(struct diag){arena});
    const char *answer = strstr(output, CALLER_MARK);
    struct words lines = text_split(arena, answer ? answer + strlen(CALLER_MARK) : "", "\n");
    if (lines.count < 2)
        return diag_error(diag, -ENOEXEC, "%s is not a clang, or is too old to have a worker%s%s",
                          program, *output ? ":\n" : "", output);
    toolchain->clang = lines.items[0];
    toolchain->llvm_file = lines.items[1];
    return 0;
}

int compiler_identify(const struct installation *installation, const char *name,
                      struct added_toolchain *ret_toolchain, struct diag *diag) {
    struct arena *arena = diag->arena;
    struct words found = strchr(name, '/') ? WORDS(name) : path_find_programs(arena, name);
    if (!found.count || !file_is_executable(found.items[0]))
        return diag_error(diag, -ENOENT, "cannot find the program '%s'", name);
    struct added_toolchain toolchain = {0};
    const char *version = "";
    int r = ask_shim(installation, found.items[0], &toolchain, diag);
    if (r == 0)
        r = compiler_run(WORDS(toolchain.clang, "--version"), &version, diag);
    if (r != 0)
        return r;
    toolchain.description = text_copy(arena, version, strcspn(version, "\n"));
    const char *number = strstr(toolchain.description, "version ");
    toolchain.major = number ? (uint32_t)strtoul(number + strlen("version "), NULL, 10) : 0;
    if (!toolchain.major)
        return diag_error(diag, -ENOEXEC, "%s does not tell its version", toolchain.clang);
    *ret_toolchain = toolchain;
    return 0;
}
