/* The input is an object, a bundle or an archive, as HIP's old driver gives them to the bundler. */
#include "client/bundler/unbundle.h"

#include "lib/inputs/format.h"
#include "tests/fuzz/fuzz.h"

#define DEVICE "hip-amdgcn-amd-amdhsa--gfx90a:xnack+"

static struct bytes joined(struct arena *arena, struct bytes_list pieces) {
    struct buffer all = {.arena = arena};
    VEC_EACH (piece, pieces)
        buffer_append(&all, *piece);
    return buffer_bytes(&all);
}

static void check_object(struct arena *arena, const struct llvm_version *version,
                         struct bytes input) {
    struct unbundling unbundling = {version, WORDS("host-x86_64-pc-linux-gnu", DEVICE), true};
    struct bytes_list outputs[2] = {0};
    if (!unbundle_object(arena, &unbundling, input, outputs))
        return;
    VEC_EACH (piece, outputs[1])
        REQUIRE(!piece->size || fuzz_is_inside(*piece, input));
    /* Strings that overlapped may be copied apart, but nothing grows faster than the file. */
    REQUIRE(joined(arena, outputs[0]).size <= 3 * input.size);
}

static void check_archive(struct arena *arena, const struct llvm_version *version,
                          struct bytes input) {
    struct unbundling unbundling = {version, WORDS(DEVICE), true, true};
    struct archive_members members, taken;
    struct bytes_list output = {0};
    if (archive_read(arena, input, &members) ||
        !unbundle_archive(arena, &unbundling, members, &output))
        return;
    REQUIRE(!archive_read(arena, joined(arena, output), &taken));
    REQUIRE(taken.count <= members.count);
}

void fuzz_one(struct bytes input, struct diag *diag) {
    for (size_t i = 0; i < llvm_version_count; i++)
        (format_of(input) == FORMAT_ARCHIVE ? check_archive
                                            : check_object)(diag->arena, &llvm_versions[i], input);
}
