#include "runtime/openmp_launch.h"

#include <stdlib.h>

#include "base/stop.h"
#include "base/util.h"
#include "device/launch.h"
#include "device/memory.h"
#include "runtime/openmp_library.h"

enum mode { MODE_GENERIC = 1, MODE_SPMD = 2, MODE_GENERIC_MADE_SPMD = 3 };

/* A real GPU has hundreds of teams by default. A few show the same faults sooner. */
enum { USUAL_TEAMS = 6, USUAL_THREADS = 256, FEWEST_THREADS = 32, MOST_THREADS = 1024 };

/* The start of the variable KERNEL_kernel_environment. */
struct kernel_environment {
    uint8_t uses_state_machine, may_nest_parallelism, mode;
    int32_t min_threads, max_threads, min_teams, max_teams;
    uint32_t reduction_bytes, reduction_count;
};

struct launch_environment {
    uint32_t reduction_counters[2];
    void *reduction_buffer;
};

static uint32_t choose_threads(const struct kernel *kernel,
                               const struct kernel_environment *environment, uint32_t asked) {
    uint64_t threads = asked;
    if (!asked)
        threads = environment->min_threads > USUAL_THREADS ? (uint32_t)environment->min_threads
                                                           : USUAL_THREADS;
    else if (environment->mode == MODE_GENERIC)
        threads = (uint32_t)(asked + kernel->lanes); /* The main thread has a wave to itself. */
    if (environment->max_threads > 0)
        threads = smaller(threads, (uint32_t)environment->max_threads);
    return (uint32_t)smaller(threads, MOST_THREADS);
}

static struct region_shape choose_shape(const struct kernel *kernel,
                                        const struct kernel_environment *environment,
                                        struct region_shape asked) {
    struct region_shape shape = asked;
    shape.threads = choose_threads(kernel, environment, asked.threads);
    if (asked.teams)
        return shape;

    uint64_t teams = asked.trip_count ?: USUAL_TEAMS;
    if (asked.trip_count && environment->mode == MODE_SPMD) {
        /* A short loop is spread over smaller teams. */
        uint64_t enough = FEWEST_THREADS;
        while (enough < shape.threads && enough * USUAL_TEAMS < asked.trip_count)
            enough *= 2;
        if (!asked.threads)
            shape.threads = (uint32_t)smaller(shape.threads, enough);
        teams = divide_up(asked.trip_count, shape.threads);
    }
    shape.teams = (uint32_t)smaller(teams, USUAL_TEAMS);
    return shape;
}

/* The real runtime passes a word for each argument, whatever the metadata says. */
static void check_arguments(const struct kernel *kernel, size_t count) {
    const struct metadata *listed = metadata_get(kernel->metadata, ".args");
    size_t wanted = 0;
    for (size_t i = 0; i < listed->count; i++)
        wanted += !after(metadata_get(&listed->items[i], ".value_kind")->text, "hidden_");
    whereabouts.kernel = kernel->name;
    if (wanted != count)
        gpu_fault("it takes %zu arguments, and the host passes %zu", wanted, count);
}

void openmp_launch(const struct kernel *kernel, struct region_shape shape, void **values,
                   size_t count) {
    check_arguments(kernel, count);
    struct kernel_environment environment = {.mode = MODE_SPMD};
    const struct symbol *symbol = image_symbol(kernel->image, kernel->name, "_kernel_environment");
    if (symbol)
        memcpy(&environment, host_pointer(symbol->address), sizeof environment);
    shape = choose_shape(kernel, &environment, shape);

    size_t reduction_bytes = (size_t)environment.reduction_bytes * environment.reduction_count;
    struct launch_environment *reduction = NULL;
    if (reduction_bytes) {
        reduction = memory_allocate(sizeof *reduction, true);
        *reduction = (struct launch_environment){{0}, memory_allocate(reduction_bytes, true)};
    }
    values[0] = reduction ?: host_pointer(UINT64_MAX);

    void **arguments = allocate(count, sizeof *arguments);
    for (size_t i = 0; i < count; i++)
        arguments[i] = &values[i];
    launch_run(&(struct launch){.kernel = kernel,
                                .groups = {shape.teams, 1, 1},
                                .group_size = {shape.threads, 1, 1},
                                .dimensions = 1,
                                .dynamic_lds_bytes = shape.dynamic_lds_bytes,
                                .dynamic_stack_bytes = openmp_dynamic_stack_bytes(),
                                .arguments = arguments});
    free(arguments);
    if (reduction) {
        memory_free(reduction->reduction_buffer);
        memory_free(reduction);
    }
}
