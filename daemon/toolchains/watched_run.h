/* Runs a command as a job would run it, and sees which programs it leads to.
 *
 * A seccomp filter holds each process of the run just before it execs or exits, which is when /proc
 * shows all the code that it has loaded. That needs no privilege, and works where ptrace is
 * forbidden, and for static programs. */
#pragma once

#include "lib/base/text.h"

struct watched_run {
    const char *output; /* NULL if it did not end in time, or printed too much */
    bool succeeded;
    struct words files;    /* the programs, libraries and scripts that ran */
    bool starts_others;    /* it tried to run another program */
    bool hands_on;         /* another program, which is no script, got the command's last word */
    bool has_unknown_code; /* some of it is in no file that we can read */

    /* The kernel would not let us watch, so the command was allowed to start no other program. If
     * it succeeded even so, it needs none. Nothing else is known. */
    bool was_unwatched;
};

/* It runs in a new folder, with no environment. Processes of the program at `launcher` only start
 * the one in question, and are left out; it may be NULL. Blocks. */
struct watched_run watched_run(struct arena *arena, struct words command, const char *launcher);
