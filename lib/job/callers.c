#include "lib/job/callers.h"

static uint32_t smaller(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

static uint32_t larger(uint32_t a, uint32_t b) {
    return a > b ? a : b;
}

/* The code must suit every size of work-group, and leave room for the most waves that any kernel
 * asks for. */
struct launch_bounds launch_bounds_join(struct launch_bounds a, struct launch_bounds b) {
    return (struct launch_bounds){
        .least_threads = smaller(a.least_threads, b.least_threads),
        .most_threads =
            a.most_threads && b.most_threads ? larger(a.most_threads, b.most_threads) : 0,
        .least_waves = larger(a.least_waves, b.least_waves),
        .most_waves = a.most_waves && b.most_waves ? larger(a.most_waves, b.most_waves) : 0,
        .most_registers = (a.most_registers && b.most_registers ? smaller : larger)(
            a.most_registers, b.most_registers),
    };
}

static struct argument join_argument(struct argument a, struct argument b) {
    bool is_constant = a.is_constant && b.is_constant && a.bits == b.bits;
    bool is_parameter = a.parameter && a.parameter == b.parameter;
    return (struct argument){is_constant,
                             is_constant ? a.bits : 0,
                             a.is_in_block_memory && b.is_in_block_memory,
                             (a.may_fold && (b.may_fold || b.is_constant)) ||
                                 (a.is_constant && b.may_fold),
                             is_parameter ? a.parameter : 0,
                             is_parameter && (a.is_offset || b.is_offset)};
}

void arguments_join(struct arguments *known, struct arguments more) {
    known->has_function |= more.has_function;
    known->has_local |= more.has_local;
    if (more.count < known->count)
        known->count = more.count;
    for (size_t i = 0; i < known->count; i++)
        known->items[i] = join_argument(known->items[i], more.items[i]);
}

void codec_launch_bounds(struct codec *codec, struct launch_bounds *bounds) {
    CODEC_FIELDS(codec, bounds, least_threads, most_threads, least_waves, most_waves,
                 most_registers);
}

void codec_arguments(struct codec *codec, struct arguments *arguments) {
    CODEC_VEC_FIELDS(codec, *arguments, is_constant, bits, is_in_block_memory, may_fold, parameter,
                     is_offset);
    CODEC_FIELDS(codec, arguments, has_function, has_local);
    codec->failed |= arguments->count > MOST_KNOWN_ARGUMENTS;
}
