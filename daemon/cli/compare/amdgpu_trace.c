#include "daemon/cli/compare/amdgpu_trace.h"

#include "daemon/cli/compare/amdgpu_isa.h"

/* The calling convention's registers. */
enum { LDS_INDEX_REGISTER = 15, RETURN_ADDRESS_REGISTER = 30 };

/* Only the low half of an address is followed. */
struct path {
    uint64_t at;
    struct value registers[SCALAR_REGISTER_COUNT];
};

struct tracer {
    struct arena *arena;
    const struct trace *trace;
    struct behaviour *behaviour;
    struct trace_result result;
    bool writes_lds_index;

    struct arena *scratch;
    bool *is_visited; /* for each word */
    VEC(struct path) pending;
};

static struct value value_in(const struct path *path, uint32_t number) {
    return number < SCALAR_REGISTER_COUNT ? path->registers[number] : (struct value){0};
}

static bool is_new(const struct tracer *tracer, uint64_t at) {
    return at < tracer->trace->code.size && !tracer->is_visited[at / WORD];
}

static void fork_path(struct tracer *tracer, const struct path *path, uint64_t at) {
    /* Leaving a path out only means that less is found. */
    enum { MOST_PENDING = 4096 };
    if (!is_new(tracer, at) || tracer->pending.count == MOST_PENDING)
        return;
    VEC_PUSH(tracer->scratch, tracer->pending, *path);
    tracer->pending.items[tracer->pending.count - 1].at = at;
}

static void note_call(struct tracer *tracer, struct value callee) {
    struct behaviour *behaviour = tracer->behaviour;
    tracer->result.makes_calls = true;
    if (callee.kind == VALUE_FUNCTION)
        VEC_PUSH(tracer->arena, behaviour->callees, callee.number);
    if (callee.kind == VALUE_POINTER && !behaviour->pointer_calls.count)
        WORDS_ADD(tracer->arena, behaviour->pointer_calls, "");
}

static struct value load(struct tracer *tracer, const struct instruction *instruction,
                         struct value address) {
    enum { HIDDEN_BYTES = 256 };
    uint64_t offset = (uint64_t)instruction->number - address.number;
    if (address.kind == VALUE_ARGUMENTS && instruction->action == ACTION_LOAD &&
        offset < HIDDEN_BYTES)
        tracer->behaviour->hidden_loads |= 1ULL << offset / WORD;
    if (address.kind == VALUE_SLOT)
        return (struct value){address.number == NO_PART ? VALUE_UNKNOWN : VALUE_FUNCTION,
                              address.number};
    return (struct value){VALUE_POINTER};
}

static void write_results(struct tracer *tracer, struct path *path,
                          const struct instruction *instruction, struct value result) {
    for (uint32_t i = 0; i < instruction->count; i++) {
        uint32_t target = instruction->target + i;
        if (instruction->action == ACTION_COPY)
            result = value_in(path, instruction->source + i);
        if (target < SCALAR_REGISTER_COUNT)
            path->registers[target] = result;
        tracer->writes_lds_index |= target == LDS_INDEX_REGISTER;
    }
}

/* The register is also used for other things, so every call must agree. */
static void note_lds_index(struct tracer *tracer, struct value index) {
    struct trace_result *result = &tracer->result;
    bool agrees = !result->makes_calls ||
                  (result->lds_index_is == LDS_INDEX_KNOWN && result->lds_index == index.number);
    result->lds_index_is =
        index.kind == VALUE_CONSTANT && agrees ? LDS_INDEX_KNOWN : LDS_INDEX_UNKNOWN;
    result->lds_index = index.number;
}

/* Returns false at the end of the path. */
static bool step(struct tracer *tracer, struct path *path) {
    const struct trace *trace = tracer->trace;
    uint64_t at = path->at;
    struct instruction instruction = amdgpu_decode(trace->encoding, trace->code, at);
    tracer->is_visited[at / WORD] = true;
    path->at += instruction.size;
    for (size_t i = 0; i < FILE_COUNT; i++)
        if (instruction.registers[i] > tracer->behaviour->registers[i])
            tracer->behaviour->registers[i] = instruction.registers[i];
    if (instruction.lds_bytes > tracer->behaviour->shared_bytes)
        tracer->behaviour->shared_bytes = instruction.lds_bytes;

    struct value source = value_in(path, instruction.source), result = {0};
    struct distance distance;
    switch (instruction.action) {
    case ACTION_SET:
        result = (struct value){VALUE_CONSTANT, (uint32_t)instruction.number};
        break;
    case ACTION_LOAD:
    case ACTION_LOAD_INDEXED:
        result = load(tracer, &instruction, source);
        break;
    case ACTION_READ_LANE:
        result.kind = VALUE_POINTER;
        break;
    case ACTION_GET_PC:
        if (amdgpu_find_distance(trace->code, at, &distance)) {
            result = trace->value_at(trace->context, distance.bytes);
            path->at = distance.high_at + WORD;
        }
        break;
    case ACTION_CALL:
        note_lds_index(tracer, path->registers[LDS_INDEX_REGISTER]);
        note_call(tracer, source);
        break;
    case ACTION_JUMP:
        if (source.kind == VALUE_LABEL)
            fork_path(tracer, path, source.number);
        else if (instruction.source != RETURN_ADDRESS_REGISTER)
            note_call(tracer, source);
        return false;
    case ACTION_BRANCH:
        path->at += (uint64_t)instruction.number;
        break;
    case ACTION_BRANCH_OR_NOT:
        fork_path(tracer, path, path->at + (uint64_t)instruction.number);
        break;
    case ACTION_END:
        return false;
    default:
        break;
    }
    write_results(tracer, path, &instruction, result);
    return true;
}

struct trace_result amdgpu_trace(struct arena *arena, const struct trace *trace,
                                 struct behaviour *behaviour) {
    AUTO_ARENA struct arena scratch = {0};
    struct tracer tracer = {arena, trace, behaviour, .scratch = &scratch,
                            .is_visited = ARENA_NEW(&scratch, bool, trace->code.size / WORD + 1)};
    struct path path = {0};
    if (trace->arguments_register < SCALAR_REGISTER_COUNT)
        path.registers[trace->arguments_register] = trace->arguments;
    fork_path(&tracer, &path, 0);
    while (tracer.pending.count) {
        path = tracer.pending.items[--tracer.pending.count];
        while (is_new(&tracer, path.at) && step(&tracer, &path)) {
        }
    }
    if (tracer.result.makes_calls && !tracer.writes_lds_index)
        tracer.result.lds_index_is = LDS_INDEX_NOT_PASSED;
    return tracer.result;
}
