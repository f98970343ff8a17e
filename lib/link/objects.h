/* Turns a program's bitcode into objects: in units, or as one module. */
#pragma once

#include "lib/link/linker.h"
#include "lib/plan/late.h"

struct device_objects {
    struct blobs blobs;
    VEC(struct words) originals; /* for each, of its placeholders */
    struct side_files files;
    struct buffer record; /* of optimisations, if one was asked for */
    struct unit_accounts units;
    const char *suspects;   /* after a job's failure: its kernels and input files, or NULL */
    struct words undefined; /* by all of them, with real names */
    bool has_surprise;      /* a unit refers to something that the plan did not give it */
    bool names_files;       /* a message does */
};

/* These fill in `objects`, which starts as zeros. */
int objects_from_units(const struct linker *linker, const struct program *program,
                       const struct codegen_options *options, struct late_references *late,
                       struct device_objects *objects, struct diag *diag);

int objects_from_whole_program(const struct linker *linker, const struct program *program,
                               const struct codegen_options *options, struct late_references *late,
                               struct device_objects *objects, struct diag *diag);

/* Passes on a job's messages, with real names, and returns its status as an errno. */
int job_conclude(const struct job *job, struct words originals, struct diag *diag);
