/* Reads an AMDGPU image's functions and variables.
 *
 * The linker changes code in only one place: the distance by which a function finds a callee or a
 * variable. We blank those literals, and note what they point to. A sequence that we fail to
 * recognise keeps its literals, and so shows as a difference whenever its target has moved. */
#include "daemon/cli/compare/amdgpu_isa.h"
#include "daemon/cli/compare/amdgpu_kernels.h"
#include "daemon/cli/compare/amdgpu_trace.h"

#include <stdlib.h>
#include <string.h>

struct reader {
    const struct elf_image *elf;
    struct image *image;
    struct elf_relocations relocations; /* by address */
    Elf64_Shdr got;
    Elf64_Shdr text;
    Elf64_Shdr constructors;
    Elf64_Shdr constant_tables;
};

static bool section_holds(Elf64_Shdr section, uint64_t address) {
    return address - section.sh_addr < section.sh_size;
}

static uint32_t part_at(const struct image *image, uint64_t address) {
    size_t after = 0;
    for (size_t end = image->parts.count; after < end;) {
        size_t middle = after + (end - after) / 2;
        if (image->parts.items[middle].address <= address)
            after = middle + 1;
        else
            end = middle;
    }
    const struct part *part = after ? &image->parts.items[after - 1] : NULL;
    return part && address - part->address < part->size ? (uint32_t)after - 1 : NO_PART;
}

static int compare_symbols(const void *a, const void *b) {
    const struct elf_symbol *first = a, *second = b;
    if (first->entry.st_value != second->entry.st_value)
        return first->entry.st_value < second->entry.st_value ? -1 : 1;
    /* Of several names for one thing, the one that sorts first is kept: a public one if any. */
    int order = elf_symbol_is_public(second) - elf_symbol_is_public(first);
    return order ? order : strcmp(first->name, second->name);
}

/* A symbol's size leaves out the padding that follows its function. */
static void add_named_parts(const struct reader *reader) {
    const struct elf_image *elf = reader->elf;
    struct elf_symbols all = {0};
    VEC_EACH (symbol, elf->symbols)
        if (symbol->entry.st_size && symbol->entry.st_shndx != SHN_UNDEF &&
            symbol->entry.st_shndx < SHN_LORESERVE)
            VEC_PUSH(elf->arena, all, *symbol);
    VEC_SORT(all, compare_symbols);
    size_t total = 0;
    VEC_EACH (symbol, all) {
        if (symbol > all.items && symbol->entry.st_value == symbol[-1].entry.st_value)
            continue;
        uint32_t index = image_add_part(elf, reader->image, symbol, symbol->entry.st_value);
        struct part *part = &reader->image->parts.items[index];
        if (part->is_function)
            part->is_partial =
                !elf_image_bytes_at(elf, &symbol->entry, part->size, &part->contents);
        /* Symbols that overlapped would have the same bytes read again and again. */
        if ((total += part->contents.size) > elf->file.file.size) {
            part->is_partial = true;
            part->contents = (struct bytes){0};
        }
    }
}

/* What the loader will store. */
static struct pointer target_of(const struct reader *reader,
                                const struct elf_relocation *relocation) {
    const struct elf_symbols *symbols = &reader->elf->loader_symbols;
    if (relocation->symbol >= symbols->count)
        return (struct pointer){NO_PART};
    const struct elf_symbol *symbol = &symbols->items[relocation->symbol];
    if (relocation->symbol && symbol->entry.st_shndx == SHN_UNDEF)
        return (struct pointer){NO_PART, relocation->addend, symbol->name};
    uint64_t address = symbol->entry.st_value + relocation->addend;
    return (struct pointer){part_at(reader->image, address), address};
}

static int compare_slot(const void *address, const void *relocation) {
    return COMPARE(*(const uint64_t *)address, ((const struct elf_relocation *)relocation)->offset);
}

/* A slot of the global offset table stands for whatever the loader will put there. */
static struct pointer reference_to(const struct reader *reader, uint64_t address) {
    if (!section_holds(reader->got, address))
        return (struct pointer){part_at(reader->image, address), address};
    const struct elf_relocation *relocation =
        reader->relocations.count
            ? bsearch(&address, reader->relocations.items, reader->relocations.count,
                      sizeof *relocation, compare_slot)
            : NULL;
    return relocation ? target_of(reader, relocation) : (struct pointer){NO_PART};
}

static int compare_addresses(const void *a, const void *b) {
    return COMPARE(((const struct part *)a)->address, ((const struct part *)b)->address);
}

/* A table that the compiler made, as for a switch, has no symbol. We take one to start at each
 * address that something refers to, and to run as far as the next part. */
static void add_unnamed_tables(const struct reader *reader) {
    struct arena *arena = reader->elf->arena;
    struct image *image = reader->image;
    VEC(struct pointer) references = {0};
    struct distance distance;
    VEC_EACH (part, image->parts)
        for (size_t at = 0; part->is_function && at < part->contents.size; at += WORD)
            if (amdgpu_find_distance(part->contents, at, &distance))
                VEC_PUSH(arena, references, reference_to(reader, part->address + distance.bytes));
    VEC_EACH (relocation, reader->relocations)
        VEC_PUSH(arena, references, target_of(reader, relocation));

    Elf64_Shdr section = reader->constant_tables;
    VEC_EACH (reference, references)
        if (reference->part == NO_PART && !reference->import &&
            section_holds(section, reference->address))
            VEC_PUSH(arena, image->parts,
                     (struct part){"", "", .is_partial = true, .address = reference->address,
                                   .size = section.sh_addr + section.sh_size - reference->address});
    VEC_SORT(image->parts, compare_addresses);
    size_t kept = 0;
    VEC_EACH (part, image->parts) {
        struct part *last = kept ? &image->parts.items[kept - 1] : NULL;
        if (last && last->address == part->address)
            continue;
        if (last && !*last->name && last->size > part->address - last->address)
            last->size = part->address - last->address;
        image->parts.items[kept++] = *part;
    }
    image->parts.count = kept;
}

static struct part *function_at(const struct image *image, struct pointer reference) {
    struct part *part = reference.part == NO_PART ? NULL : &image->parts.items[reference.part];
    return part && part->is_function && part->address == reference.address ? part : NULL;
}

static void add_pointers(const struct reader *reader) {
    struct image *image = reader->image;
    VEC_EACH (relocation, reader->relocations) {
        struct pointer target = target_of(reader, relocation);
        struct part *function = function_at(image, target);
        if (function && section_holds(reader->constructors, relocation->offset))
            function->is_constructor = true;
        uint32_t index = part_at(image, relocation->offset);
        if (index == NO_PART || image->parts.items[index].is_function)
            continue;
        struct part *variable = &image->parts.items[index];
        target.at = relocation->offset - variable->address;
        VEC_PUSH(reader->elf->arena, variable->references, target);
        if (function)
            function->behaviour.prototype = "";
    }
}

/* Afterwards the function's contents are those of its form. */
static void read_form(const struct reader *reader, struct part *function) {
    struct bytes code = function->contents;
    struct buffer *form = &function->form;
    buffer_append_le(form, code.size, 8);
    size_t code_at = form->size;
    buffer_append(form, code);
    struct distance distance;
    for (size_t at = 0; at < code.size; at += WORD) {
        if (!amdgpu_find_distance(code, at, &distance))
            continue;
        store_le(form->data + code_at + distance.low_at, 0, WORD);
        store_le(form->data + code_at + distance.high_at, 0, WORD);
        struct pointer target = reference_to(reader, function->address + distance.bytes);
        function->is_partial |=
            target.part == NO_PART && !target.import && section_holds(reader->text, target.address);
        function_refer(reader->image, function, target);
        const struct part *part =
            target.part == NO_PART ? NULL : &reader->image->parts.items[target.part];
        if (part && text_starts_with(part->name, "llvm.amdgcn.dynlds.offset.table"))
            function->behaviour.dynamic_lds_table = part->contents;
    }
    function->contents = (struct bytes){form->data + code_at, code.size};
}

struct place {
    const struct reader *reader;
    const struct part *function;
};

static struct value value_at(const void *context, uint64_t distance) {
    const struct place *place = context;
    if (distance && distance < place->function->size)
        return (struct value){VALUE_LABEL, (uint32_t)distance};
    uint64_t address = place->function->address + distance;
    struct pointer target = reference_to(place->reader, address);
    uint32_t callee = function_at(place->reader->image, target) ? target.part : NO_PART;
    if (section_holds(place->reader->got, address))
        return (struct value){VALUE_SLOT, callee};
    return (struct value){callee == NO_PART ? VALUE_UNKNOWN : VALUE_FUNCTION, callee};
}

/* `kernel` is NULL for any other function. Returns false if it is certain to call nothing. */
static bool read_behaviour(const struct reader *reader, struct part *function,
                           struct amdgpu_kernel *kernel) {
    enum { HIDDEN_ARGUMENTS_REGISTER = 8 };
    if (reader->image->encoding == ENCODING_WORDS)
        return true;
    struct trace trace = {reader->image->encoding,
                          function->contents,
                          kernel ? kernel->arguments_register : HIDDEN_ARGUMENTS_REGISTER,
                          {VALUE_ARGUMENTS, kernel ? (uint32_t)kernel->hidden_offset : 0},
                          value_at,
                          &(struct place){reader, function}};
    struct trace_result result = amdgpu_trace(reader->elf->arena, &trace, &function->behaviour);
    if (kernel) {
        kernel->kernel.launch.lds_index_is = result.lds_index_is;
        kernel->kernel.launch.lds_index = result.lds_index;
    }
    return result.makes_calls;
}

/* A function that calls nothing can only be forming those addresses to hand them on. */
static void note_addresses_taken(const struct image *image, const struct part *function) {
    VEC_EACH (reference, function->references) {
        struct part *target = function_at(image, *reference);
        if (target)
            target->behaviour.prototype = "";
    }
}

static void read_functions(const struct reader *reader, struct amdgpu_kernels kernels) {
    struct image *image = reader->image;
    struct amdgpu_kernel **kernel_of =
        ARENA_NEW(reader->elf->arena, struct amdgpu_kernel *, image->parts.count);
    /* OpenMP hands on a parallel region's address, which only its own kernel calls. */
    bool is_openmp = false;
    VEC_EACH (kernel, kernels) {
        uint32_t index = part_at(image, kernel->address);
        if (index != NO_PART && image->parts.items[index].is_function) {
            kernel->kernel.function = index;
            kernel_of[index] = kernel;
        }
        is_openmp |= kernel_is_openmp(&kernel->kernel);
    }
    VEC_EACH (part, image->parts) {
        if (!part->is_function || part->is_partial)
            continue;
        bool makes_calls = read_behaviour(reader, part, kernel_of[part - image->parts.items]);
        read_form(reader, part);
        if (!makes_calls && !is_openmp)
            note_addresses_taken(image, part);
    }
    VEC_EACH (kernel, kernels) {
        /* A kernel's address is only for launching it. */
        if (kernel->kernel.function != NO_PART)
            image->parts.items[kernel->kernel.function].behaviour.prototype = NULL;
        VEC_PUSH(reader->elf->arena, image->kernels, kernel->kernel);
    }
}

bool amdgpu_read_code(const struct elf_image *elf, struct image *image) {
    struct amdgpu_kernels kernels;
    if (!amdgpu_read_kernels(elf, &kernels))
        return false;
    image->encoding = kernels.encoding;
    struct reader reader = {elf, image};
    for (size_t i = 0; i < elf->file.section_count; i++) {
        Elf64_Shdr header = elf_edit_header(&elf->file, i);
        const char *name = elf_edit_name(&elf->file, i);
        if (header.sh_flags & SHF_ALLOC)
            elf_image_add_relocations(elf, i, &reader.relocations);
        if (header.sh_type == SHT_INIT_ARRAY)
            reader.constructors = header;
        if (text_equal(name, ".got"))
            reader.got = header;
        if (text_equal(name, ".text"))
            reader.text = header;
        if (text_equal(name, ".data.rel.ro"))
            reader.constant_tables = header;
    }
    VEC_SORT(reader.relocations, elf_relocation_compare);
    add_named_parts(&reader);
    add_unnamed_tables(&reader);
    add_pointers(&reader);
    read_functions(&reader, kernels);
    return true;
}
