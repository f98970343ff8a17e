#include "cache/remote/bazel.h"

#include "lib/base/codec.h"

/* Protocol Buffers' varints and length-delimited values are our numbers and bytes. */
enum { WIRE_VARINT = 0, WIRE_BYTES = 2, WIRE_MASK = 7, STDOUT_RAW = 5 << 3 | WIRE_BYTES };

struct bytes bazel_wrap(struct arena *arena, struct bytes contents) {
    struct codec codec = codec_writer(arena);
    codec_u64(&codec, &(uint64_t){STDOUT_RAW});
    codec_bytes(&codec, &contents);
    return codec_flatten(&codec);
}

struct bytes bazel_unwrap(struct bytes message) {
    struct codec codec = codec_reader(NULL, message);
    while (codec.unread.size && !codec.failed) {
        uint64_t tag = 0, number = 0;
        struct bytes value = {0};
        codec_u64(&codec, &tag);
        if ((tag & WIRE_MASK) == WIRE_VARINT)
            codec_u64(&codec, &number);
        else if ((tag & WIRE_MASK) == WIRE_BYTES)
            codec_bytes(&codec, &value);
        else
            break;
        if (tag == STDOUT_RAW)
            return value;
    }
    return (struct bytes){0};
}
