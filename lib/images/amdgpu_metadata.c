#include "lib/images/amdgpu_metadata.h"

#include "lib/images/msgpack.h"
#include "lib/names/placeholders.h"

#include <stdlib.h>
#include <string.h>

enum { NT_AMDGPU_METADATA = 32, NOTE_ALIGNMENT = 4 };
static const char owner[] = "AMDGPU";

/* Copies one value with everything in it, in runs between the strings that have placeholders. */
static bool copy_value(struct bytes *rest, struct buffer *out, struct words originals) {
    struct bytes value = *rest;
    struct msgpack_item item;
    if (!msgpack_read_whole(rest, &item))
        return false;
    value.size -= rest->size;
    const uint8_t *copied = value.data;
    bool has_placeholder = originals.count && bytes_contain(value, PLACEHOLDER_PREFIX);
    while (has_placeholder && msgpack_read(&value, &item)) {
        if (item.type == MSGPACK_STRING && bytes_contain(item.text, PLACEHOLDER_PREFIX)) {
            buffer_append(out, (struct bytes){copied, (size_t)(item.encoded.data - copied)});
            msgpack_write_string(
                out, names_restore(out->arena, originals, bytes_to_text(out->arena, item.text)));
            copied = value.data;
        }
    }
    buffer_append(out, (struct bytes){copied, (size_t)(rest->data - copied)});
    return true;
}

struct metadata_entry *amdgpu_metadata_entry(struct amdgpu_metadata *metadata, const char *name) {
    struct arena *arena = metadata->listed.arena;
    metadata->keys.arena = arena;
    uint32_t index = *map_at(&metadata->keys, bytes_of(name), (uint32_t)metadata->entries.count);
    if (index < metadata->entries.count)
        return &metadata->entries.items[index];
    VEC_PUSH(arena, metadata->entries,
             (struct metadata_entry){
                 name, text_equal(name, AMDGPU_KERNELS) || text_equal(name, "amdhsa.printf"),
                 .contents = {.arena = arena}});
    return &metadata->entries.items[metadata->entries.count - 1];
}

static bool merge_entry(struct amdgpu_metadata *metadata, struct bytes *rest,
                        struct words originals) {
    struct msgpack_item key, list = {.count = 1};
    if (!msgpack_read(rest, &key) || key.type != MSGPACK_STRING)
        return false;
    struct metadata_entry *entry =
        amdgpu_metadata_entry(metadata, bytes_to_text(metadata->listed.arena, key.text));
    if (entry->is_list && (!msgpack_read(rest, &list) || list.type != MSGPACK_ARRAY))
        return false;
    for (uint32_t i = 0; i < list.count; i++) {
        /* Kernels go straight in. A printf format is listed once, however many units have it. */
        bool is_kernel = text_equal(entry->key, AMDGPU_KERNELS);
        struct buffer value = {.arena = metadata->listed.arena};
        if (!copy_value(rest, is_kernel ? &entry->contents : &value, originals))
            return false;
        if (is_kernel ||
            (entry->is_list ? map_add(&metadata->listed, buffer_bytes(&value)) : !entry->count)) {
            buffer_append(&entry->contents, buffer_bytes(&value));
            entry->count++;
        }
    }
    return true;
}

static bool merge_document(struct amdgpu_metadata *metadata, struct bytes document,
                           struct words originals) {
    struct msgpack_item map;
    bool valid = msgpack_read(&document, &map) && map.type == MSGPACK_MAP;
    for (uint32_t i = 0; valid && i < map.count; i++)
        valid = merge_entry(metadata, &document, originals);
    return valid;
}

static uint64_t padded(uint64_t size) {
    return (size + NOTE_ALIGNMENT - 1) & ~(uint64_t)(NOTE_ALIGNMENT - 1);
}

/* `edited` is the object itself if its notes are to be taken out, and otherwise NULL. */
static bool read_section(struct amdgpu_metadata *metadata, const struct elf_edit *object,
                         size_t section, struct words originals, struct elf_edit *edited) {
    struct bytes notes = elf_edit_contents(object, section);
    struct buffer others = {.arena = metadata->listed.arena};
    Elf64_Nhdr header;
    for (size_t at = 0; at + sizeof header <= notes.size;) {
        memcpy(&header, notes.data + at, sizeof header);
        uint64_t document_at = at + sizeof header + padded(header.n_namesz);
        struct bytes document;
        if (!bytes_range(notes, document_at, header.n_descsz, &document))
            return false;
        if (header.n_type == NT_AMDGPU_METADATA && header.n_namesz == sizeof owner &&
            memcmp(notes.data + at + sizeof header, owner, sizeof owner) == 0) {
            if (!merge_document(metadata, document, originals))
                return false;
            if (!metadata->carrier) {
                metadata->carrier = edited;
                metadata->carrier_section = section;
            }
        } else {
            buffer_append(&others,
                          (struct bytes){notes.data + at, document_at + document.size - at});
            buffer_align(&others, NOTE_ALIGNMENT);
        }
        at = document_at + padded(document.size);
    }
    if (edited && others.size != notes.size)
        elf_edit_replace(edited, section, buffer_bytes(&others));
    return true;
}

static bool read_sections(struct amdgpu_metadata *metadata, const struct elf_edit *object,
                          struct words originals, struct elf_edit *edited) {
    /* Sections that overlap would each have the same notes read and copied. */
    size_t file_size = object->file.size, total = 0;
    for (size_t i = 0; i < object->section_count; i++)
        if (elf_edit_header(object, i).sh_type == SHT_NOTE &&
            ((total += elf_edit_contents(object, i).size) > file_size ||
             !read_section(metadata, object, i, originals, edited)))
            return false;
    return true;
}

bool amdgpu_metadata_read(struct amdgpu_metadata *metadata, const struct elf_edit *object) {
    return read_sections(metadata, object, (struct words){0}, NULL);
}

bool amdgpu_metadata_take(struct amdgpu_metadata *metadata, struct elf_edit *object,
                          struct words originals) {
    return read_sections(metadata, object, originals, object);
}

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const struct metadata_entry *)a)->key, ((const struct metadata_entry *)b)->key);
}

struct bytes_list amdgpu_metadata_put_back(struct amdgpu_metadata *metadata) {
    struct arena *arena = metadata->listed.arena;
    struct bytes_list document = {0}, file = {0};
    if (!metadata->carrier)
        return file;
    struct buffer map = {.arena = arena};
    VEC_SORT(metadata->entries, compare_entries);
    msgpack_write_header(&map, MSGPACK_MAP, (uint32_t)metadata->entries.count);
    VEC_PUSH(arena, document, buffer_bytes(&map));
    VEC_EACH (entry, metadata->entries) {
        struct buffer key = {.arena = arena};
        msgpack_write_string(&key, entry->key);
        if (entry->is_list)
            msgpack_write_header(&key, MSGPACK_ARRAY, entry->count);
        VEC_PUSH(arena, document, buffer_bytes(&key));
        VEC_PUSH(arena, document, buffer_bytes(&entry->contents));
    }

    /* The section's new contents end the file, so the document can follow without being copied. */
    struct elf_edit *carrier = metadata->carrier;
    size_t size = bytes_total(document);
    struct buffer notes = {.arena = arena};
    Elf64_Nhdr header = {sizeof owner, (Elf64_Word)size, NT_AMDGPU_METADATA};
    buffer_append(&notes, elf_edit_contents(carrier, metadata->carrier_section));
    buffer_append(&notes, BYTES_IN(header));
    buffer_append(&notes, (struct bytes){(const uint8_t *)owner, sizeof owner});
    buffer_align(&notes, NOTE_ALIGNMENT);
    elf_edit_replace(carrier, metadata->carrier_section, buffer_bytes(&notes));
    Elf64_Shdr section = elf_edit_header(carrier, metadata->carrier_section);
    section.sh_size += padded(size);
    elf_edit_set_header(carrier, metadata->carrier_section, section);

    static const uint8_t zeros[NOTE_ALIGNMENT];
    VEC_PUSH(arena, file, buffer_bytes(&carrier->file));
    VEC_APPEND(arena, file, document);
    VEC_PUSH(arena, file, (struct bytes){zeros, padded(size) - size});
    return file;
}
