/* Runs a HIP kernel in a random program's CPU build. Work-groups run one after another. A group's
 * threads are coroutines, and each in turn runs up to its next barrier. */
#include <assert.h>
#include <stdbool.h>
#include <ucontext.h>

enum { MOST_THREADS = 128, STACK_BYTES = 32 * 1024, POOL_WORDS = 16 * 1024 };

typedef void kernel_function(unsigned *cell);

unsigned cpu_thread, cpu_group, cpu_group_size;
/* The dynamic shared memory. */
unsigned pool[POOL_WORDS];

static struct {
    ucontext_t context;
    bool has_ended;
    char stack[STACK_BYTES];
} threads[MOST_THREADS];
static ucontext_t scheduler;
static kernel_function *running_kernel;
static unsigned *running_cell;

void cpu_barrier(void) {
    swapcontext(&threads[cpu_thread].context, &scheduler);
}

static void run_thread(void) {
    running_kernel(running_cell);
    threads[cpu_thread].has_ended = true;
}

static void run_group(void) {
    for (unsigned i = 0; i < cpu_group_size; i++) {
        ucontext_t *context = &threads[i].context;
        getcontext(context);
        context->uc_stack = (stack_t){.ss_sp = threads[i].stack, .ss_size = STACK_BYTES};
        context->uc_link = &scheduler;
        makecontext(context, run_thread, 0);
        threads[i].has_ended = false;
    }
    while (!threads[0].has_ended) {
        for (cpu_thread = 0; cpu_thread < cpu_group_size; cpu_thread++) {
            swapcontext(&scheduler, &threads[cpu_thread].context);
            /* A GPU would hang if only some of the threads came to a barrier. */
            assert(threads[cpu_thread].has_ended == threads[0].has_ended);
        }
    }
}

void cpu_launch(kernel_function *kernel, unsigned groups, unsigned group_size, unsigned *cell) {
    assert(group_size <= MOST_THREADS);
    running_kernel = kernel;
    running_cell = cell;
    cpu_group_size = group_size;
    for (cpu_group = 0; cpu_group < groups; cpu_group++)
        run_group();
}
