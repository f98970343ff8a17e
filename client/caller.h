/* Works out whose toolchain we are standing in for. */
#pragma once

#include "lib/args/command.h"
#include "lib/args/driver_words.h"
#include "lib/config/settings.h"
#include "lib/targets/version.h"

struct caller {
    const struct llvm_version *version; /* NULL for a toolchain that we do not support */
    const char *prefix;                 /* its installation, or NULL if we cannot tell */
    const char *library;                /* its libLLVM, or NULL */
};

/* Goes by LLVM_DIR, else by the clang that started us, else by traces on the command line. */
struct caller caller_identify(struct arena *arena, const struct command *command,
                              const struct settings *settings);

/* Returns the caller's own clang-linker-wrapper, or NULL. */
const char *caller_stock_wrapper(struct arena *arena, const struct caller *caller);

/* Returns the tool of that name that the user chose with -B or COMPILER_PATH, or NULL. */
const char *caller_chosen_tool(struct arena *arena, struct driver_line driver, const char *name);

/* Returns the one that clang would have run in our place, or NULL. */
const char *caller_stock_tool(struct arena *arena, const struct settings *settings,
                              const char *name);

/* Where the stock wrapper's inner clang looks for device libraries. */
struct words caller_library_paths(struct arena *arena, const struct caller *caller,
                                  const char *triple);
