// ld.lld as a library, which saves loading libLLVM again for every image.
#include "daemon/worker/llvm/bridge.h"

#include <lld/Common/Driver.h>

LLD_HAS_DRIVER(elf)

bool bridge_run_lld(struct words arguments, struct results *results) {
    std::string text;
    llvm::raw_string_ostream stream(text);
    bool succeeded =
        lld::elf::link(llvm::ArrayRef(arguments.items, arguments.count), stream, stream,
                       /*exitEarly=*/false, /*disableOutput=*/false);
    if (!text.empty())
        results_add_message(results, nullptr, text.c_str());
    return succeeded;
}
