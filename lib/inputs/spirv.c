#include "lib/inputs/spirv.h"

#include <string.h>

enum { HEADER_SIZE = 20, NAME_AT = 12, OP_ENTRY_POINT = 15, OP_DECORATE = 71 };
enum { LINKAGE_ATTRIBUTES = 41, LINKAGE_EXPORT = 0, LINKAGE_IMPORT = 1 };

const char *spirv_symbols(struct arena *arena, struct bytes module,
                          struct object_symbols *ret_symbols) {
    struct object_symbols symbols = {0};
    struct bytes instruction;
    for (size_t at = HEADER_SIZE; at < module.size; at += instruction.size) {
        if (module.size - at < 4 ||
            !bytes_range(module, at, load_le(module.data + at + 2, 2) * 4, &instruction) ||
            !instruction.size)
            return "an instruction is cut short";
        uint64_t opcode = load_le(instruction.data, 2);
        if (instruction.size <= NAME_AT ||
            !(opcode == OP_ENTRY_POINT ||
              (opcode == OP_DECORATE && load_le(instruction.data + 8, 4) == LINKAGE_ATTRIBUTES)))
            continue;
        const char *name = (const char *)instruction.data + NAME_AT;
        name = text_copy(arena, name, strnlen(name, instruction.size - NAME_AT));
        uint64_t linkage = load_le(instruction.data + instruction.size - 4, 4);
        /* An entry point may be exported too, which is not a second definition. */
        bool is_entry = opcode == OP_ENTRY_POINT;
        VEC_PUSH(arena, symbols,
                 (struct object_symbol){.name = name,
                                        .is_defined = is_entry || linkage != LINKAGE_IMPORT,
                                        .is_weak = is_entry || (linkage != LINKAGE_EXPORT &&
                                                                linkage != LINKAGE_IMPORT),
                                        .is_function = is_entry,
                                        .is_entry_point = is_entry});
    }
    *ret_symbols = symbols;
    return NULL;
}
