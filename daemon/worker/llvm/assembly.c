#include "daemon/worker/llvm/assembly.h"

#include <ctype.h>
#include <string.h>

struct words assembly_words(struct arena *arena, const char *text) {
    return text_split(arena, text, " \t\r\n,;:()[]{}+-*@%\"'");
}

/* Macros, and the operands and variants that follow a $, could spell any directive. */
static bool may_include_a_file(const char *text) {
    static const char *const directives[] = {".incbin", ".include", ".macro", ".irp"};
    for (const char *dot = text; (dot = strchr(dot, '.')); dot++) {
        for (size_t i = 0; i < COUNT_OF(directives); i++) {
            size_t size = 0;
            while (directives[i][size] && tolower((unsigned char)dot[size]) == directives[i][size])
                size++;
            if (!directives[i][size] || dot[size] == '$')
                return true;
        }
    }
    return false;
}

bool assembly_may_read_files(struct arena *arena, const char *text, bool is_ptx) {
    /* ptxas includes nothing, but records the size and time of the file that .file names. */
    return is_ptx ? words_contain(assembly_words(arena, text), ".file") : may_include_a_file(text);
}

static bool stays_in_its_function(const char *directive, bool is_ptx) {
    /* A .shared variable belongs to a block of threads, so each unit may have its own. */
    static const char *const ptx[] = {
        ".reg",           ".local",       ".param", ".shared",        ".pragma", ".loc",
        ".callprototype", ".calltargets", ".align", ".branchtargets", NULL};
    static const char *const elf[] = {
        ".byte",  ".short",      ".word",         ".long", ".quad", ".inst", ".insn",
        ".align", ".balign",     ".p2align",      ".rept", ".endr", ".if",   ".else",
        ".endif", ".att_syntax", ".intel_syntax", ".cfi_", ".loc",  NULL};
    for (const char *const *known = is_ptx ? ptx : elf; *known; known++) {
        const char *rest = text_after(directive, *known);
        if (rest && (!*rest || *rest == '.' || rest[-1] == '_'))
            return true;
    }
    return false;
}

/* A PTX statement may go on over several lines. */
static struct words ptx_statements(struct arena *arena, const char *text) {
    struct words lines = text_split(arena, text, "\r\n");
    VEC_EACH (line, lines) {
        const char *comment = strstr(*line, "//");
        if (comment)
            *line = text_copy(arena, *line, (size_t)(comment - *line));
    }
    return text_split(arena, words_join(arena, lines, " "), ";{}");
}

const char *assembly_find_foreign_directive(struct arena *arena, const char *text, bool is_ptx) {
    struct words statements =
        is_ptx ? ptx_statements(arena, text) : text_split(arena, text, "\r\n;");
    VEC_EACH (statement, statements) {
        /* A statement is any number of labels, and then an instruction or a directive. */
        const char *start = *statement;
        size_t size;
        for (;; start += size + 1) {
            start += strspn(start, " \t");
            size = strcspn(start, " \t:");
            if (start[size] != ':')
                break;
        }
        if (*start != '.')
            continue;
        const char *directive = text_copy(arena, start, size);
        if (!stays_in_its_function(directive, is_ptx))
            return directive;
    }
    return NULL;
}

bool assembly_names_accumulators(const char *constraints, size_t size) {
    AUTO_ARENA struct arena scratch = {0};
    struct words each = text_split(&scratch, text_copy(&scratch, constraints, size), ",");
    VEC_EACH (constraint, each)
        if (strchr(*constraint, '{') ? strstr(*constraint, "{a") : strchr(*constraint, 'a'))
            return true;
    return false;
}
