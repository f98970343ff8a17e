#include "isa/operation.h"

#include <search.h>
#include <stdio.h>

enum { MAX_NAME_BYTES = 64 };

extern const struct operation __start_operations[], __stop_operations[];

static const struct operation *find_row(const char *name) {
    static struct hsearch_data rows;
    ENTRY *found;
    if (!rows.size) {
        if (!hcreate_r(2 * (size_t)(__stop_operations - __start_operations), &rows))
            cannot_emulate("out of memory");
        for (const struct operation *row = __start_operations; row != __stop_operations; row++)
            hsearch_r((ENTRY){(char *)row->name, (void *)row}, ENTER, &found, &rows);
    }
    return hsearch_r((ENTRY){(char *)name}, FIND, &found, &rows) ? found->data : NULL;
}

const struct operation *operation_find(const char *prefix, const char *stem, const char *suffix) {
    char name[MAX_NAME_BYTES];
    snprintf(name, sizeof name, "%s%s%s", prefix, stem, suffix);
    const struct operation *row = find_row(name);
    return row && row->same_as ? find_row(row->same_as) : row;
}

static uint64_t constant_bits(const struct operand *constant, enum type type) {
    uint64_t value = constant->value;
    if (constant->notation == INLINE_REAL && type_bits(type) != 64) {
        double real = REINTERPRET(f64, u64, value);
        return type == TYPE_f16 ? REINTERPRET(u16, f16, real) : REINTERPRET(u32, f32, real);
    }
    /* A literal has 32 bits, which for a double are the upper ones. */
    if (constant->notation == LITERAL && type == TYPE_f64 && value <= UINT32_MAX)
        return value << 32;
    if (constant->notation == LITERAL && type == TYPE_i64)
        return (u64)sign_extend(value, 32);
    return value;
}

struct operand operation_take_source(struct syntax *syntax, enum type type) {
    struct operand source = syntax_take_operand(syntax);
    if (source.kind == OPERAND_CONSTANT)
        source.value = constant_bits(&source, type);
    return source;
}

static struct operand take_source(const struct operation *operation, unsigned index,
                                  struct syntax *syntax, const struct instruction *instruction) {
    enum type type = operation->sources[index];
    bool is_last = index == 2 || !operation->sources[index + 1];
    if (is_last && operation->traits & READS_RESULT)
        return instruction->result;
    if (type == TYPE_bit && syntax->operands_taken == syntax->operand_count)
        return (struct operand){OPERAND_SGPR, VCC, syntax->lanes / 32};
    return operation_take_source(syntax, type);
}

void operation_bind(const struct operation *operation, struct syntax *syntax,
                    struct instruction *instruction) {
    instruction->operation = operation;
    instruction->execute = operation->execute;
    if (operation->traits & IGNORES_OPERANDS)
        syntax_take_everything(syntax);
    if (operation->result)
        instruction->result = syntax_take_operand(syntax);
    if (operation->traits & WRITES_MASK && !(instruction->writes_exec && syntax->gpu->is_gfx11))
        instruction->mask_result = syntax_take_operand(syntax);
    for (unsigned i = 0; i < COUNT_OF(operation->sources) && operation->sources[i]; i++)
        instruction->sources[i] = take_source(operation, i, syntax, instruction);
    if (operation->decode)
        operation->decode(syntax, instruction);
}
