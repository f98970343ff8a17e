#include "daemon/slurm/commands.h"

#include "lib/args/response.h"
#include "lib/base/file.h"
#include "lib/base/process.h"

#include <errno.h>
#include <string.h>

/* Gives the lines that it printed. */
static int run(const char *name, struct words arguments, struct words *ret_lines,
               struct diag *diag) {
    struct arena *arena = diag->arena;
    struct words found = path_find_programs(arena, name), command = {0};
    if (!found.count)
        return diag_error(diag, -ENOENT, "%s is not on the daemon's PATH", name);
    VEC_PUSH(arena, command, found.items[0]);
    words_append(arena, &command, arguments);
    struct diag verdict = {.arena = arena};
    const char *output;
    int r = process_capture(command, false, &output, &verdict);
    *ret_lines = text_split(arena, output, "\n");
    if (r < 0 && ret_lines->count)
        return diag_error(diag, r, "%s", ret_lines->items[ret_lines->count - 1]);
    words_append(arena, &diag->messages, verdict.messages);
    return r;
}

int slurm_submit(const struct settings *settings, const char *program, const char *folder,
                 size_t tasks, uint64_t *ret_job_id, struct diag *diag) {
    struct arena *arena = diag->arena;
    const char *script = text_format(arena, "%s/task.sh", folder);
    int r = file_write(script, bytes_of("#!/bin/sh\nexec \"$@\"\n"));
    if (r < 0)
        return diag_error(diag, r, "cannot write %s: %s", script, strerror(-r));

    /* The last of two options wins, so the site's can replace the first of ours but not the rest.
     */
    struct words words = {0}, lines = {0};
    WORDS_ADD(arena, words, "--job-name=offload-linkd", "--output=/dev/null", "--no-requeue");
    if (settings->slurm_partition)
        WORDS_ADD(arena, words, text_format(arena, "--partition=%s", settings->slurm_partition));
    if (settings->slurm_account)
        WORDS_ADD(arena, words, text_format(arena, "--account=%s", settings->slurm_account));
    if (settings->slurm_options)
        words_append(arena, &words, response_split(arena, settings->slurm_options));
    WORDS_ADD(arena, words, "--parsable", "--chdir=/",
              text_format(arena, "--array=0-%zu", tasks - 1), script, program, "task", folder);
    r = run("sbatch", words, &lines, diag);
    VEC_EACH (line, lines)
        if (r == 0 && text_to_number(text_copy(arena, *line, strcspn(*line, ";")), ret_job_id))
            return 0;
    return r < 0 ? r : diag_error(diag, -EPROTO, "sbatch printed no job ID");
}

void slurm_cancel(struct arena *arena, struct words ids) {
    struct words lines;
    run("scancel", ids, &lines, &(struct diag){arena});
}
