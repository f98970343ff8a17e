/* The formats are those of clang's ClangOffloadBundler page. */

#include "runtime/bundle.h"

#include <zlib.h>
#include <zstd.h>

#include "base/stop.h"
#include "base/util.h"

#define BUNDLE_MAGIC "__CLANG_OFFLOAD_BUNDLE__"
#define COMPRESSED_MAGIC "CCOB"
enum { METHOD_ZLIB, METHOD_ZSTD };

static const char *decompress(const char *bundle) {
    uint64_t version = number_at(bundle + 4, 2), method = number_at(bundle + 6, 2);
    if (version != 2 && version != 3)
        cannot_emulate("the program has a compressed bundle of the unknown version %lu", version);
    size_t width = version == 2 ? 4 : 8, header_size = 8 + 2 * width + 8;
    size_t packed_size = number_at(bundle + 8, width) - header_size;
    size_t size = number_at(bundle + 8 + width, width);

    void *plain = allocate(size, 1);
    const void *packed = bundle + header_size;
    if (method == METHOD_ZSTD ? ZSTD_decompress(plain, size, packed, packed_size) != size
                              : uncompress(plain, &size, packed, packed_size) != Z_OK)
        gpu_fault("the program's compressed bundle is damaged");
    return plain;
}

struct image *bundle_load(const char *bundle) {
    if (after(bundle, COMPRESSED_MAGIC))
        bundle = decompress(bundle);
    const char *next = after(bundle, BUNDLE_MAGIC);
    if (!next)
        gpu_fault("what the program registers is not an offload bundle");

    uint64_t count = number_at(next, 8);
    next += 8;
    for (uint64_t i = 0; i < count; i++) {
        const char *bytes = bundle + number_at(next, 8);
        size_t size = number_at(next + 8, 8), name_size = number_at(next + 16, 8);
        if (image_gpu(bytes, size))
            return image_load(bytes, size);
        next += 24 + name_size;
    }
    cannot_emulate("the program has no image for the emulated GPUs");
}
