/* The outermost layer of a bitcode file (BitCodeFormat, "Blocks"), which needs no LLVM. */
#pragma once

#include "lib/base/bytes.h"

/* True if its blocks are complete up to a string table, which has the names of its symbols. */
bool bitcode_is_whole(struct bytes file);
