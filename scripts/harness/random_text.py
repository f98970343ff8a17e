"""The C++ that random programs are made of. The same text compiles as OpenMP, CUDA and HIP.

Every file uses the same names for its statics and kernels. Kernels pass state, addresses and
objects to each other, so a definition that is wrongly copied, folded or mixed up with its namesake
changes what the program prints. Those kernels run on one thread, so the output is deterministic;
random_group_text and random_routine_text have the kernels that run on many. With ON_CPU defined,
and no flags for offloading or OpenMP, the text is plain C++ that prints the same.

The templates are string.Template's: $i is the file's number, $next and $previous those of the other
two, and $n a constant. Each feature of a program is a macro, HAS_ and its name in capitals.
"""

FILES = 3
# Larger than all that the OpenMP runtime has in shared memory, which could otherwise stand in for a
# tile that was lost.
TILE_BYTES = 4096
# The sizes that a program's large constant tables may have. CUDA puts all four in a bank of 64 KiB,
# and so cannot have the last.
TABLE_BYTES = [2_000, 12_000, 70_000]
# Each definition of hook() stores its own marker, which can then be found in a GPU's code.
FILE_MARKERS = [0x5EED1A70 + number for number in range(FILES)]
MAIN_MARKER = 0x5EED1A7E
LIBRARY_MARKER = 0x5EED1A7F

OPENMP_PRELUDE = """\
#define IS_OPENMP
#define DEVICE
#define BEGIN_DEVICE _Pragma("omp begin declare target")
#define END_DEVICE _Pragma("omp end declare target")
#if defined __AMDGCN__ || defined __NVPTX__
#define SHARED_SPACE __attribute__((address_space(3)))
#define SHARED SHARED_SPACE __attribute__((loader_uninitialized))
#else
#define SHARED_SPACE
#define SHARED
#endif
#ifdef ON_CPU
#define IS_FIRST_THREAD true
#else
extern "C" int omp_get_thread_num() throw();
#define IS_FIRST_THREAD (omp_get_thread_num() == 0)
#endif
#define PRAGMA(text) _Pragma(#text)
#define PUT(variable, value) variable = value; PRAGMA(omp target update to(variable))
#define GET(value, variable) PRAGMA(omp target update from(variable)) value = variable
"""

# $api is cuda or hip.
CUDA_PRELUDE = """\
#define BEGIN_DEVICE
#define END_DEVICE
// A launch's cell has its argument, its sum, and room for each thread of a routine's kernel.
#define CELL_WORDS 512
struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
#ifdef ON_CPU
#define DEVICE
#define KERNEL
#define SHARED
#define BOUNDS(threads, blocks)
extern "C" void cpu_launch(void (*)(unsigned *), unsigned, unsigned, unsigned *);
inline unsigned *upload(unsigned x) {
    static unsigned cell[CELL_WORDS];
    cell[0] = x, cell[1] = 0;
    return cell;
}
inline unsigned download(unsigned *cell) { return *cell; }
inline void set_stack_limit(unsigned) {}
#define LAUNCH(kernel, groups, threads, pool_bytes, cell) cpu_launch(kernel, groups, threads, cell)
#define PUT(variable, value) variable = value
#define GET(value, variable) value = variable
#else
#define DEVICE __attribute__((device))
#define KERNEL __attribute__((global))
#define SHARED __attribute__((shared))
#ifdef __HIP__
#define BOUNDS(threads, blocks) \\
    __attribute__((amdgpu_flat_work_group_size(1, threads), amdgpu_waves_per_eu(blocks)))
#else
#define BOUNDS(threads, blocks) __attribute__((launch_bounds(threads, blocks)))
#endif
typedef decltype(sizeof 0) size_t;
enum Direction { TO_DEVICE = 1, TO_HOST = 2 };
enum Limit { STACK_LIMIT };
extern "C" {
int ${api}DeviceSetLimit(Limit, size_t);
int __${api}PushCallConfiguration(dim3, dim3, size_t = 0, void * = nullptr);
int ${api}LaunchKernel(const void *, dim3, dim3, void **, size_t, void *);
int ${api}GetLastError();
int ${api}Malloc(void **, size_t);
int ${api}Memcpy(void *, const void *, size_t, Direction);
int ${api}MemcpyToSymbol(const void *, const void *, size_t, size_t, Direction);
int ${api}MemcpyFromSymbol(void *, const void *, size_t, size_t, Direction);
void exit(int);
}
inline void check(int error) {
    if (error) {
        printf("error %d from the runtime\\n", error);
        exit(1);
    }
}
inline unsigned *upload(unsigned x) {
    static void *cell;
    unsigned values[2] = {x, 0};
    if (!cell)
        check(${api}Malloc(&cell, 4 * CELL_WORDS));
    check(${api}Memcpy(cell, values, sizeof values, TO_DEVICE));
    return (unsigned *)cell;
}
inline unsigned download(unsigned *cell) {
    unsigned x;
    check(${api}GetLastError());
    check(${api}Memcpy(&x, cell, sizeof x, TO_HOST));
    return x;
}
inline void set_stack_limit(unsigned bytes) { check(${api}DeviceSetLimit(STACK_LIMIT, bytes)); }
#define LAUNCH(kernel, groups, threads, pool_bytes, cell) \\
    kernel<<<groups, threads, pool_bytes>>>(cell)
#define PUT(variable, value) check(${api}MemcpyToSymbol(&variable, &value, 4, 0, TO_DEVICE))
#define GET(value, variable) check(${api}MemcpyFromSymbol(&value, &variable, 4, 0, TO_HOST))
#endif
// In HIP, a kernel's registers must leave room for as many threads as it declares. With no cell,
// they return at once.
#ifdef __HIP__
#define TRY_LARGEST_GROUP(kernel, threads) LAUNCH(kernel, 1, threads, 0, nullptr)
#else
#define TRY_LARGEST_GROUP(kernel, threads)
#endif
"""

OPENMP_KERNEL = """\
static unsigned run_$name(unsigned x) {
#pragma omp $construct map(tofrom : x)
    $condition {
        $body
    }
    return x;
}
"""

CUDA_KERNEL = """\
static KERNEL $bounds void kernel_$name(unsigned *cell) {
    if (!cell)
        return;
    unsigned x = *cell;
    {
        $body
    }
    *cell = x;
}
static unsigned run_$name(unsigned x) {
    unsigned *cell = upload(x);
    set_stack_limit($stack_bytes);
    TRY_LARGEST_GROUP(kernel_$name, $most_threads);
    LAUNCH(kernel_$name, 1, 1, 0, cell);
    return download(cell);
}
"""

# By the kernel's name. Each leaves a thread fewer registers than the one before. Under stock
# too, ptxas refuses a kernel that may call a function with more, so none leaves under 128.
LAUNCH_BOUNDS = {"b": (64, 1), "c": (384, 1), "d": (256, 2)}
MOST_THREADS_WITHOUT_BOUNDS = 1024
# By the kernel's name, in a program with parallel loops: the construct, and which of its threads
# runs the statements. The first starts in SPMD mode. The others, like a plain `target`, start in
# generic mode, in which the team's other threads wait for a parallel region.
CONSTRUCTS = {"b": ("target parallel num_threads(64)", "if (IS_FIRST_THREAD)"),
              "c": ("target teams num_teams(1) thread_limit(128)", ""),
              "d": ("target teams num_teams(1) thread_limit(192)", "")}

HEADER = """\
$features
extern "C" int printf(const char *, ...);
$prelude
#define HIDDEN __attribute__((visibility("hidden")))
#define NOINLINE __attribute__((noinline))
#define INLINE __attribute__((always_inline))
#define WEAK __attribute__((weak))
#define ENTRY __attribute__((used, section("entries"))) DEVICE unsigned
#define MARK(marker) (*(volatile unsigned *)&last_marker = marker)
#define TILE_WORDS ($tile_bytes / 4)
typedef unsigned (*Function)(unsigned);

BEGIN_DEVICE
struct Shape {
    DEVICE virtual unsigned area(unsigned x) const { return x + 11; }
};
template <unsigned N> struct Scaled : Shape {
    DEVICE unsigned area(unsigned x) const override { return x * N + 1; }
};
#ifdef HAS_VIRTUAL_CALLS
// Each file derives a class from this. The vtable of each is in one file only.
struct Part {
    unsigned serial;
    DEVICE static void *operator new(decltype(sizeof 0), void *at) { return at; }
    DEVICE virtual unsigned work(unsigned x);
    DEVICE virtual unsigned work_twice(unsigned x);
};
extern DEVICE Part *parts[$files];
extern DEVICE void *part_storage[$files][2];
#endif
template <unsigned N> NOINLINE DEVICE unsigned tally(unsigned x) {
    static unsigned sum = N;
    return sum += x;
}
NOINLINE DEVICE inline unsigned ticket(unsigned x) {
    static unsigned next;
    return x + ++next;
}
NOINLINE DEVICE inline const unsigned *primes() {
    static const unsigned values[] = {2, 3, 5, 7};
    return values;
}
DEVICE inline unsigned parity(unsigned x) { return x & 1 ? x * 7 : x / 2; }

// Returns x, by way of many registers.
template <unsigned N> INLINE DEVICE inline unsigned juggle(unsigned x) {
#ifdef __AMDGCN__
    if (N == 0)
        asm volatile("v_mov_b32 v47, %0\\nv_mov_b32 %0, v47" : "+v"(x) : : "v47");
    else if (N == 1)
        asm volatile("v_mov_b32 v55, %0\\nv_mov_b32 %0, v55" : "+v"(x) : : "v55");
    else
        asm volatile("v_mov_b32 v63, %0\\nv_mov_b32 %0, v63" : "+v"(x) : : "v63");
#else
    static volatile unsigned zero;
    unsigned held[16 + 8 * N];
#pragma unroll
    for (unsigned at = 0; at < 16 + 8 * N; at++)
        held[at] = zero;
#pragma unroll
    for (unsigned at = 16 + 8 * N; at--;)
        zero = held[at], x += held[at];
#endif
    return x;
}

#if defined HAS_BUFFERED_PRINTF && !defined ON_CPU
extern "C" DEVICE int printf(const char *, ...);
#endif

#ifdef HAS_INCOMPLETE_TYPES
// The file with the vtable never learns what a Ray is, so it declares hit() with another type.
struct Ray;
struct Surface {
    DEVICE virtual unsigned key_function() const;
    DEVICE virtual unsigned hit(Ray ray) const;
};
extern DEVICE const Surface *volatile surface;
struct Opaque;
extern DEVICE Opaque opaque;
DEVICE unsigned stir(Opaque *, unsigned);
#define DECLARE_INCOMPLETE(i) \\
    extern DEVICE unsigned list_##i[]; \\
    extern DEVICE const unsigned steps_##i[]; \\
    DEVICE unsigned fold_list_##i();
#else
#define DECLARE_INCOMPLETE(i)
#endif

$for_groups
$for_routines
DEVICE const char *text();
DEVICE unsigned fold_entries(), member_0(unsigned), member_1(unsigned), dispatch(unsigned);
extern DEVICE Function handlers[2 * $files], helpers[$files], reporters[1];
extern DEVICE const char big_table[$table_bytes];
DEVICE void fill_tile(unsigned);
extern DEVICE unsigned trace, knob, last_marker;
extern DEVICE const void *kept[16];
extern DEVICE Function callback;
extern DEVICE const Shape *shape;
extern DEVICE __int128 *volatile wide_at;
extern "C" DEVICE unsigned hook(unsigned), library_version(), library_read(unsigned);
#define DECLARE(i) \\
    extern DEVICE unsigned global_##i; \\
    extern HIDDEN DEVICE unsigned hidden_##i; \\
    extern DEVICE const unsigned constants_##i[4]; \\
    extern DEVICE const Function table_##i[2]; \\
    DEVICE unsigned function_##i(unsigned), leaf_##i(unsigned), alias_##i(unsigned), \\
        exchange_##i(unsigned), many_registers_##i(unsigned), large_frame_##i(unsigned), \\
        handle_##i(unsigned), relay_##i(unsigned), help_##i(unsigned), spread_##i(unsigned), \\
        chain_##i(unsigned), exchange_level_##i(unsigned), through_local_##i(unsigned), \\
        descend_##i(unsigned); \\
    DEVICE void make_part_##i(unsigned), put_##i(unsigned *, unsigned, bool); \\
    DECLARE_INCOMPLETE(i) \\
    DECLARE_FOR_GROUPS(i)
$declarations
END_DEVICE
"""

MAIN = """\
#include "shared.h"
BEGIN_DEVICE
DEVICE unsigned trace, last_marker;
DEVICE const void *kept[16];
DEVICE Function callback;
DEVICE const Shape *shape;
DEVICE const char *text() { return "text"; }
WEAK DEVICE unsigned knob = 1;
extern "C" WEAK DEVICE unsigned hook(unsigned x) { return MARK($marker), x + 1; }

#ifdef HAS_LIBCALL
DEVICE __int128 wide, *volatile wide_at = &wide;
#endif

#ifdef HAS_VIRTUAL_CALLS
DEVICE Part *parts[$files];
DEVICE void *part_storage[$files][2];
DEVICE unsigned Part::work(unsigned x) { return x + serial; }
// LLVM 19 cannot compile a tail call through a pointer that differs between an AMDGPU's lanes.
DEVICE unsigned Part::work_twice(unsigned x) { return work(work(x)) + 1; }
#endif

#ifdef HAS_DISPATCHER
// A handler may call a helper, and a helper calls neither, so nothing recurses.
DEVICE Function handlers[] = {$handlers};
DEVICE Function helpers[] = {$helpers};
NOINLINE DEVICE unsigned dispatch(unsigned x) { return handlers[x / 3 % (2 * $files)](x) + 1; }
#endif

#ifdef HAS_INCOMPLETE_TYPES
DEVICE unsigned Surface::key_function() const { return 1; }
static DEVICE const Surface only_surface;
DEVICE const Surface *volatile surface = &only_surface;
#endif

#ifdef HAS_BUFFERED_PRINTF
// Nothing reads the buffer, but a kernel that may call report() must be passed one.
static DEVICE unsigned report(unsigned x) {
#ifdef __AMDGCN__
    printf("%u\\n", x);
#endif
    return x + 1;
}
DEVICE Function reporters[] = {report};
#ifdef __AMDGCN__
// This stands in for ROCm's device library. Code object 4 has the buffer in an earlier word.
typedef __attribute__((address_space(1))) char *Buffer;
extern "C" __attribute__((used)) DEVICE Buffer __printf_alloc(unsigned) {
    auto hidden = (__attribute__((address_space(4))) Buffer *)__builtin_amdgcn_implicitarg_ptr();
#if CODE_OBJECT == 4
    return hidden[3];
#else
    return hidden[9];
#endif
}
#endif
#endif

#ifdef HAS_READ_ONLY_VIEWS
extern DEVICE const unsigned level_0, level_1, level_2;
#endif

#ifdef HAS_LATE_CONSTANTS
// This constructor sees only declarations of the constants, which do not say that they are written.
extern DEVICE const unsigned limit_0, limit_1, limit_2;
struct Watcher {
    DEVICE Watcher() { kept[13] = &limit_0, kept[14] = &limit_1, kept[15] = &limit_2; }
};
DEVICE Watcher watcher;
#endif

$for_groups
$for_routines
#ifdef HAS_LARGE_TABLE
DEVICE const char big_table[] = "$table";
#endif

#ifdef HAS_SECTIONS
ENTRY main_entry = 1;
extern DEVICE unsigned __start_entries[], __stop_entries[];
DEVICE unsigned fold_entries() {
    unsigned sum = 0;
    for (unsigned *entry = __start_entries; entry < __stop_entries; entry++)
#if defined __AMDGCN__ || defined ON_CPU
        // LTO decides the order within a file, so only stock's image can vouch for the order.
        sum += *entry * *entry;
#else
        sum = sum * 31 + *entry;
#endif
    return sum;
}
#endif

#ifdef HAS_LIBRARY_CALLBACK
static SHARED unsigned lent_tile[TILE_WORDS];
DEVICE void fill_tile(unsigned x) { lent_tile[x % TILE_WORDS] = x * 5; }
#if __clang_major__ == 19
// Stock 19 would drop a function that only the library calls.
extern "C" __attribute__((used)) DEVICE unsigned read_tile(unsigned);
#elif defined _OPENMP
extern "C" HIDDEN unsigned read_tile(unsigned);
#endif
extern "C" DEVICE unsigned read_tile(unsigned x) { return lent_tile[x % TILE_WORDS]; }
#endif

#if defined HAS_PROFILE && defined ON_CPU
static unsigned fold_profile() { return 1; }
#elif defined HAS_PROFILE
// What the profile's runtime would write: a record for each function, and its counters.
extern DEVICE char __start___llvm_prf_data[], __stop___llvm_prf_data[];
extern DEVICE volatile unsigned long __start___llvm_prf_cnts[], __stop___llvm_prf_cnts[];
__attribute__((no_profile_instrument_function)) static DEVICE unsigned fold_profile() {
    unsigned sum = __stop___llvm_prf_data - __start___llvm_prf_data;
    for (auto *counter = __start___llvm_prf_cnts; counter < __stop___llvm_prf_cnts; counter++)
        sum += (*counter + 1) * (*counter + 1);
#if defined __AMDGCN__ || defined __NVPTX__
    // Threads that run at once lose some of each other's counts.
    return sum != 0;
#else
    return sum;
#endif
}
#endif
END_DEVICE

$kernels
$declarations
int main() {
    $caller_calls
    $first_call
    for (unsigned round = 0; round < 3; round++) {
        $calls
    }
    printf("last %u\\n", run_last(1));
}
"""

FILE = """\
#include "shared.h"
BEGIN_DEVICE
static DEVICE unsigned state = $n, seldom_written = $n + 1, large[300] = {$large};
static DEVICE unsigned *handle = &state;
static DEVICE const unsigned digits[4] = {$i, $n, 7, 9};
DEVICE unsigned global_$i = $n;
HIDDEN DEVICE unsigned hidden_$i = $n + 2;
DEVICE const unsigned constants_$i[4] = {$n, $i, 5, 8};
NOINLINE static DEVICE unsigned step(unsigned x) { return state = state * 3 + x + $i; }
NOINLINE static DEVICE unsigned pure(unsigned x) { return x * $n + constants_$i[x & 3]; }
NOINLINE static DEVICE unsigned keep(const void *address, int slot) {
    unsigned was_there = kept[slot] == address;
    kept[slot] = address;
    return was_there;
}
NOINLINE static DEVICE void bump(unsigned *at) { ++*at; }
NOINLINE DEVICE unsigned leaf_$i(unsigned x) { return x + state + $i; }

// In CUDA and HIP, the host has no function for the alias to name.
#if defined HAS_ALIASES && \\
    (defined _OPENMP || defined ON_CPU || defined __CUDA_ARCH__ || __HIP_DEVICE_COMPILE__)
DEVICE unsigned alias_$i(unsigned) __attribute__((alias("_Z6leaf_${i}j")));
#endif

#ifdef HAS_PRINTED_ADDRESSES
NOINLINE static void print_address() {
    static const unsigned printed[2] = {$i, $n};
    printf("the constant of file $i is at %p\\n", printed);
}
#endif

#ifdef HAS_SHARED_MEMORY
// The compiler cannot tell which of the two words is read, so the tile stays.
INLINE static DEVICE unsigned through_tile(unsigned x) {
    static SHARED unsigned tile[TILE_WORDS];
    tile[x % TILE_WORDS] = x + $n;
    tile[(x + 1) % TILE_WORDS] = x * 3;
    return tile[(x + (x >> 12 & 1)) % TILE_WORDS];
}
NOINLINE DEVICE unsigned exchange_$i(unsigned x) { return through_tile(x); }
#endif

#ifdef HAS_HUNGRY_CALLEES
NOINLINE DEVICE unsigned many_registers_$i(unsigned x) { return juggle<$i>(x) + $n; }
NOINLINE DEVICE unsigned large_frame_$i(unsigned x) {
    volatile unsigned frame[32 << $i];
    frame[x % (32 << $i)] = x + $n;
    return leaf_$i(x) + frame[x % (32 << $i)];
}
#endif

#ifdef HAS_FUNCTION_POINTERS
DEVICE const Function table_$i[2] = {step, leaf_$i};
static DEVICE const Shape *scaled() {
    static const Scaled<$i + 2> instance;
    return &instance;
}
#endif

#if defined HAS_VIRTUAL_CALLS || defined HAS_DISPATCHER || defined HAS_INCOMPLETE_TYPES
// What makes a function that is called through a pointer costly. Each file's needs another kind of
// register, so that no one function covers for the others.
INLINE static DEVICE unsigned burden(unsigned x) {
#ifdef HAS_HUNGRY_CALLEES
    x = juggle<$i>(x);
// Added to a crowded callee's registers, these would not fit the largest work-group.
#if (defined __gfx90a__ || defined __gfx942__) && $i == 0 && !defined HAS_CROWDED_CALLEES
    asm volatile("v_accvgpr_write_b32 a40, 0" : : : "a40");
#elif defined __AMDGCN__ && $i == 1
    asm volatile("s_mov_b32 s80, 0" : : : "s80");
#endif
#endif
#if defined HAS_SHARED_MEMORY
    x += exchange_$i(x);
#endif
    return x;
}
#endif

#ifdef HAS_VIRTUAL_CALLS
struct Part_$i : Part {
    DEVICE unsigned work(unsigned x) override;
};
DEVICE unsigned Part_$i::work(unsigned x) { return burden(x) * $n + serial++ + state; }
DEVICE void make_part_$i(unsigned x) {
    parts[$i] = x & 4 ? new (part_storage[$i]) Part : new (part_storage[$i]) Part_$i;
    parts[$i]->serial = x;
}
#endif

#ifdef HAS_DISPATCHER
DEVICE unsigned help_$i(unsigned x) { return burden(x) + $n; }
DEVICE unsigned handle_$i(unsigned x) { return step(x) + $n; }
DEVICE unsigned relay_$i(unsigned x) { return helpers[(x + $i) % $files](x) * $n; }
#endif

#ifdef HAS_SHARED_THROUGH_POINTERS
// Kernels use the board themselves, and must agree with these two on where it is. The last word
// has a constant address, which shows in a GPU's code.
#ifdef _OPENMP
// Clang gives a static outside any function a pointer to it, which shared memory cannot have.
INLINE static SHARED_SPACE unsigned *find_board() {
    static SHARED unsigned words[TILE_WORDS];
    return words;
}
#define board find_board()
#else
static SHARED unsigned board[TILE_WORDS];
#endif
static DEVICE unsigned read_board(unsigned x) { return board[x % TILE_WORDS] + $n; }
static DEVICE unsigned write_board(unsigned x) {
    board[TILE_WORDS - 1] = $n;
    return board[x % TILE_WORDS] = x * $n;
}
static DEVICE Function volatile board_reader = read_board, board_writer = write_board;
#endif

#ifdef HAS_LARGE_TABLE
static DEVICE const char own_table[] = "$table";
#endif

#ifdef HAS_INCOMPLETE_TYPES
struct Ray {
    unsigned origin, direction[2];
};
#if $i == 1
DEVICE unsigned Surface::hit(Ray ray) const { return burden(ray.origin) + ray.direction[1] * $n; }
#endif
// Other files know neither the size nor the alignment of these.
DEVICE unsigned list_$i[8] __attribute__((aligned(64))) = {$n, 1, 2, 3, 4, 5, 6, $i};
DEVICE const unsigned steps_$i[8] = {$i, 3, 5, 7, 11, 13, 17, $n};
DEVICE unsigned fold_list_$i() {
    const unsigned *volatile at = list_$i;
    return (unsigned long)at % 64 + list_$i[0] + list_$i[7];
}
#if $i == 0
struct Opaque {
    unsigned first, rest[7];
};
DEVICE Opaque opaque = {$n};
DEVICE unsigned stir(Opaque *at, unsigned x) { return at->rest[6] += at->first + x; }
#endif
#endif

#ifdef HAS_READ_ONLY_VIEWS
// Each file may write its own level, and declares the others' as constants. C programs do this.
extern DEVICE const unsigned level_$next, level_$previous;
DEVICE unsigned level_$i = $n;
DEVICE unsigned exchange_level_$i(unsigned x) {
    unsigned before = level_$i;
    level_$i = x;
    return before;
}
#endif

#ifdef HAS_LATE_CONSTANTS
extern DEVICE const unsigned limit_0, limit_1, limit_2;
static DEVICE volatile unsigned base = $n;
DEVICE const unsigned limit_$i = 2 * base;
#endif

#ifdef HAS_PARALLEL_LOOPS
// Every thread needs the number that was there before the one thread that counts has counted.
static unsigned serial = $n, cells[150];
NOINLINE unsigned spread_$i(unsigned x) {
    unsigned mine = x + serial++;
#pragma omp parallel for
    for (unsigned at = 0; at < 150; at++)
        cells[at] = mine + at;
    return cells[0] + 3 * cells[70] + 5 * cells[149];
}
#endif

#ifdef HAS_SEQUENTIAL_HELPERS
// What OpenMPOpt makes of these depends on which of their callers it sees.
static unsigned *volatile last_kept;
static unsigned outputs[200];
struct Record { unsigned words[16]; };
static Record records[3];
// Being weak, these leave OpenMPOpt's work on their callers to the link. Clang 19 would do it
// wrongly while it compiles the file, which no linker can mend.
WEAK NOINLINE void put_$i(unsigned *at, unsigned value, bool keeps) {
    if (keeps)
        last_kept = at;
    *at = value;
}
WEAK unsigned through_local_$i(unsigned x) {
    unsigned mine = 0;
    put_$next(&mine, x + $n, false);
    return mine;
}
WEAK unsigned descend_$i(unsigned depth) {
    unsigned mine = depth + $n;
    last_kept = &mine;
    return (depth ? 10 * descend_$i(depth - 1) : 0) + mine;
}
#endif

$chain
$for_groups
$nodes
$routines
$definitions
NOINLINE DEVICE unsigned function_$i(unsigned x) {
    $function
    return x;
}
END_DEVICE

$kernels
$callers
void run_callers_$i() {
    $caller_calls
}
void run_$i(unsigned round) {
    unsigned value = round + $host;
    if (round == 1) {
        PUT(global_$i, value);
    }
    $calls
    GET(value, global_$i);
    printf("global_$i %u\\n", value);
}
"""

# Once these are inlined, OpenMPOpt takes a round for each step, and it has only so many.
CHAIN = """\
unsigned chain_$i(unsigned x) {
    $steps
    return x;
}
"""

NODE_FILE = """\
#include "shared.h"
BEGIN_DEVICE
$node
END_DEVICE
"""

# What a file may define or not, under the feature that it needs. $binding is WEAK or nothing.
DEFINITIONS = {
    "hook": (None, 'extern "C" $binding DEVICE unsigned hook(unsigned x) {\n'
                   "    return MARK($marker), x * $n + state++;\n}"),
    "knob": (None, "$binding DEVICE unsigned knob = $n;"),
    "constructor": ("constructors", """\
__attribute__((constructor)) static DEVICE void start() {
#ifdef __NVPTX__
    // NVIDIA's OpenMP plugin runs constructors of one priority in any order.
    trace += $i + 1;
#else
    trace = trace * 10 + $i + 1;
#endif
#if defined __NVPTX__ || defined __AMDGCN__
    // Otherwise LTO may run this itself, and leave the image without the kernel that calls it.
    MARK(0);
#endif
    state += $n;
}"""),
    "entries": ("sections", "ENTRY zeta_$i = $n + 2;\nENTRY alpha_$i = $i + 200;"),
    "init_array": ("init_array", "\n".join(
        f"static void {name}() {{ trace = trace * 10 + $i + {digit}; }}\n"
        f'__attribute__((used, section(".init_array"))) static void (*at_{name})() = {name};'
        for name, digit in [("zeta", 4), ("alpha", 7)])),
}

# No code names this function. Code generation calls it for an atomic that is too wide.
LIBCALL = """\
#include "shared.h"
BEGIN_DEVICE
extern "C" DEVICE __int128 add_16(volatile void *, __int128, int) asm("__atomic_fetch_add_16");
extern "C" __attribute__((used)) DEVICE __int128 add_16(volatile void *at, __int128 value, int) {
    __int128 before = *(volatile __int128 *)at;
    *(volatile __int128 *)at = before + juggle<2>(value);
    return before;
}
END_DEVICE
"""

# Archive members that export nothing, so each is linked only once another needs it. Under LLVM 19,
# that decides the order of their constructors.
MEMBER = """\
#include "shared.h"
BEGIN_DEVICE
__attribute__((constructor)) static void start() { trace = trace * 10 + $i + 8; }
unsigned member_$i(unsigned x) { return $result; }
END_DEVICE
"""
MEMBER_RESULTS = ["x + 1", "member_0(x) * 3"]

# The members of a library that is not bitcode. $linkage makes a function device code for nvcc.
LIBRARY = {
    "override": "$linkage unsigned library_version(void) { return 100; }\n"
                "$linkage unsigned hook(unsigned x) { return x ^ $marker; }\n",
    "callback": "$linkage unsigned read_tile(unsigned);\n"
                "$linkage unsigned library_read(unsigned x) { return read_tile(x) + 1; }\n",
}
