// ld.lld as a library, which saves loading libLLVM again for every image.
#include "daemon/worker/llvm/bridge.h"

#include <lld/Common/Driver.h>

LLD_HAS_DRIVER(elf)

bool bridge_run_lld(const char *const *arguments, size_t count, const bridge_sink *sink) {
    std::string text;
    llvm::raw_string_ostream stream(text);
    bool succeeded = lld::elf::link(llvm::ArrayRef(arguments, count), stream, stream,
                                    /*exitEarly=*/false, /*disableOutput=*/false);
    if (!text.empty())
        sink->message(sink->context, nullptr, text.c_str());
    return succeeded;
}
