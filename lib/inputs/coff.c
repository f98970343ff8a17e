#include "lib/inputs/coff.h"

#include <string.h>

enum { SECTION_SIZE = 40, NAME_SIZE = 8, SECTION_IS_REMOVED = 0x800 };

/* Where each form's header keeps things. */
static const struct form {
    size_t header_size, machine_at, section_count_at, section_count_width, symbols_at, symbol_size;
} ordinary = {20, 0, 2, 2, 8, 18}, big = {56, 6, 44, 4, 48, 20};

static const struct form *form_of(struct bytes file) {
    /* Short import records share the first four bytes with the big form, but have version 0. */
    bool is_big = file.size >= big.header_size && load_le(file.data, 4) == 0xffff0000 &&
                  load_le(file.data + 4, 2) >= 2;
    const struct form *form = is_big ? &big : &ordinary;
    uint64_t machine =
        file.size >= form->header_size ? load_le(file.data + form->machine_at, 2) : 0;
    return machine == 0x8664 || machine == 0xaa64 || machine == 0x14c ? form : NULL;
}

bool coff_is_object(struct bytes file) {
    return form_of(file) != NULL;
}

/* A long name is a slash and its offset in the strings: in decimal, or after two slashes in
 * base 64. */
static uint64_t long_name_offset(const uint8_t *field) {
    static const char base64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const char *digits = field[1] == '/' ? base64 : "0123456789", *digit;
    uint64_t offset = 0;
    for (size_t i = field[1] == '/' ? 2 : 1;
         i < NAME_SIZE && field[i] && (digit = strchr(digits, field[i])); i++)
        offset = offset * strlen(digits) + (uint64_t)(digit - digits);
    return offset;
}

const char *coff_offload_sections(struct arena *arena, struct bytes file,
                                  struct bytes_list *ret_sections) {
    static const char wanted[] = ".llvm.offloading";
    const struct form *form = form_of(file);
    struct bytes table, name, contents;
    if (!form ||
        !bytes_range(file, form->header_size,
                     load_le(file.data + form->section_count_at, form->section_count_width) *
                         SECTION_SIZE,
                     &table))
        return "its section table is cut short";
    uint64_t strings_at = load_le(file.data + form->symbols_at, 4) +
                          load_le(file.data + form->symbols_at + 4, 4) * form->symbol_size;
    if (strings_at > file.size)
        return "its symbol table is cut short";

    struct bytes_list sections = {0};
    size_t total = 0;
    for (const uint8_t *header = table.data; header < table.data + table.size;
         header += SECTION_SIZE) {
        if (header[0] != '/' || !(load_le(header + 36, 4) & SECTION_IS_REMOVED) ||
            !bytes_range(file, strings_at + long_name_offset(header), sizeof wanted, &name) ||
            memcmp(name.data, wanted, sizeof wanted) != 0)
            continue;
        if (!bytes_range(file, load_le(header + 20, 4), load_le(header + 16, 4), &contents))
            return "its offloading section lies outside it";
        if ((total += contents.size) > file.size)
            return "its offloading sections overlap";
        VEC_PUSH(arena, sections, contents);
    }
    *ret_sections = sections;
    return NULL;
}
