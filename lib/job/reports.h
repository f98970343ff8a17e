/* What compiling and linking tell the steps that follow. A report is its job's last output. */
#pragma once

#include "lib/job/job.h"

enum register_kind {
    REGISTERS_VECTOR,
    REGISTERS_ACCUMULATOR,
    REGISTERS_SCALAR,
    REGISTER_KIND_COUNT
};

/* Raises each kind's count to at least that in `least`. */
void registers_raise(uint32_t *registers, const uint32_t *least);

void codec_registers(struct codec *codec, uint32_t *registers);

#define NO_ADDRESS UINT32_MAX

/* A kernel of which there is something to check. Its callees count as part of it. */
struct kernel_report {
    const char *name;
    struct words prototypes; /* of its calls through pointers, on NVPTX */
    bool calls_indirectly;
    bool is_in_doubt; /* it has a call whose target the unit lacks, and that stock might know */
    struct words doubted_variables; /* it is in doubt too, unless units vary all of these */
    bool uses_dynamic_lds;

    /* The rest is for AMDGPU. */
    uint32_t dynamic_lds_start;              /* as its callees have it; or NO_ADDRESS */
    uint32_t registers[REGISTER_KIND_COUNT]; /* without its callees' */
    uint64_t stack_bytes;                    /* as far as its calls can be followed */
};

struct unit_report {
    struct words undefined; /* what its objects refer to, and do not define */
    struct bytes dwo;       /* its split debug information, if it has any */
    struct bytes record;    /* its optimisation record, if one was asked for */

    /* The rest is not made for a whole program. */
    const char *fault; /* why its code is wrong outside the whole program; or NULL or empty */
    struct words direct_callees;   /* that it only declares */
    struct words addresses_taken;  /* of any unit's functions, on NVPTX */
    struct words varied_variables; /* of other units, whose values stock cannot know either */
    VEC(struct kernel_report) kernels;

    /* These are for AMDGPU's functions other than kernels, if pointers_need_measuring. */
    uint32_t registers[REGISTER_KIND_COUNT]; /* the most that one uses */
    uint64_t nested_stack_bytes; /* the sum for those that a pointer may lead to and are in doubt */
    uint64_t deepest_stack_bytes; /* the most for any other that a pointer may lead to */
};

struct image_report {
    struct bytes usage; /* an encoded struct usage */
    struct bytes map;   /* lld's, if it was asked for */
    const char *fault;  /* how the image fails to meet its needs; or NULL or empty */
};

void codec_kernel_report(struct codec *codec, struct kernel_report *kernel);
void codec_unit_report(struct codec *codec, struct unit_report *report);
void codec_image_report(struct codec *codec, struct image_report *report);

/* Moves the last output of a job that is done into `report`. If it is no report, the job fails. */
#define REPORT_TAKE(arena, job, code, report)                                                      \
    do {                                                                                           \
        struct job_result *result_ = &(job)->result;                                               \
        if (result_->outcome != OUTCOME_DONE)                                                      \
            break;                                                                                 \
        size_t last_ = result_->outputs.count ? --result_->outputs.count : SIZE_MAX;               \
        if (last_ == SIZE_MAX ||                                                                   \
            DECODE(arena, result_->outputs.items[last_].bytes, code, report)) {                    \
            result_->outcome = OUTCOME_FAILED;                                                     \
            WORDS_ADD(arena, result_->messages, "error: a worker's report is damaged");            \
        }                                                                                          \
    } while (0)
