// Converts between LLVM's text, errors and diagnostics and ours.
#pragma once

#include "daemon/worker/llvm/bridge.h"

#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/Support/Error.h>

inline struct bytes bytesOf(llvm::StringRef text) {
    return {text.bytes_begin(), text.size()};
}

inline llvm::StringRef textOf(struct bytes bytes) {
    return {reinterpret_cast<const char *>(bytes.data), bytes.size};
}

// These return true unless there is an error.
bool report(llvm::Error error, struct results *results);
bool report(const llvm::DiagnosticInfo &diagnostic, struct results *results);

// Reads IR. Returns null, having set `fault`, if it is not valid.
std::unique_ptr<llvm::Module> parseText(llvm::StringRef text, llvm::LLVMContext &context,
                                        std::string &fault);
