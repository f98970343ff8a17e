/* What differs between the supported LLVM versions, as rows of one table. */
#pragma once

#include "lib/base/text.h"

struct llvm_version {
    uint32_t major;
    const char *library; /* the file name of libLLVM, in the installation's lib folder */

    /* Wrapper options that only this version's clang writes. Ends with NULL. */
    const char *const *telltale_options;

    uint16_t hip_container_kind;

    /* All languages share the section llvm_offload_entries, and each entry names its own. */
    bool unified_entries;

    /* The stock wrapper runs LTO itself, rather than leaving it to the device linker. */
    bool wrapper_runs_lto;

    /* --device-linker gives a word for clang, rather than for the linker. */
    bool device_linker_words_are_clangs;

    /* The ID of the empty host entry in a HIP bundle. */
    const char *hip_host_entry;

    /* Its bundler takes only IDs with all four parts of a triple, even if the last is empty. */
    bool bundle_ids_have_environment;

    /* Of a compressed bundle's header, whose sizes have 32 bits in 2 and 64 in 3. */
    uint16_t compressed_bundle_version;
};

extern const struct llvm_version llvm_versions[];
extern const size_t llvm_version_count;

/* Returns NULL for an unsupported version. */
const struct llvm_version *llvm_version_find(uint32_t major);
