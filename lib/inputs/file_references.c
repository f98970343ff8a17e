#include "lib/inputs/file_references.h"

#include "lib/inputs/format.h"

#include <string.h>

/* Bitcode is a stream of bits, so its text starts anywhere in a byte. A pattern is the start of
 * some text as LLVM writes it, in the 56 bits that one load gives at every such place. */
enum { PATTERN_BITS = 56 };

struct pattern {
    uint64_t bits, mask;
};

/* Assembly has no abbreviation, so each character is in two 6-bit chunks: its low five bits and a
 * flag, and then the rest. The lowest of the rest is a letter's case. */
static struct pattern as_assembly(const char *text) {
    struct pattern pattern = {0};
    for (unsigned at = 0; *text && at + 12 <= 64; text++, at += 12) {
        uint64_t mask = *text == '.' ? 0xfff : 0xfbf, character = (uint8_t)*text;
        pattern.bits |= (((character & 31) | 32 | character >> 5 << 6) & mask) << at;
        pattern.mask |= mask << at;
    }
    pattern.mask &= (UINT64_C(1) << PATTERN_BITS) - 1;
    pattern.bits &= pattern.mask;
    return pattern;
}

/* The name of a list of metadata has 8 bits for each character. */
static struct pattern as_metadata_name(const char *text) {
    return (struct pattern){load_le((const uint8_t *)text, PATTERN_BITS / 8),
                            (UINT64_C(1) << PATTERN_BITS) - 1};
}

static bool bitcode_may_name_files(struct bytes file) {
    /* .incbin and .include; macros, which could spell those; and llvm.dependent-libraries. */
    const struct pattern patterns[] = {as_assembly(".incb"), as_assembly(".incl"),
                                       as_assembly(".macr"), as_assembly(".irp"),
                                       as_metadata_name("vm.depe")};
    for (size_t at = 0; at + sizeof(uint64_t) <= file.size; at++) {
        uint64_t window;
        memcpy(&window, file.data + at, sizeof window);
        bool matches = false;
        for (unsigned shift = 0; shift < 8; shift++)
            for (size_t i = 0; i < COUNT_OF(patterns); i++)
                matches |= (window >> shift & patterns[i].mask) == patterns[i].bits;
        if (matches)
            return true;
    }
    return false;
}

bool input_may_name_files(struct bytes input) {
    enum file_format format = format_of(input);
    if (format != FORMAT_BITCODE && format != FORMAT_ELF_OBJECT && format != FORMAT_ARCHIVE)
        return input.size; /* a linker would take it for a script */
    return bytes_start_with(input, "!<thin>") || bytes_contain(input, ".deplibs") ||
           bitcode_may_name_files(input);
}
