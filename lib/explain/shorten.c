#include "lib/explain/shorten.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define GAP "..."
#define ANONYMOUS "(anonymous namespace)"

/* An argument of a template or a function, or the whole name. It owns its text, with the comma
 * before it and its brackets, but not the arguments in those. */
struct part {
    uint32_t parent;
    uint32_t depth;
    struct buffer text; /* less that comma */
    bool is_kept;
};

struct outline {
    const char *name;
    VEC(struct part) parts; /* in the order in which they start, so the first is the whole name */
    uint32_t *owners;       /* for each byte, its part */
    const char *library;    /* the first part's outermost namespace, with its "::"; or NULL */
    size_t common_parts;    /* how many it starts with that the one before it in order has too */
};

static bool is_in_identifier(char c) {
    return isalnum((unsigned char)c) || c == '_' || c == '$' || (unsigned char)c >= 0x80;
}

/* Returns the size of what starts at `at` if its brackets enclose no arguments, and else 0. */
static size_t literal_size(const char *at) {
    const char *symbol = text_after(at, "operator");
    if (symbol)
        return (size_t)(symbol - at) + strspn(symbol, "<>=-,");
    return text_starts_with(at, ANONYMOUS) ? strlen(ANONYMOUS) : text_starts_with(at, "->") ? 2 : 0;
}

static uint32_t add_part(struct arena *arena, struct outline *outline, uint32_t parent) {
    uint32_t depth = outline->parts.count ? outline->parts.items[parent].depth + 1 : 0;
    VEC_PUSH(arena, outline->parts, (struct part){parent, depth, {.arena = arena}});
    return (uint32_t)outline->parts.count - 1;
}

static const char *text_of(struct part *part) {
    return part->text.size ? buffer_text(&part->text) : "";
}

static const char *namespace_of(struct arena *arena, const char *text) {
    const char *end = strstr(text, "::"), *start = end;
    if (!end || (size_t)(end - text) > strcspn(text, "<("))
        return NULL;
    while (start > text && is_in_identifier(start[-1]))
        start--;
    return text_copy(arena, start, (size_t)(end + 2 - start));
}

/* Brackets that do not match, as in an expression, only make the parts odd ones. */
static struct outline outline_of(struct arena *arena, const char *name) {
    struct outline outline = {name, .owners = ARENA_NEW(arena, uint32_t, strlen(name) + 1)};
    uint32_t part = add_part(arena, &outline, 0);
    for (const char *at = name; *at;) {
        size_t size = literal_size(at);
        bool opens = !size && (*at == '<' || *at == '(');
        bool separates = part && text_starts_with(at, ", ");
        if (separates) {
            part = add_part(arena, &outline, outline.parts.items[part].parent);
            size = 2;
        } else if (!size) {
            size = text_starts_with(at, " >") ? 2 : 1;
            if (at[size - 1] == '>' || *at == ')')
                part = outline.parts.items[part].parent;
        }
        if (!separates)
            buffer_append(&outline.parts.items[part].text,
                          text_starts_with(at, " >") ? bytes_of(">")
                                                     : (struct bytes){(const uint8_t *)at, size});
        for (; size; size--)
            outline.owners[at++ - name] = part;
        if (opens)
            part = add_part(arena, &outline, part);
    }
    outline.library = namespace_of(arena, text_of(outline.parts.items));
    return outline;
}

static int compare_parts(struct part *one, struct part *other) {
    if (one->depth != other->depth)
        return one->depth < other->depth ? -1 : 1;
    return strcmp(text_of(one), text_of(other));
}

static size_t count_common_parts(const struct outline *one, const struct outline *other) {
    size_t count = 0;
    while (count < one->parts.count && count < other->parts.count &&
           compare_parts(&one->parts.items[count], &other->parts.items[count]) == 0)
        count++;
    return count;
}

static int compare_outlines(const void *a, const void *b) {
    const struct outline *one = *(struct outline *const *)a, *other = *(struct outline *const *)b;
    size_t common = count_common_parts(one, other);
    if (common == one->parts.count || common == other->parts.count)
        return (common < one->parts.count) - (common < other->parts.count);
    return compare_parts(&one->parts.items[common], &other->parts.items[common]);
}

/* Returns how many bytes at `at` are the namespaces of the library's or the standard's own name. */
static size_t qualifier_size(const struct outline *outline, const char *at) {
    if (!text_starts_with(at, "std::") &&
        !(outline->library && text_starts_with(at, outline->library)))
        return text_starts_with(at, ANONYMOUS "::") ? strlen(ANONYMOUS "::") : 0;
    size_t size = 0;
    for (size_t i = 0; is_in_identifier(at[i]) || at[i] == ':'; i++)
        size = at[i] == ':' ? i + 1 : size;
    return size;
}

static const char *spell(struct arena *arena, const struct outline *outline) {
    struct buffer out = {.arena = arena};
    const char *name = outline->name, *rest = text_after(name, "void ");
    bool is_in_gap = false;
    for (const char *at = rest ? rest : name; *at; at++) {
        bool was_in_gap = is_in_gap;
        is_in_gap = !outline->parts.items[outline->owners[at - name]].is_kept;
        if (is_in_gap && !was_in_gap)
            buffer_append(&out, bytes_of(*at == ',' ? ", " GAP : GAP));
        if (is_in_gap || text_starts_with(at, " >"))
            continue;
        size_t skipped = at > name && is_in_identifier(at[-1]) ? 0 : qualifier_size(outline, at);
        if (skipped)
            at += skipped - 1;
        else
            buffer_append(&out, (struct bytes){(const uint8_t *)at, 1});
    }
    return buffer_text(&out);
}

/* Returns about how much longer the name gets if that part is kept, with those around it. */
static size_t cost_of_keeping(const struct outline *outline, size_t number) {
    size_t size = 0;
    for (struct part *part = &outline->parts.items[number]; !part->is_kept;
         part = &outline->parts.items[part->parent])
        size += part->text.size - qualifier_size(outline, text_of(part)) + strlen(", ");
    return size;
}

static void keep(struct outline *outline, size_t number) {
    for (; number < outline->parts.count && !outline->parts.items[number].is_kept;
         number = outline->parts.items[number].parent)
        outline->parts.items[number].is_kept = true;
}

/* In sorted order, what two names start with in common is the least over the neighbours between
 * them. So each new least marks a part at which this name leaves some of the others. */
static void keep_differences(struct outline **sorted, size_t count, size_t place) {
    for (size_t i = place, least = SIZE_MAX; i > 0 && least; i--)
        if (sorted[i]->common_parts < least)
            keep(sorted[place], least = sorted[i]->common_parts);
    for (size_t i = place + 1, least = SIZE_MAX; i < count && least; i++)
        if (sorted[i]->common_parts < least)
            keep(sorted[place], least = sorted[i]->common_parts);
}

/* A functor or a lambda, as a rule. */
static bool is_users(const struct outline *outline, const char *text) {
    static const char *const built_in[] = {"bool",  "char", "const",   "double",  "false",
                                           "float", "int",  "long",    "short",   "signed",
                                           "true",  "void", "wchar_t", "unsigned"};
    if (strstr(text, "lambda") || strstr(text, "$_") || text_starts_with(text, ANONYMOUS))
        return true;
    for (size_t i = 0; i < COUNT_OF(built_in); i++) {
        const char *rest = text_after(text, built_in[i]);
        if (rest && !is_in_identifier(*rest))
            return false;
    }
    return isalpha((unsigned char)*text) && !qualifier_size(outline, text);
}

/* `users` counts, for a part's text, the names that have it. */
static void fill(struct arena *arena, struct outline *outline, const struct map *users,
                 size_t names, size_t width) {
    struct map shown = {.arena = arena};
    VEC_EACH (part, outline->parts)
        if (part->is_kept)
            map_add(&shown, bytes_of(text_of(part)));
    size_t size = strlen(spell(arena, outline));
    bool has_functor = false;
    for (int wants_users = 1; wants_users >= 0; wants_users--) {
        for (size_t i = 0; i < outline->parts.count; i++) {
            const char *text = text_of(&outline->parts.items[i]);
            bool is_common = names > 1 && map_get(users, bytes_of(text)) == names;
            if (wants_users ? !is_users(outline, text) : is_common)
                continue;
            /* A name without its functor says nothing, so the first is worth any room. */
            bool is_needed = wants_users && !has_functor;
            has_functor = true;
            /* A function's parameters mostly repeat its template's arguments. */
            if (!map_add(&shown, bytes_of(text)))
                continue;
            if (!is_needed && size + cost_of_keeping(outline, i) > width)
                break;
            keep(outline, i);
            size = strlen(spell(arena, outline));
        }
    }
}

static size_t common_size(const char *one, const char *other) {
    size_t size = 0;
    while (one[size] && one[size] == other[size])
        size++;
    return size;
}

static size_t start_of_character(const char *text, size_t at) {
    while (at && ((unsigned char)text[at] & 0xc0) == 0x80)
        at--;
    return at;
}

/* A name with no brackets, such as a mangled one, keeps its start, and a stretch around the last
 * place at which it parts from another. */
static const char *excerpt(struct arena *arena, struct outline **sorted, size_t count, size_t place,
                           size_t width) {
    const char *name = sorted[place]->name;
    size_t before = place ? common_size(name, sorted[place - 1]->name) : 0;
    size_t after = place + 1 < count ? common_size(name, sorted[place + 1]->name) : 0;
    size_t common = before > after ? before : after, head = width / 4, size = strlen(name);
    size_t start = start_of_character(name, common > width * 3 / 4 ? common - head : 0);
    size_t end = start + (start ? width - head : width);
    end = end < size ? start_of_character(name, end) : size;
    return text_format(arena, "%.*s%s%.*s%s", start ? (int)start_of_character(name, head) : 0, name,
                       start ? GAP : "", (int)(end - start), name + start, end < size ? GAP : "");
}

static struct map count_users(struct arena *arena, struct outline **outlines, size_t count) {
    struct map users = {.arena = arena};
    for (size_t i = 0; i < count; i++) {
        struct map own = {.arena = arena};
        VEC_EACH (part, outlines[i]->parts)
            if (map_add(&own, bytes_of(text_of(part))))
                ++*map_at(&users, bytes_of(text_of(part)), 0);
    }
    return users;
}

/* Dropping a namespace or an argument's position may have made two names one. */
static void restore_ambiguous(struct arena *arena, struct words names, struct words shortened) {
    struct map counts = {.arena = arena};
    VEC_EACH (name, shortened)
        ++*map_at(&counts, bytes_of(*name), 0);
    for (size_t i = 0; i < names.count; i++)
        if (map_get(&counts, bytes_of(shortened.items[i])) > 1)
            shortened.items[i] = names.items[i];
}

/* No two of `names` are equal. */
static struct words shorten_distinct(struct arena *arena, struct words names, size_t width) {
    struct words shortened = {0};
    words_append(arena, &shortened, names);
    struct outline *outlines = ARENA_NEW(arena, struct outline, names.count);
    struct outline **sorted = ARENA_NEW(arena, struct outline *, names.count);
    for (size_t i = 0; i < names.count; i++) {
        outlines[i] = outline_of(arena, names.items[i]);
        sorted[i] = &outlines[i];
    }
    qsort((void *)sorted, names.count, sizeof(struct outline *), compare_outlines);
    for (size_t i = 1; i < names.count; i++)
        sorted[i]->common_parts = count_common_parts(sorted[i - 1], sorted[i]);
    struct map users = count_users(arena, sorted, names.count);
    for (size_t i = 0; i < names.count; i++) {
        const char **name = &shortened.items[sorted[i] - outlines];
        if (strlen(*name) <= width)
            continue;
        if (sorted[i]->parts.count == 1) {
            *name = excerpt(arena, sorted, names.count, i, width);
            continue;
        }
        AUTO_ARENA struct arena scratch = {0};
        sorted[i]->parts.items[0].is_kept = true;
        keep_differences(sorted, names.count, i);
        fill(&scratch, sorted[i], &users, names.count, width);
        *name = spell(arena, sorted[i]);
    }
    restore_ambiguous(arena, names, shortened);
    return shortened;
}

struct words shorten_names(struct arena *arena, struct words names, size_t width) {
    struct map numbers = {.arena = arena};
    struct words distinct = {0}, shortened = {0};
    VEC_EACH (name, names)
        if (*map_at(&numbers, bytes_of(*name), (uint32_t)distinct.count) == distinct.count)
            VEC_PUSH(arena, distinct, *name);
    if (!distinct.count)
        return names;
    distinct = shorten_distinct(arena, distinct, width);
    VEC_EACH (name, names)
        VEC_PUSH(arena, shortened, distinct.items[map_get(&numbers, bytes_of(*name))]);
    return shortened;
}

/* Returns the next longer ending of `path` that starts a part. The first follows its end. */
static const char *longer_ending(const char *path, const char *ending) {
    for (ending -= ending > path; ending > path && ending[-1] != '/';)
        ending--;
    return ending;
}

/* Under HIP's old driver, an archive's member is named by its source's whole path. */
static const char *without_members_folder(struct arena *arena, const char *path) {
    const char *member = text_ends_with(path, ")") ? strrchr(path, '(') : NULL;
    return member && strchr(member, '/')
               ? text_format(arena, "%.*s(%s", (int)(member - path), path, strrchr(member, '/') + 1)
               : path;
}

struct words shorten_paths(struct arena *arena, struct words whole_paths) {
    struct words paths = {0};
    VEC_EACH (path, whole_paths)
        VEC_PUSH(arena, paths, without_members_folder(arena, *path));
    struct map seen = {.arena = arena}, counts = {.arena = arena};
    VEC_EACH (path, paths) {
        if (!map_add(&seen, bytes_of(*path)))
            continue;
        for (const char *ending = *path + strlen(*path); ending > *path;) {
            ending = longer_ending(*path, ending);
            ++*map_at(&counts, bytes_of(ending), 0);
        }
    }
    struct words shortened = {0};
    VEC_EACH (path, paths) {
        const char *ending = longer_ending(*path, *path + strlen(*path));
        while (ending > *path && map_get(&counts, bytes_of(ending)) > 1)
            ending = longer_ending(*path, ending);
        VEC_PUSH(arena, shortened, ending);
    }
    return shortened;
}
