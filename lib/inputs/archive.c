#include "lib/inputs/archive.h"

#include "lib/base/file.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAGIC_SIZE = 8,
    HEADER_SIZE = 60,
    NAME_SIZE = 16,
    SIZE_AT = 48,
    SIZE_SIZE = 10,
    END_AT = 58
};
enum { LONGEST_NAME = 4096 };

static bool read_decimal(const uint8_t *field, size_t size, uint64_t *ret_number) {
    size_t digits = 0;
    for (*ret_number = 0; digits < size && field[digits] >= '0' && field[digits] <= '9'; digits++)
        *ret_number = *ret_number * 10 + (field[digits] - '0');
    return digits > 0;
}

static const char *trimmed_name(struct arena *arena, struct bytes name) {
    while (name.size && name.data[name.size - 1] == ' ')
        name.size--;
    name.size -= name.size && name.data[name.size - 1] == '/';
    return bytes_to_text(arena, name);
}

/* A BSD name is taken off the front of the contents. */
static bool read_name(struct arena *arena, struct bytes field, struct bytes long_names,
                      struct archive_member *member) {
    struct bytes name = field;
    uint64_t number;
    if (field.data[0] == '/' && read_decimal(field.data + 1, NAME_SIZE - 1, &number)) {
        if (number >= long_names.size)
            return false;
        name.data = long_names.data + number;
        for (name.size = 0; number + name.size < long_names.size && name.size < LONGEST_NAME &&
                            name.data[name.size] && name.data[name.size] != '\n';)
            name.size++;
    } else if (bytes_start_with(field, "#1/") &&
               read_decimal(field.data + 3, NAME_SIZE - 3, &number)) {
        if (!bytes_range(member->contents, 0, number, &name))
            return false;
        bytes_range(member->contents, number, member->contents.size - number, &member->contents);
    }
    member->name = trimmed_name(arena, name);
    return true;
}

/* The symbol table starts with a number, and has the offset of a member for each symbol. */
struct index {
    struct bytes bytes;
    size_t width;
    bool is_bsd; /* little-endian; the number is a size, and a name's offset precedes each entry */
};

static uint64_t index_number(struct index index, size_t position) {
    uint64_t number = load_le(index.bytes.data + position * index.width, index.width);
    return index.is_bsd ? number : __builtin_bswap64(number) >> (64 - 8 * index.width);
}

static int compare_offsets(const void *offset, const void *member) {
    uint64_t a = *(const uint64_t *)offset, b = ((const struct archive_member *)member)->header_at;
    return COMPARE(a, b);
}

/* Only this shows a cut between two members, and lld does not read it. */
static bool mark_indexed(struct index index, struct archive_members members) {
    if (!index.width || index.bytes.size < index.width)
        return true;
    uint64_t last = index_number(index, 0) / (index.is_bsd ? index.width : 1);
    size_t step = 1 + index.is_bsd;
    for (size_t i = step; i <= last && i < index.bytes.size / index.width; i += step) {
        uint64_t offset = index_number(index, i);
        struct archive_member *member =
            members.count
                ? bsearch(&offset, members.items, members.count, sizeof *member, compare_offsets)
                : NULL;
        if (!member)
            return false;
        member->is_indexed = true;
    }
    return true;
}

const char *archive_read(struct arena *arena, struct bytes file,
                         struct archive_members *ret_members) {
    bool thin = bytes_start_with(file, "!<thin>\n");
    struct archive_members members = {0};
    struct bytes long_names = {0};
    struct index index = {0};
    for (size_t at = MAGIC_SIZE; at < file.size;) {
        struct bytes header;
        uint64_t size;
        if (!bytes_range(file, at, HEADER_SIZE, &header))
            return "a member's header is cut short";
        if (memcmp(header.data + END_AT, "`\n", 2) != 0 ||
            !read_decimal(header.data + SIZE_AT, SIZE_SIZE, &size))
            return "a member's header is damaged";

        bool is_table = header.data[0] == '/' && (header.data[1] < '0' || header.data[1] > '9');
        struct archive_member member = {.header_at = at, .is_external = thin && !is_table};
        if (member.is_external)
            size = 0;
        bool complete = bytes_range(file, at + HEADER_SIZE, size, &member.contents);
        if (!read_name(arena, (struct bytes){header.data, NAME_SIZE}, long_names, &member))
            return "a member's name is damaged";
        if (!complete)
            return is_table ? "a table of symbols or names is cut short"
                            : text_format(arena, "member %s is cut short", member.name);
        at += HEADER_SIZE + size + size % 2;

        bool is_bsd_index = text_starts_with(member.name, "__.SYMDEF");
        if (bytes_start_with(header, "//"))
            long_names = member.contents;
        else if (!is_table && !is_bsd_index)
            VEC_PUSH(arena, members, member);
        else if (member.header_at == MAGIC_SIZE)
            index =
                (struct index){member.contents, strstr(member.name, "64") ? 8 : 4, is_bsd_index};
    }
    if (!mark_indexed(index, members))
        return "its index names a member that it lacks, so it is truncated or damaged";
    *ret_members = members;
    return NULL;
}

const char *archive_member_path(struct arena *arena, const char *path,
                                const struct archive_member *member) {
    return member->name[0] == '/'
               ? member->name
               : text_format(arena, "%s/%s", path_dirname(arena, path), member->name);
}

struct bytes_list archive_write_member(struct arena *arena, const char *name, struct bytes object) {
    struct bytes_list pieces = {0};
    VEC_PUSH(arena, pieces,
             bytes_of(text_format(arena, "%-16s%-12d%-6d%-6d%-8d%-10zu`\n", name, 0, 0, 0, 644,
                                  object.size)));
    VEC_PUSH(arena, pieces, object);
    VEC_PUSH(arena, pieces, bytes_of(object.size % 2 ? "\n" : ""));
    return pieces;
}

struct bytes_list archive_write_unit(struct arena *arena, size_t number, struct bytes object) {
    return archive_write_member(arena, text_format(arena, "unit%zu.o/", number), object);
}
