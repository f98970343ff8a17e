/* The input is a unit's object, which is edited as it is before an image is linked. */
#include "lib/images/rename.h"

#include "lib/images/amdgpu_metadata.h"
#include "lib/images/usage.h"
#include "lib/inputs/elf_file.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(struct bytes input, struct diag *diag) {
    struct arena *arena = diag->arena;
    struct words originals = WORDS("803_2c1a9f", "7", "0123456789abcdef");
    usage_of_cubin(arena, input);
    /* Twice, so that there are notes to merge. */
    struct elf_edit edits[2];
    struct amdgpu_metadata metadata = {.listed = {.arena = arena}};
    for (size_t i = 0; i < COUNT_OF(edits); i++)
        if (!elf_edit_open(arena, input, &edits[i]) ||
            !amdgpu_metadata_take(&metadata, &edits[i], originals) ||
            !rename_restore(&edits[i], originals))
            return;
    VEC_EACH (entry, metadata.entries)
        usage_of_amdgpu_kernels(arena, buffer_bytes(&entry->contents));
    amdgpu_metadata_put_back(&metadata);

    /* Each placeholder may grow to less than three times its size. */
    for (size_t i = 0; i < COUNT_OF(edits); i++)
        REQUIRE(edits[i].file.size >= input.size &&
                edits[i].file.size <= 4 * elf_name_allowance(input.size));
}
