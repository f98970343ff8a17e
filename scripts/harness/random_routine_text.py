"""The C++ of a random program's routines, and of the kernels that call them.

random_routines has the model. Every thread has a `slot`, which no other thread of its launch has,
and touches only that slot's two words of any array. So no barrier is needed, and threads may
diverge. A word is read only by a function that has written it, but a callee may have written it
since. That makes two variables at one address, or one variable at two, change the result.
"""

SLOTS = 192
# The variables in shared memory.
SHELVES = 5
# The most that some runtimes give a stack whose size is not known.
RAISED_STACK_BYTES = 16 * 1024
# A launch's work-groups and its threads. Each has at most SLOTS threads in all.
LAUNCHES = [((1, 2, 2), (8, 3, 2)), ((2, 3, 2), (2, 4, 2)), ((1, 1, 2), (16, 2, 3)),
            ((1, 2, 1), (4, 4, 6))]

HEADER = """\
#define SLOTS $slots
#define LAST_LANE ($lanes - 1)
typedef unsigned Vector __attribute__((ext_vector_type($lanes), aligned(16)));
struct Pair {
    unsigned low, high;
};
// On AMDGPU it is too large for registers, so it is passed and returned in the caller's frame.
struct Bundle {
    unsigned first;
    Vector middle;
    unsigned last;
};
typedef unsigned (*Routine)(unsigned, unsigned, unsigned *);
extern DEVICE Routine routine_table[];
extern DEVICE unsigned slot_cells[2 * SLOTS], *volatile slot_cells_at, next_slot;
extern DEVICE volatile Vector vectors[6];

// Both words are written and either is read, so the optimiser cannot forward the value.
#define HOLD(at) ((at)[0] = x * 3, (at)[1] = ~x)
#define RELEASE(at) (x = x * 5 + (at)[x >> 4 & 1])

#if defined _OPENMP
// OpenMP would move an array whose address escapes to a heap, which these programs lack.
#define LOCAL(name, words) unsigned *name = (unsigned *)__builtin_alloca(4 * (words))
#define USE_RUNTIME() (x += omp_get_thread_num() < 5000)
#else
#define LOCAL(name, words) unsigned name[words]
#endif

#if defined ON_CPU && defined IS_OPENMP
#define USE_RUNTIME() x++
#elif defined ON_CPU
inline dim3 cpu_item, cpu_items, cpu_block, cpu_blocks;
#define ITEM(axis) cpu_item.axis
#define ITEMS(axis) cpu_items.axis
#define BLOCK(axis) cpu_block.axis
#define BLOCKS(axis) cpu_blocks.axis
#define EACH(at, size) \\
    for (at.z = 0; at.z < size.z; at.z++) \\
        for (at.y = 0; at.y < size.y; at.y++) \\
            for (at.x = 0; at.x < size.x; at.x++)
#define LAUNCH_IN_3D(kernel, groups, threads, pool_bytes, cell) \\
    cpu_blocks = groups, cpu_items = threads; \\
    EACH(cpu_block, cpu_blocks) EACH(cpu_item, cpu_items) kernel(cell)
#elif defined __HIP__
#define ITEM(axis) __builtin_amdgcn_workitem_id_##axis()
#define ITEMS(axis) __builtin_amdgcn_workgroup_size_##axis()
#define BLOCK(axis) __builtin_amdgcn_workgroup_id_##axis()
#define BLOCKS(axis) (__builtin_amdgcn_grid_size_##axis() / ITEMS(axis))
#define LAUNCH_IN_3D LAUNCH
#elif defined __CUDA__
#define ITEM(axis) __nvvm_read_ptx_sreg_tid_##axis()
#define ITEMS(axis) __nvvm_read_ptx_sreg_ntid_##axis()
#define BLOCK(axis) __nvvm_read_ptx_sreg_ctaid_##axis()
#define BLOCKS(axis) __nvvm_read_ptx_sreg_nctaid_##axis()
#define LAUNCH_IN_3D LAUNCH
#endif

#ifdef __AMDGCN__
#define THROUGH_VGPR(n) asm volatile("v_mov_b32 v" #n ", %0\\nv_mov_b32 %0, v" #n \\
                                     : "+v"(x) : : "v" #n)
#define THROUGH_AGPR(n) \\
    asm volatile("v_accvgpr_write_b32 a" #n ", %0\\ns_nop 2\\nv_accvgpr_read_b32 %0, a" #n \\
                 : "+v"(x) : : "a" #n)
#define TOUCH_SGPR(n) asm volatile("s_mov_b32 s" #n ", 0" : : : "s" #n)
// It reads the buffer that this hidden argument points to, which is garbage unless the kernel's
// metadata lists it. Code object 4 has the hostcall buffer in word 3, and no heap.
typedef __attribute__((address_space(1))) volatile unsigned *Service;
#define USE_SERVICE(word) (void)(0 + *((__attribute__((address_space(4))) Service *) \\
    __builtin_amdgcn_implicitarg_ptr())[CODE_OBJECT == 4 ? 3 : word])
#else
#define THROUGH_VGPR(n) x = juggle<n % 3>(x)
#define THROUGH_AGPR(n)
#define TOUCH_SGPR(n)
#define USE_SERVICE(word)
#endif
$shelves
$declarations
"""

# They differ in size and alignment. A slot counts from the end, so the last word is used.
SHELF = """\
#define SHELF_WORDS_$k (2 * SLOTS + 3 * $k)
#if defined IS_OPENMP || $k % 2
INLINE DEVICE inline unsigned *shelf_$k() {
    alignas(4 << $k % 3) static SHARED unsigned words[SHELF_WORDS_$k];
    return (unsigned *)words;
}
#define SHELF_$k (shelf_$k() + SHELF_WORDS_$k - 2 - 2 * slot)
#else
alignas(4 << $k % 3) extern SHARED unsigned shelf_$k[SHELF_WORDS_$k];
#define SHELF_$k (shelf_$k + SHELF_WORDS_$k - 2 - 2 * slot)
#endif
"""

MAIN = """\
DEVICE Routine routine_table[] = {$table};
DEVICE unsigned slot_cells[2 * SLOTS], *volatile slot_cells_at = slot_cells, next_slot;
DEVICE volatile Vector vectors[6] = {1, 2, 3, 4, 5, 6};
#ifndef IS_OPENMP
$shelves
#endif
"""
SHELF_DEFINITION = "alignas(4 << $k % 3) SHARED unsigned shelf_$k[SHELF_WORDS_$k];"

# How x goes into a routine and comes back: the type, what the routine makes of its parameter `in`,
# what it returns, and a call. The caller of the third sees whether its own copy has changed.
FORMS = {
    "word": ("unsigned", "in", "x", "x += $callee(x, $rest);"),
    "pair": ("Pair", "in.low + 3 * in.high", "{x, in.low}",
             "{ Pair out = $callee({x, 7}, $rest); x += out.low ^ out.high; }"),
    "bundle": ("Bundle", "in.first + in.middle[1] + in.last++", "{x, in.middle + x, in.last}",
               "{ Bundle mine = {x, x + 1, 9}, out = $callee(mine, $rest); "
               "x += out.first + out.middle[LAST_LANE] * out.last + mine.last; }"),
    # With this, AMDGPU's other arguments are passed on the stack.
    "vector": ("Vector", "in[0] + 3 * in[LAST_LANE]", "in + x",
               "x += $callee(x, $rest)[LAST_LANE];"),
}

ROUTINE = """\
$attributes DEVICE $type $name($parameters) {
    LOCAL(local, 2);
    $frame
    unsigned x = $argument;
    if (at)
        x += at[x & 1], at[0] = x + $n;
    $body
    return $result;
}
"""
FRAME = "LOCAL(words, $words); volatile unsigned *frame = words + (slot & 1) * ($words - 2);"

# Where a pointer may point, by address space.
POINTERS = {"global": ["slot_cells + 2 * slot"], "private": ["local"],
            "shared": [f"SHELF_{k}" for k in range(SHELVES)]}
# Only a kernel has this one.
KERNELS_POINTER = "cell + 2 + 2 * slot"
OTHER_POINTERS = ["slot_cells_at + 2 * slot", "x & 2 ? local : slot_cells + 2 * slot",
                  "x & 2 ? SHELF_0 : local"]
POOL_POINTER = "pool + 2 * slot"

# It wants about 200 vector registers, and spills where its kernels' launch bounds allow fewer.
CROWD = ("{ Vector a = vectors[0], b = vectors[1], c = vectors[2], d = vectors[3], e = vectors[4], "
         "f = vectors[5]; vectors[5] = f, vectors[4] = e, vectors[3] = d, vectors[2] = c, "
         "vectors[1] = b, vectors[0] = a; x = x * b[0] + c[17] + f[31]; }")

# A kernel's statements are in a function, so that OpenMP's has its locals in the entry block.
KERNEL_BODY = """\
BEGIN_DEVICE
INLINE static DEVICE unsigned body_$name(unsigned x, unsigned slot, unsigned *cell) {
    LOCAL(local, 2);
    $body
    return x * (x >> 9 | 1);
}
END_DEVICE
"""

# It asks for no ID in y or z, so a callee gets those only if its needs are passed up.
CUDA_KERNEL = """\
KERNEL $bounds void caller_$name(unsigned *cell) {
    if (!cell)
        return;
    unsigned slot = __atomic_fetch_add(&next_slot, 1, __ATOMIC_RELAXED) % SLOTS;
    __atomic_fetch_add(&cell[1], body_$name(cell[0] + ITEM(x), slot, cell), __ATOMIC_RELAXED);
}
static unsigned start_$name(unsigned x) {
    unsigned *cell = upload(x);
    set_stack_limit($stack_bytes);
    TRY_LARGEST_GROUP(caller_$name, $most_threads);
    LAUNCH_IN_3D(caller_$name, dim3$groups, dim3$threads, $pool_bytes, cell);
    return download(cell + 1);
}
"""

OPENMP_KERNEL = """\
static unsigned start_$name(unsigned x) {
#pragma omp target map(tofrom : x)
    x = body_$name(x, 0, nullptr);
    return x;
}
"""

OPENMP_GROUP_KERNEL = """\
static unsigned start_$name(unsigned seed) {
    unsigned sum = 0;
#pragma omp target teams distribute parallel for map(tofrom : sum) num_teams(2) \\
    thread_limit($most_threads)
    for (unsigned slot = 0; slot < 100; slot++)
        __atomic_fetch_add(&sum, body_$name(seed + slot, slot, nullptr), __ATOMIC_RELAXED);
    return sum;
}
"""
