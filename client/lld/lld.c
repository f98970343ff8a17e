#include "client/lld/lld.h"

#include "client/driver.h"
#include "client/lld/inputs.h"
#include "lib/args/response.h"
#include "lib/base/file.h"

#include <errno.h>

enum { FLAVOR_WORDS = 2 };

/* Gives the words that follow -flavor gnu, if they are for AMDGPU. */
static bool read_amdgpu_words(struct shim *shim, struct words *ret_words) {
    struct words given = shim->arguments;
    if (given.count < FLAVOR_WORDS || !text_equal(given.items[0], "-flavor") ||
        !text_equal(given.items[1], "gnu") || response_names_a_stream(given))
        return false;
    struct diag left_to_lld = {.arena = shim->diag.arena};
    if (response_expand((struct words){given.items + FLAVOR_WORDS, given.count - FLAVOR_WORDS},
                        ret_words, &left_to_lld) < 0)
        return false;
    VEC_EACH (word, *ret_words)
        if (text_ends_with(*word, "elf64_amdgpu") ||
            text_starts_with(*word, "-plugin-opt=mcpu=gfx"))
            return true;
    return false;
}

/* A mistake in our settings must not fail what is no business of ours. */
static int step_aside(struct shim *shim) {
    struct diag unused = {.arena = shim->diag.arena};
    settings_load(&shim->settings, &unused);
    return shim_exec_stock_tool(shim, LLD_NAME, shim->arguments);
}

static int delegate(struct shim *shim, struct words extra_words) {
    struct words arguments = shim->arguments;
    words_append(shim->diag.arena, &arguments, extra_words);
    return shim_exec_stock_tool(shim, LLD_NAME, arguments);
}

/* Our workers have the lld that belongs with the caller's LLVM, and the user may want another. */
static int check_linker(struct shim *shim, struct driver_line driver) {
    struct arena *arena = shim->diag.arena;
    const char *chosen = caller_chosen_tool(arena, driver, LLD_NAME);
    const char *own = text_format(arena, "%s/bin/" LLD_NAME, shim->caller.prefix);
    return !chosen || text_equal(file_identity(arena, chosen), file_identity(arena, own))
               ? 0
               : shim_refuse(shim, DELEGATED_TOOLCHAIN,
                             text_format(arena, "with %s as its linker", chosen));
}

/* Gives no image if every input was an archive member that nothing needs. */
static int link_image(struct shim *shim, struct driver_line driver, const struct device_line *line,
                      struct device_images *ret_images) {
    struct arena *arena = shim->diag.arena;
    struct image_request image = {line->options};
    struct link_request request = {.output = path_absolute(arena, shim->output),
                                   .split = (enum split_mode)shim->settings.split,
                                   .verifies = shim->settings.verify,
                                   .wrap.stops_at_images = true,
                                   .images = {&image, 1}};
    shim->prints_details = shim->command.verbose || line->reports_times;
    shim_add_destinations(shim, line);
    int r = shim_toolchain(shim, &request.toolchain);
    if (r == 0)
        r = check_linker(shim, driver);
    if (r == 0 && line->unknown_word)
        r = shim_refuse(shim, DELEGATED_OPTION, line->unknown_word);
    if (r == 0)
        r = lld_inputs_add(shim, &image);
    struct link_result result = {0};
    if (r == 0)
        r = shim_ask(shim, FRAME_LINK, ENCODE_PIECES(arena, link_request_code, &request), &result);
    *ret_images = result.images;
    return r;
}

static int finish(struct shim *shim, int r, const char *path, struct device_images images) {
    if (r == 0)
        r = shim_write_file(shim, text_equal(path, "-") ? "/dev/stdout" : path,
                            images.items[0].parts.items[0].bytes);
    if (r < 0)
        shim_remove_output(path);
    const char *cause = r < 0 ? diag_cause(&shim->diag) : NULL;
    diag_print(&shim->diag);
    shim_leave_receipt(shim, r < 0 ? RECEIPT_FAILED : RECEIPT_LINKED);
    shim_report(shim, r < 0 ? OUTCOME_FAILED : OUTCOME_DONE, cause);
    return r;
}

int lld_run(struct shim *shim) {
    struct diag *diag = &shim->diag;
    struct arena *arena = diag->arena;
    struct words words = {0};
    if (!read_amdgpu_words(shim, &words))
        return step_aside(shim);
    /* For lld, `libraries` has all the inputs, and the output. With no bitcode among them, clang
     * has generated the code, and nothing slow is left. A scan that fails has refused the link: we
     * go on, so that the refusal is reported below. */
    struct linker_line files = device_line_read_lld(arena, words).libraries;
    if (lld_inputs_scan(shim, &files) == 0 && !lld_inputs_have_bitcode(&shim->scan))
        return step_aside(shim);

    /* There is no wrapper command, so this reads only the EXTRA variables. */
    int r = command_parse((struct words){0}, &shim->command, diag);
    if (r == 0)
        r = settings_load(&shim->settings, diag);
    if (r < 0)
        return r;
    struct driver_line driver = driver_command(arena);
    const char *path = files.output ? files.output : "a.out";
    shim->output = lld_output_for_user(shim, driver, path);
    shim->product = RECEIPT_IMAGE;
    shim->run_id = driver_run_id(arena);
    struct words extra_words =
        device_words_for_lld(arena, shim->command.extra_compile_words, shim->output);
    if (shim->settings.disable) {
        shim_leave_receipt(shim, RECEIPT_DISABLED);
        return delegate(shim, extra_words);
    }

    words_append(arena, &words, extra_words);
    struct device_line line = device_line_read_lld(arena, words);
    struct device_images images = {0};
    if (!shim->refusal.is_made)
        r = link_image(shim, driver, &line, &images);
    if (shim->refusal.is_made)
        shim_report_refusal(shim, "linker");
    /* With no image, no archive member was needed, and the real lld makes an empty one. */
    return shim->refusal.is_made || (r == 0 && !images.count) ? delegate(shim, extra_words)
                                                              : finish(shim, r, path, images);
}
