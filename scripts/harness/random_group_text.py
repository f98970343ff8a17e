"""The C++ of a random program's group kernels, which run on several waves and work-groups at once.

Each thread has its own x, and all have the same `seed`. A statement changes nothing but x and the
group's shared memory, with barriers where threads exchange values, so the results do not depend on
which wave runs first. The templates are filled as those of random_text are.
"""

import re

GROUPS = 2
# One wave and a half, or three waves of 32. A kernel whose launch bounds are lower gets fewer.
THREADS = 96
# What a GPU's runtime gives a kernel whose stack has no known size, and what a program asks for
# before a launch that calls through a pointer.
DEFAULT_STACK_BYTES = 1024
RAISED_STACK_BYTES = 8192
# Dynamic shared memory. The large size leaves an AMDGPU's kernel 3.5 KiB of its 64 for the rest, so
# the launch fails if the kernel has been given even one tile that it cannot reach.
SMALL_POOL_WORDS = 2 * THREADS
LARGE_POOL_WORDS = 15 * 1024 + 128

OPENMP_KERNEL = """\
static unsigned run_$name(unsigned seed) {
    unsigned sum = 0;
#pragma omp target teams distribute parallel for map(tofrom : sum) num_teams($groups) \\
    thread_limit($threads)
    for (unsigned index = 0; index < $groups * $threads; index++) {
        unsigned x = seed + index;
        $body
        __atomic_fetch_add(&sum, x * (2 * index + 1), __ATOMIC_RELAXED);
    }
    return sum;
}
"""

CUDA_KERNEL = """\
static KERNEL $bounds void kernel_$name(unsigned *cell) {
    if (!cell)
        return;
    const unsigned seed = cell[0], index = GROUP * $threads + THREAD, words = $pool_words;
    unsigned x = seed + index;
    {
        $body
    }
    __atomic_fetch_add(&cell[1], x * (2 * index + 1), __ATOMIC_RELAXED);
}
static unsigned run_$name(unsigned x) {
    unsigned *cell = upload(x);
    set_stack_limit($stack_bytes);
    TRY_LARGEST_GROUP(kernel_$name, $most_threads);
    LAUNCH(kernel_$name, $groups, $threads, 4 * $pool_words, cell);
    return download(cell + 1);
}
"""

HEADER = """\
#ifdef ON_CPU
extern "C" {
extern unsigned cpu_thread, cpu_group, cpu_group_size, pool[];
void cpu_barrier();
}
#define THREAD cpu_thread
#define GROUP cpu_group
#define GROUP_SIZE cpu_group_size
#define BARRIER() cpu_barrier()
#elif defined __HIP__
extern SHARED unsigned pool[];
#define THREAD __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()
#define GROUP_SIZE __builtin_amdgcn_workgroup_size_x()
#define BARRIER() \\
    (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), \\
     __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
#elif defined __CUDA__
extern SHARED unsigned pool[];
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#define GROUP __nvvm_read_ptx_sreg_ctaid_x()
#define GROUP_SIZE __nvvm_read_ptx_sreg_ntid_x()
#define BARRIER() __syncthreads()
#endif
#define MOST_THREADS $threads
#define OPPOSITE (GROUP_SIZE - 1 - THREAD)

// Chooses by whether the optimiser finds where a call through a pointer leads. Only LLVM 22
// follows a choice between two functions.
#ifdef RESOLVES_CALLS
#define IF_RESOLVED(yes, no) (yes)
#else
#define IF_RESOLVED(yes, no) (no)
#endif
#if __clang_major__ >= 22
#define IF_CHOICE_RESOLVED IF_RESOLVED
#else
#define IF_CHOICE_RESOLVED(yes, no) (no)
#endif

#ifdef HAS_RESOLVED_CALLS
struct Model {
    DEVICE virtual unsigned evaluate(unsigned x) const { return x; }
};
struct DeepModel : Model {
    DEVICE unsigned evaluate(unsigned x) const override;
};
struct DoubledModel : Model {
    const Model *inner;
    DEVICE DoubledModel(const Model *inner) : inner(inner) {}
    DEVICE unsigned evaluate(unsigned x) const override;
};
DEVICE unsigned run_model(const Model &, unsigned);

// Its frame is larger than the stack that a kernel gets when the size is not known.
INLINE DEVICE inline unsigned through_frame(unsigned x) {
    volatile unsigned frame[400];
    frame[0] = x, frame[399] = x * 5;
    return frame[(x & 1) * 399];
}
#endif

#ifdef HAS_WORK_GROUPS
extern SHARED unsigned row[MOST_THREADS];
#endif
extern DEVICE Function lane_table[$files], group_table[2 * $files], crowded_table[2];
DEVICE unsigned apply(Function, unsigned), crowded(unsigned);
#define DECLARE_FOR_GROUPS(i) \\
    DEVICE unsigned shallow_##i(unsigned), deep_##i(unsigned), call_stored_##i(unsigned), \\
        position_##i(unsigned), reverse_##i(unsigned), read_row_##i(unsigned), \\
        peek_##i(unsigned), swap_##i(unsigned, unsigned), call_chosen_##i(unsigned); \\
    DEVICE void store_##i(Function), install_##i();
"""

MAIN = """\
DEVICE unsigned apply(Function function, unsigned x) { return function(x) + 1; }

#ifdef HAS_WORK_GROUPS
SHARED unsigned row[MOST_THREADS];
DEVICE Function lane_table[] = {shallow_0, position_1, shallow_2};
DEVICE Function group_table[] = {reverse_0, position_0, reverse_1,
                                 position_1, reverse_2, position_2};
#endif

#ifdef HAS_RESOLVED_CALLS
DEVICE unsigned DeepModel::evaluate(unsigned x) const { return through_frame(x) + 3; }
DEVICE unsigned DoubledModel::evaluate(unsigned x) const { return 2 * inner->evaluate(x); }
DEVICE unsigned run_model(const Model &model, unsigned x) { return model.evaluate(x) + 1; }
#endif

#ifdef HAS_CROWDED_CALLEES
DEVICE Function crowded_table[] = {crowded, shallow_0};
#endif
"""

FILE = """\
DEVICE unsigned shallow_$i(unsigned x) { return x * 5 + $n; }

#ifdef HAS_WORK_GROUPS
// Its caller has to pass on the thread's and the group's number, and the hidden arguments.
NOINLINE DEVICE unsigned position_$i(unsigned x) { return x + THREAD * $n + GROUP + GROUP_SIZE; }
NOINLINE DEVICE unsigned read_row_$i(unsigned x) { return x + row[(THREAD + $n) % GROUP_SIZE]; }
#if $i != 0
NOINLINE
#endif
DEVICE unsigned reverse_$i(unsigned x) {
    alignas(4 << $i) static SHARED unsigned passed[MOST_THREADS + $i];
    passed[THREAD] = x + $n;
    BARRIER();
    x = passed[OPPOSITE];
    BARRIER();
    return x;
}
#endif

#if defined HAS_DYNAMIC_SHARED || defined HAS_DYNAMIC_SHARED_THROUGH_POINTERS
NOINLINE DEVICE unsigned peek_$i(unsigned at) { return pool[at] + $n; }
// It uses the end of the pool, which is outside the launch's grant if the start is misplaced.
NOINLINE DEVICE unsigned swap_$i(unsigned x, unsigned words) {
    pool[words - 1 - THREAD] = x + $n;
    BARRIER();
    x = pool[words - 1 - OPPOSITE];
    BARRIER();
    return x;
}
#endif
#ifdef HAS_DYNAMIC_SHARED_THROUGH_POINTERS
static DEVICE Function volatile peek_table[] = {peek_$i};
#endif

#ifdef HAS_RESOLVED_CALLS
DEVICE unsigned deep_$i(unsigned x) { return through_frame(x) + $n; }
// Only the whole program shows that one function is all that this can hold.
static DEVICE Function stored;
DEVICE void store_$i(Function function) { stored = function; }
DEVICE unsigned call_stored_$i(unsigned x) { return stored(x) + 1; }
static DEVICE unsigned installed(unsigned x) { return through_frame(x + $n) + 1; }
DEVICE void install_$i() { store_$next(installed); }
// Nothing calls the setter, so the whole program shows that only the first choice is called.
static DEVICE unsigned is_verbose;
DEVICE void set_verbose_$i(unsigned value) { is_verbose = value; }
static DEVICE const Function choices[] = {deep_$previous, shallow_$next};
DEVICE unsigned call_chosen_$i(unsigned x) {
    unsigned at = 0;
    if (is_verbose)
        MARK(0), at = x & 1;
    return choices[at](x) + 1;
}
#endif

#if defined HAS_CROWDED_CALLEES && $i == 0
// It wants about 200 vector registers, and spills where its kernels' launch bounds allow fewer.
typedef unsigned Block __attribute__((ext_vector_type(32), aligned(16)));
static DEVICE volatile Block blocks[6] = {$n, 2, 3, 4, 5, 6}, drain;
NOINLINE DEVICE unsigned crowded(unsigned x) {
    Block a = blocks[0], b = blocks[1], c = blocks[2], d = blocks[3], e = blocks[4], f = blocks[5];
    drain = f, drain = e, drain = d, drain = c, drain = b, drain = a;
    return x * a[0] + c[17] + f[31];
}
#endif
"""

PLAIN_STATEMENTS = ["x += pure(x);", "x += shallow_$p(x);", "x += apply(shallow_$p, x);",
                    "x += parity(x) + primes()[x & 3];", "x += global_$p;"]
FEATURE_STATEMENTS = {
    "crowded_callees": [
        "x += crowded(x);", "x += crowded_table[seed & 1](x);",
        "x += crowded(x); x += crowded_table[seed & 1](x);"],
    "dynamic_shared": [
        "pool[THREAD] = x; BARRIER(); x += pool[OPPOSITE]; BARRIER();",
        "pool[THREAD] = x; BARRIER(); x += peek_$p(OPPOSITE); BARRIER();",
        "x += swap_$p(x, words);", "x += swap_$p(apply(shallow_$p, x), words);",
        "{ static SHARED unsigned own[MOST_THREADS]; own[THREAD] = x; pool[THREAD] = ~x; "
        "x += swap_$p(apply(shallow_$p, x), words); x += own[OPPOSITE] * pool[OPPOSITE]; "
        "BARRIER(); }"],
    "dynamic_shared_through_pointers": [
        "pool[THREAD] = x; BARRIER(); x += peek_table[0](OPPOSITE); BARRIER();"],
    "resolved_calls": [
        "x += call_stored_$p(x);", "x += call_chosen_$p(x);", "x += apply(deep_$p, x);",
        "x += apply(seed & 1 ? deep_$p : shallow_$p, x);",
        "{ DeepModel deep; DoubledModel doubled(&deep); x += run_model(doubled, x); }"],
    "sequential_helpers": [
        "put_$p(&outputs[index], x, true); x += outputs[index];", "x += through_local_$p(x);",
        "x += descend_$p(x & 1);"],
    "work_groups": [
        "x += reverse_$p(x);", "x += position_$p(x);", "x += lane_table[x % $files](x);",
        "x += group_table[(seed + $n) % (2 * $files)](x);",
        "row[THREAD] = x; BARRIER(); x += read_row_$p(x); BARRIER();",
        "{ static SHARED unsigned own[MOST_THREADS]; own[THREAD] = x; "
        "x += group_table[2 * $p](x); x += own[OPPOSITE]; BARRIER(); }"],
}
# For a program with both features.
PAIRED_STATEMENTS = {
    ("dynamic_shared", "work_groups"):
        "pool[THREAD] = x; x += group_table[2 * $p](x); x += peek_$p(OPPOSITE); BARRIER();",
    ("hungry_callees", "work_groups"): "x += many_registers_$p(x);",
}

# In the statements of any kernel: a call that no optimiser can follow, or one to a file's function,
# which an edit may give such a call.
_THROUGH_UNKNOWN = re.compile(r"\]\(|->\w+\(|(callback|dispatch|board_\w+|function_\d)\(")
_THROUGH_CHOICE = re.compile(r"apply\(seed")
# A kernel that uses shared memory of a table's function may be given that of all such functions.
_WITH_TABLES_SHARED_MEMORY = re.compile(r"reverse_|row\[")


def _by_calls(body: str, if_all_known: int, otherwise: int) -> str:
    if _THROUGH_UNKNOWN.search(body):
        return str(otherwise)
    macro = "IF_CHOICE_RESOLVED" if _THROUGH_CHOICE.search(body) else "IF_RESOLVED"
    return f"{macro}({if_all_known}, {otherwise})"


def stack_bytes(body: str) -> str:
    """The limit that a program sets before it launches these statements. Like a real program, it
    raises the limit only where the stock tools cannot work out the stack's size."""
    return _by_calls(body, DEFAULT_STACK_BYTES, RAISED_STACK_BYTES)


def pool_words(body: str, may_be_large: bool) -> str:
    """The dynamic shared memory for these statements: nearly all that there is, where the stock
    tools give the kernel little else."""
    if not re.search(r"pool|swap_", body):
        return "0"
    if not may_be_large or _WITH_TABLES_SHARED_MEMORY.search(body):
        return str(SMALL_POOL_WORDS)
    return _by_calls(body, LARGE_POOL_WORDS, SMALL_POOL_WORDS)
