#include "daemon/cli/compare/kernel_faults.h"

struct judge {
    struct arena *arena;
    struct judged_kernel stock;
    struct judged_kernel ours;
    const struct launch *stock_launch;
    const struct launch *our_launch;
    bool has_same_instructions;
    bool is_amdgpu;
    struct faults *faults;
};

/* `function` may be NULL. */
__attribute__((format(printf, 4, 5))) static void add_fault(const struct judge *judge,
                                                            enum fault_kind kind,
                                                            const struct part *function,
                                                            const char *format, ...) {
    struct buffer text = {.arena = judge->arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    const struct kernel *kernel = judge->ours.kernel;
    bool is_own = function && kernel->function != NO_PART &&
                  function == &judge->ours.reach->image->parts.items[kernel->function];
    if (is_own)
        buffer_printf(&text, " its own code");
    VEC_PUSH(judge->arena, *judge->faults,
             (struct fault){kind, kernel->usage.name, buffer_text(&text),
                            function && !is_own ? function->name : NULL});
}

/* An AMDGPU kernel's stack is fixed only if LLVM could follow all of its calls. */
static struct demand most_needed(struct judged_kernel side, enum need need) {
    bool is_direct =
        side.reach->image->encoding != ENCODING_NVIDIA && side.kernel->launch.has_fixed_stack;
    return reach_most(side.reach, side.kernel, is_direct ? CALLS_DIRECT : CALLS_ALL, need);
}

static void check_registers(const struct judge *judge) {
    static const char *const nouns[FILE_COUNT] = {[FILE_VECTOR] = "registers",
                                                  [FILE_ACCUMULATOR] = "accumulator registers",
                                                  [FILE_SCALAR] = "scalar registers"};
    const struct launch *stock = judge->stock_launch, *ours = judge->our_launch;
    for (size_t file = 0; file < FILE_COUNT; file++) {
        struct demand demand = most_needed(judge->ours, (enum need)file);
        if (demand.amount > ours->registers[file] &&
            most_needed(judge->stock, (enum need)file).amount <= stock->registers[file]) {
            add_fault(judge, FAULT_REGISTERS, demand.function,
                      "has %ju %s, but at least %ju are used by", (uintmax_t)ours->registers[file],
                      nouns[file], (uintmax_t)demand.amount);
            return;
        }
    }
    /* Where LLVM followed every call, its count is exact, and covers operands that we skip. */
    uint64_t used = judge->stock.kernel->usage.amounts[RESOURCE_REGISTERS];
    if (judge->has_same_instructions && stock->has_fixed_stack &&
        ours->all_vector_registers < used && used <= stock->all_vector_registers)
        add_fault(judge, FAULT_REGISTERS, NULL,
                  "has %ju registers, but the same instructions use %ju under stock",
                  (uintmax_t)ours->all_vector_registers, (uintmax_t)used);
}

/* Then all that the kernel can run is known to be the same as under stock. */
static bool runs_the_same_code(const struct judge *judge) {
    return judge->has_same_instructions && !most_needed(judge->stock, NEED_POINTER_CALL).amount;
}

/* A stack of unknown size gets its fixed size, or HIP's and CUDA's default if that is more. */
static uint64_t stack_given(struct judged_kernel side) {
    enum { DEFAULT_BYTES = 1024 };
    const struct launch *launch = &side.kernel->launch;
    return launch->has_dynamic_stack && launch->stack_bytes < DEFAULT_BYTES ? DEFAULT_BYTES
                                                                            : launch->stack_bytes;
}

/* An AMDGPU image does not record the frame of a function that calls nothing. So if our link could
 * not size the stack, the evidence is the size that stock's found. The same source may have other
 * frames when it is inlined otherwise, and so ours may be a quarter less. */
static void check_stack(const struct judge *judge) {
    enum { PADDING_BYTES = 64 };
    uint64_t given = stack_given(judge->ours), known = judge->stock_launch->stack_bytes;
    struct demand frame = most_needed(judge->ours, NEED_FRAME);
    if (frame.amount > given &&
        most_needed(judge->stock, NEED_FRAME).amount <= stack_given(judge->stock))
        add_fault(judge, FAULT_STACK, frame.function,
                  "has %ju bytes of stack, but at least %ju are used by", (uintmax_t)given,
                  (uintmax_t)frame.amount);
    else if (judge->our_launch->has_dynamic_stack && given < known - known / 4)
        add_fault(judge, FAULT_STACK, NULL,
                  "has a stack of unknown size, which gets %ju bytes by default, but under stock "
                  "it is known to need %ju",
                  (uintmax_t)given, (uintmax_t)known);
    else if (runs_the_same_code(judge) && judge->stock_launch->has_fixed_stack &&
             given + PADDING_BYTES < known)
        add_fault(judge, FAULT_STACK, NULL,
                  "has %ju bytes of stack, but the same instructions use %ju under stock",
                  (uintmax_t)given, (uintmax_t)known);
}

static bool has_argument(const struct launch *launch, const char *kind) {
    for (size_t i = 0; i < launch->hidden_arguments.count && i < HIDDEN_WORDS; i++)
        if (text_equal(launch->hidden_arguments.items[i].kind, kind))
            return true;
    return false;
}

/* A cubin records no function's shared memory, so stock's total is the evidence. nvlink gives a
 * kernel that of its callees, and of the functions that have the prototypes of its calls. */
static void check_nvidia_shared_memory(const struct judge *judge) {
    enum { PADDING_BYTES = 16 };
    uint64_t given = judge->our_launch->shared_bytes, known = judge->stock_launch->shared_bytes;
    struct demand missed = most_needed(judge->ours, NEED_OTHER_PROTOTYPE);
    if (missed.amount && given < known)
        add_fault(judge, FAULT_SHARED_MEMORY, missed.function,
                  "has %ju bytes of shared memory where stock's has %ju, and our image has "
                  "another prototype for its callee",
                  (uintmax_t)given, (uintmax_t)known);
    else if (runs_the_same_code(judge) && given + PADDING_BYTES < known)
        add_fault(judge, FAULT_SHARED_MEMORY, NULL,
                  "has %ju bytes of shared memory, but the same instructions use %ju under stock",
                  (uintmax_t)given, (uintmax_t)known);
}

/* An offset beyond the fixed size is right if it is one into dynamic LDS. A kernel with hidden
 * arguments says whether it has any. In other kernels, dynamic LDS would start elsewhere than under
 * stock, so the same instructions could only be finding it in the table. */
static void check_fixed_lds(const struct judge *judge) {
    const struct launch *stock = judge->stock_launch, *ours = judge->our_launch;
    struct demand demand = most_needed(judge->ours, NEED_SHARED_BYTES);
    bool says_none = has_argument(ours, "hidden_block_count_x") &&
                     !has_argument(ours, "hidden_dynamic_lds_size");
    if ((says_none || judge->has_same_instructions) && demand.amount > ours->shared_bytes &&
        demand.amount <= stock->shared_bytes &&
        !most_needed(judge->ours, NEED_DYNAMIC_LDS_TABLE).amount)
        add_fault(judge, FAULT_SHARED_MEMORY, demand.function,
                  "has %ju bytes of shared memory, but at least %ju are used by",
                  (uintmax_t)ours->shared_bytes, (uintmax_t)demand.amount);
}

/* An NVIDIA kernel that declares no bound promises nothing, and its registers may go either way. */
static void check_threads(const struct judge *judge) {
    const struct launch *stock = judge->stock_launch, *ours = judge->our_launch;
    uint64_t wanted = launch_most_threads(stock);
    if (!stock->declared_threads || launch_most_threads(ours) >= wanted)
        return;
    if (ours->fitting_threads < wanted)
        add_fault(judge, FAULT_LAUNCH, NULL,
                  "cannot start with %ju threads as stock's can: its %ju registers allow only %ju",
                  (uintmax_t)wanted,
                  (uintmax_t)(judge->is_amdgpu ? ours->all_vector_registers
                                               : ours->registers[FILE_VECTOR]),
                  (uintmax_t)ours->fitting_threads);
    else
        add_fault(judge, FAULT_LAUNCH, NULL,
                  "cannot start with %ju threads as stock's can: it declares at most %ju",
                  (uintmax_t)wanted, (uintmax_t)ours->declared_threads);
}

static const struct part *dynamic_lds_user(struct judged_kernel side) {
    return reach_most(side.reach, side.kernel, CALLS_DIRECT, NEED_DYNAMIC_LDS_TABLE).function;
}

/* Fixed LDS takes its room from what a launch may ask for. It is no fault if both kernels call
 * through pointers, since LLVM 19 gives those too little; nor in OpenMP, where the optimiser moves
 * variables into LDS as it sees fit. */
static void check_room_for_lds(const struct judge *judge) {
    enum { PADDING_BYTES = 1024 };
    const struct launch *stock = judge->stock_launch, *ours = judge->our_launch;
    if (stock->shared_bytes > ours->shared_limit || !ours->shared_limit)
        return;
    bool has_dynamic_lds =
        has_argument(stock, "hidden_dynamic_lds_size") || dynamic_lds_user(judge->stock);
    if (ours->shared_bytes > ours->shared_limit)
        add_fault(judge, FAULT_LAUNCH, NULL,
                  "cannot start: it has %ju bytes of shared memory, and the GPU has %ju",
                  (uintmax_t)ours->shared_bytes, (uintmax_t)ours->shared_limit);
    else if (has_dynamic_lds && (stock->has_fixed_stack || ours->has_fixed_stack) &&
             !kernel_is_openmp(judge->ours.kernel) &&
             ours->shared_bytes > stock->shared_bytes + PADDING_BYTES)
        add_fault(judge, FAULT_LAUNCH, NULL,
                  "cannot start with %ju bytes of dynamic shared memory as stock's can: its fixed "
                  "%ju leave room for only %ju",
                  (uintmax_t)(ours->shared_limit - stock->shared_bytes),
                  (uintmax_t)ours->shared_bytes,
                  (uintmax_t)(ours->shared_limit - ours->shared_bytes));
}

/* The runtime puts dynamic LDS straight after the fixed size. A callee finds it in a table, at the
 * index that its kernel passes. Returns where the callee looks if that is wrong, or else NULL. */
static const char *misplaced_dynamic_lds(struct arena *arena, struct judged_kernel side) {
    enum { ENTRY = 4, MOST_ENTRIES_TRIED = 4096 };
    const struct launch *launch = &side.kernel->launch;
    const struct part *user = dynamic_lds_user(side);
    struct bytes table = user ? user->behaviour.dynamic_lds_table : (struct bytes){0};
    size_t count = table.size / ENTRY, first = 0;
    if (launch->lds_index_is == LDS_INDEX_KNOWN && launch->lds_index < count) {
        first = launch->lds_index;
        count = 1;
    }
    if (!count || count > MOST_ENTRIES_TRIED)
        return NULL;
    /* If we do not know the index, some entry must be right. */
    for (size_t i = first; i < first + count; i++)
        if (load_le(table.data + i * ENTRY, ENTRY) == launch->shared_bytes)
            return NULL;
    return count > 1 ? "elsewhere"
                     : text_format(arena, "at byte %ju",
                                   (uintmax_t)load_le(table.data + first * ENTRY, ENTRY));
}

static bool lacks_lds_index(struct judged_kernel side) {
    return side.kernel->launch.lds_index_is == LDS_INDEX_NOT_PASSED && dynamic_lds_user(side);
}

static void check_dynamic_lds(const struct judge *judge) {
    const char *place = misplaced_dynamic_lds(judge->arena, judge->ours);
    if (place && !misplaced_dynamic_lds(judge->arena, judge->stock))
        add_fault(judge, FAULT_DYNAMIC_SHARED_MEMORY, dynamic_lds_user(judge->ours),
                  "has its dynamic shared memory at byte %ju, but it is sought %s by",
                  (uintmax_t)judge->our_launch->shared_bytes, place);
    else if (lacks_lds_index(judge->ours) && !lacks_lds_index(judge->stock))
        add_fault(judge, FAULT_DYNAMIC_SHARED_MEMORY, dynamic_lds_user(judge->ours),
                  "does not pass the index by which dynamic shared memory is found in");
}

/* The runtime fills in only the hidden arguments that the metadata lists. */
static void check_hidden_arguments(const struct judge *judge) {
    const struct launch *stock = judge->stock_launch;
    for (size_t i = 0; i < stock->hidden_arguments.count && i < HIDDEN_WORDS; i++) {
        const struct hidden_argument *argument = &stock->hidden_arguments.items[i];
        if (argument->offset / 4 >= HIDDEN_WORDS || has_argument(judge->our_launch, argument->kind))
            continue;
        struct demand demand =
            most_needed(judge->ours, (enum need)(NEED_HIDDEN_WORD + argument->offset / 4));
        if (demand.amount) {
            add_fault(judge, FAULT_HIDDEN_ARGUMENT, demand.function,
                      "is not passed %s as stock's is, but that is loaded by", argument->kind);
            return;
        }
    }
}

void kernel_faults_add(struct arena *arena, struct judged_kernel stock, struct judged_kernel ours,
                       bool has_same_instructions, struct faults *faults) {
    struct judge judge = {arena,
                          stock,
                          ours,
                          &stock.kernel->launch,
                          &ours.kernel->launch,
                          has_same_instructions,
                          ours.reach->image->encoding != ENCODING_NVIDIA,
                          faults};
    check_registers(&judge);
    check_stack(&judge);
    check_threads(&judge);
    if (!judge.is_amdgpu) {
        check_nvidia_shared_memory(&judge);
        return;
    }
    check_fixed_lds(&judge);
    check_room_for_lds(&judge);
    check_dynamic_lds(&judge);
    check_hidden_arguments(&judge);
}
