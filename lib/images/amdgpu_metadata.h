/* Each AMDGPU object describes its kernels in a note, as a MessagePack map (AMDGPUUsage, "Code
 * Object V3 and Above Note Records"). A linker would just append the notes, and ROCm's loader has
 * missed kernels in images with several. So we take them all out, and put one back. */
#pragma once

#include "lib/base/text.h"
#include "lib/images/elf_edit.h"

#define AMDGPU_KERNELS "amdhsa.kernels"

struct metadata_entry {
    const char *key;
    bool is_list;           /* kernels or printf formats, which are concatenated */
    struct buffer contents; /* a list's elements; otherwise the first object's value */
    uint32_t count;
};

/* Set the arena of `listed` first. */
struct amdgpu_metadata {
    VEC(struct metadata_entry) entries;
    struct map keys; /* to indices in `entries` */
    struct map listed;
    struct elf_edit *carrier; /* the object that will get the merged note */
    size_t carrier_section;
};

/* These add an object's notes to `metadata`. The second restores their placeholders, and takes them
 * out of the object. They return false if one is damaged. */
bool amdgpu_metadata_read(struct amdgpu_metadata *metadata, const struct elf_edit *object);
bool amdgpu_metadata_take(struct amdgpu_metadata *metadata, struct elf_edit *object,
                          struct words originals);

/* Returns the entry of that name, which is empty if no note has it. */
struct metadata_entry *amdgpu_metadata_entry(struct amdgpu_metadata *metadata, const char *name);

/* Returns the carrier with the merged note, in pieces. */
struct bytes_list amdgpu_metadata_put_back(struct amdgpu_metadata *metadata);
