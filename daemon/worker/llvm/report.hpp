// Hands LLVM's errors, diagnostics and modules to a sink.
#pragma once

#include "daemon/worker/llvm/bridge.h"

#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/Support/Error.h>

// Returns true if there was no error.
bool report(llvm::Error error, const bridge_sink *sink);

// Returns true unless the diagnostic is an error.
bool report(const llvm::DiagnosticInfo &diagnostic, const bridge_sink *sink);

void outputBitcode(const llvm::Module &module, const bridge_sink *sink);

// Reads IR. Returns null, having set `fault`, if it is not valid.
std::unique_ptr<llvm::Module> parseText(llvm::StringRef text, llvm::LLVMContext &context,
                                        std::string &fault);
