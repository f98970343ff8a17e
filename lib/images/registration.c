#include "lib/images/registration.h"

#include "lib/inputs/container.h"

#include <string.h>

/* The host compiler leaves an entry for each kernel and variable in one section. */
struct entry_layout {
    const char *type;
    int address, name, size, flags, data; /* field numbers */
    const char *data_type;
};

static const struct entry_layout separate_entries = {
    "{ ptr, ptr, i64, i32, i32 }", 0, 1, 2, 3, 4, "i32"};
static const struct entry_layout unified_entries = {
    "{ i64, i16, i16, i32, ptr, ptr, i64, i64, ptr }", 4, 5, 6, 3, 7, "i64"};
enum { UNIFIED_KIND_FIELD = 2, UNIFIED_AUXILIARY_FIELD = 8 };

static const struct entry_layout *layout_of(const struct llvm_version *version) {
    return version->unified_entries ? &unified_entries : &separate_entries;
}

/* Returns the section's name. An ELF linker defines its bounds, given at least an empty array in
 * it. A COFF linker sorts sections by what follows the $, and the compiler's have $OE. */
static const char *declare_entries(struct buffer *ir, struct registration_style style,
                                   const char *language) {
    const char *section = style.version->shares_entry_section
                              ? "llvm_offload_entries"
                              : text_format(ir->arena, "%s_offloading_entries", language);
    buffer_printf(ir, "source_filename = \"offload.registration\"\n%%entry = type %s\n",
                  layout_of(style.version)->type);
    if (style.is_coff)
        buffer_printf(
            ir,
            "@__start_%s = internal constant [0 x %%entry] zeroinitializer, section \"%s$OA\"\n"
            "@__stop_%s = internal constant [0 x %%entry] zeroinitializer, section \"%s$OZ\"\n",
            section, section, section, section);
    else
        buffer_printf(
            ir,
            "@__start_%s = external hidden constant [0 x %%entry]\n"
            "@__stop_%s = external hidden constant [0 x %%entry]\n"
            "@no_entries = internal constant [0 x %%entry] zeroinitializer, section \"%s\"\n"
            "@llvm.used = appending global [1 x ptr] [ptr @no_entries], section "
            "\"llvm.metadata\"\n",
            section, section, section);
    return section;
}

static void declare_payload(struct buffer *ir, size_t size, const char *section, int alignment) {
    buffer_printf(ir,
                  "@" REGISTRATION_PAYLOAD
                  " = internal constant [%zu x i8] zeroinitializer, section \"%s\", align %d\n",
                  size, section, alignment);
}

/* Registration comes before the program's own constructors, which may launch kernels. Unregistering
 * through atexit puts it before the destructors of whatever the runtime has loaded by then. */
static void define_constructor(struct buffer *ir, const char *registers, const char *unregisters) {
    buffer_printf(ir,
                  "@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] "
                  "[{ i32, ptr, ptr } { i32 101, ptr @register_images, ptr null }]\n"
                  "declare i32 @atexit(ptr)\n"
                  "define internal void @register_images() section \".text.startup\" {\n"
                  "%s"
                  "  call i32 @atexit(ptr @unregister_images)\n"
                  "  ret void\n"
                  "}\n"
                  "define internal void @unregister_images() section \".text.startup\" {\n"
                  "%s"
                  "  ret void\n"
                  "}\n",
                  registers, unregisters);
}

struct registration registration_for_openmp(struct arena *arena, struct registration_style style,
                                            size_t payload_size,
                                            const struct contained_image *images, size_t count) {
    struct registration registration = {.payload_section = style.is_relocatable
                                                               ? ".llvm.offloading.relocatable"
                                                               : ".llvm.offloading"};
    struct buffer ir = {.arena = arena};
    const char *section = declare_entries(&ir, style, "omp");
    const char *bounds = text_format(arena, "ptr @__start_%s, ptr @__stop_%s", section, section);
    struct words descriptions = {0};
    declare_payload(&ir, payload_size, registration.payload_section, 8);
    for (size_t i = 0; i < count; i++) {
        WORDS_ADD(arena, descriptions,
                  text_format(arena,
                              "%%image { ptr getelementptr (i8, ptr @" REGISTRATION_PAYLOAD
                              ", i64 %zu), ptr getelementptr (i8, ptr @" REGISTRATION_PAYLOAD
                              ", i64 %zu), %s }",
                              images[i].offset, images[i].offset + images[i].size, bounds));
    }
    buffer_printf(
        &ir,
        "%%image = type { ptr, ptr, ptr, ptr }\n"
        "declare void @__tgt_register_lib(ptr)\n"
        "declare void @__tgt_unregister_lib(ptr)\n"
        "@images = internal constant [%zu x %%image] [%s]\n"
        "@descriptor = internal constant { i32, ptr, ptr, ptr } { i32 %zu, ptr @images, %s }\n",
        count, words_join(arena, descriptions, ", "), count, bounds);
    define_constructor(&ir, "  call void @__tgt_register_lib(ptr @descriptor)\n",
                       "  call void @__tgt_unregister_lib(ptr @descriptor)\n");
    registration.ir = buffer_text(&ir);
    return registration;
}

static const struct runtime {
    enum language language;
    const char *name;
    uint32_t magic;
    const char *payload_section;
    const char *wrapper_section;
    int alignment; /* ROCm maps code objects in place, so they start on pages */
    bool registers_textures;
    bool ends_registration;
} runtimes[] = {
    {LANGUAGE_CUDA, "cuda", 0x466243b1, ".nv_fatbin", ".nvFatBinSegment", 16, false, true},
    {LANGUAGE_HIP, "hip", 0x48495046, ".hip_fatbin", ".hipFatBinSegment", 4096, true, false},
};

static void load_field(struct buffer *ir, const char *name, const char *type, int field) {
    buffer_printf(ir,
                  "  %%%s.at = getelementptr %%entry, ptr %%this, i32 0, i32 %d\n"
                  "  %%%s = load %s, ptr %%%s.at, align 1\n",
                  name, field, name, type, name);
}

static void load_entry(struct buffer *ir, const struct llvm_version *version,
                       const struct runtime *runtime) {
    const struct entry_layout *layout = layout_of(version);
    load_field(ir, "address", "ptr", layout->address);
    load_field(ir, "name", "ptr", layout->name);
    load_field(ir, "size", "i64", layout->size);
    load_field(ir, "flags", "i32", layout->flags);
    load_field(ir, "wide_data", layout->data_type, layout->data);
    if (version->unified_entries) {
        load_field(ir, "auxiliary", "ptr", UNIFIED_AUXILIARY_FIELD);
        load_field(ir, "language", "i16", UNIFIED_KIND_FIELD);
        buffer_printf(
            ir,
            "  %%data = trunc i64 %%wide_data to i32\n  %%is_ours = icmp eq i16 %%language, %d\n",
            runtime->language == LANGUAGE_HIP ? version->hip_container_kind : CONTAINER_KIND_CUDA);
    } else {
        buffer_printf(ir, "  %%data = add i32 %%wide_data, 0\n  %%is_ours = icmp eq i32 0, 0\n");
    }
    static const char *const flag_names[] = {"extern", "constant", "normalised"};
    for (size_t i = 0; i < COUNT_OF(flag_names); i++)
        buffer_printf(ir,
                      "  %%%s.shifted = lshr i32 %%flags, %zu\n  %%%s = and i32 %%%s.shifted, 1\n",
                      flag_names[i], i + 3, flag_names[i], flag_names[i]);
}

/* Declares one of the runtime's functions, and writes a block that calls it. */
static void call_block(struct buffer *ir, struct buffer *declarations,
                       const struct runtime *runtime, const char *result, const char *function,
                       const char *arguments) {
    struct words types = text_split(ir->arena, arguments, ",");
    VEC_EACH (type, types)
        *type = text_split(ir->arena, *type, " ").items[0];
    buffer_printf(declarations, "declare %s @__%sRegister%s(ptr, %s)\n", result, runtime->name,
                  function, words_join(ir->arena, types, ", "));
    buffer_printf(ir, "%s:\n  call %s @__%sRegister%s(ptr %%handle, %s)\n  br label %%advance\n",
                  function, result, runtime->name, function, arguments);
}

static void define_entry_loop(struct buffer *ir, const struct llvm_version *version,
                              const struct runtime *runtime, const char *section) {
    buffer_printf(
        ir,
        "define internal void @register_entries(ptr %%handle) section \".text.startup\" {\n"
        "begin:\n"
        "  br label %%check\n"
        "check:\n"
        "  %%this = phi ptr [ @__start_%s, %%begin ], [ %%next, %%advance ]\n"
        "  %%is_done = icmp uge ptr %%this, @__stop_%s\n"
        "  br i1 %%is_done, label %%done, label %%read\n"
        "read:\n",
        section, section);
    load_entry(ir, version, runtime);
    buffer_printf(ir,
                  "  br i1 %%is_ours, label %%sort, label %%advance\n"
                  "sort:\n"
                  "  %%is_kernel = icmp eq i64 %%size, 0\n"
                  "  br i1 %%is_kernel, label %%Function, label %%variable\n"
                  "variable:\n"
                  "  %%type = and i32 %%flags, 7\n"
                  "  switch i32 %%type, label %%advance [ i32 0, label %%Var %s %s ]\n",
                  version->unified_entries ? "i32 1, label %ManagedVar" : "",
                  runtime->registers_textures ? "i32 2, label %Surface i32 3, label %Texture" : "");

    struct buffer declarations = {.arena = ir->arena};
    call_block(ir, &declarations, runtime, "i32", "Function",
               "ptr %address, ptr %name, ptr %name, i32 -1, ptr null, ptr null, ptr null, ptr "
               "null, ptr null");
    call_block(ir, &declarations, runtime, "void", "Var",
               "ptr %address, ptr %name, ptr %name, i32 %extern, i64 %size, i32 %constant, i32 0");
    if (version->unified_entries)
        call_block(ir, &declarations, runtime, "void", "ManagedVar",
                   "ptr %auxiliary, ptr %address, ptr %name, i64 %size, i32 %data");
    if (runtime->registers_textures) {
        call_block(ir, &declarations, runtime, "void", "Surface",
                   "ptr %address, ptr %name, ptr %name, i32 %data, i32 %extern");
        call_block(ir, &declarations, runtime, "void", "Texture",
                   "ptr %address, ptr %name, ptr %name, i32 %data, i32 %normalised, i32 %extern");
    }
    buffer_printf(ir,
                  "advance:\n"
                  "  %%next = getelementptr %%entry, ptr %%this, i64 1\n"
                  "  br label %%check\n"
                  "done:\n"
                  "  ret void\n"
                  "}\n"
                  "%s",
                  buffer_text(&declarations));
}

struct registration registration_for_fat_binary(struct arena *arena,
                                                struct registration_style style,
                                                size_t payload_size, enum language language) {
    const struct runtime *runtime = &runtimes[language == runtimes[0].language ? 0 : 1];
    const char *name = runtime->name;
    struct registration registration = {.payload_section = runtime->payload_section};
    struct buffer ir = {.arena = arena};
    const char *section = declare_entries(&ir, style, name);
    declare_payload(&ir, payload_size, runtime->payload_section, runtime->alignment);
    buffer_printf(&ir,
                  "@wrapper = internal constant { i32, i32, ptr, ptr } { i32 %u, i32 1, ptr "
                  "@" REGISTRATION_PAYLOAD ", ptr null }, section \"%s\", align 8\n"
                  "@saved_handle = internal global ptr null\n"
                  "declare ptr @__%sRegisterFatBinary(ptr)\n"
                  "declare void @__%sRegisterFatBinaryEnd(ptr)\n"
                  "declare void @__%sUnregisterFatBinary(ptr)\n",
                  runtime->magic, runtime->wrapper_section, name, name, name);
    define_entry_loop(&ir, style.version, runtime, section);
    define_constructor(
        &ir,
        text_format(
            arena,
            "  %%handle = call ptr @__%sRegisterFatBinary(ptr @wrapper)\n"
            "  store ptr %%handle, ptr @saved_handle\n"
            "  call void @register_entries(ptr %%handle)\n%s",
            name,
            runtime->ends_registration
                ? text_format(arena, "  call void @__%sRegisterFatBinaryEnd(ptr %%handle)\n", name)
                : ""),
        text_format(arena,
                    "  %%handle = load ptr, ptr @saved_handle\n"
                    "  call void @__%sUnregisterFatBinary(ptr %%handle)\n",
                    name));
    registration.ir = buffer_text(&ir);
    return registration;
}
