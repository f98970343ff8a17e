/* The input is a frame. Whatever its header says, its payload is read as every message. */
#include "proto/frame.h"

#include "proto/messages.h"
#include "tests/fuzz/fuzz.h"

/* A number may be padded, so only the second encoding has to equal the first. */
#define CHECK_MESSAGE(arena, payload, type, decoded)                                               \
    do {                                                                                           \
        struct type first = {0}, second = {0};                                                     \
        if (DECODE(arena, payload, codec_##type, &first) < 0)                                      \
            break;                                                                                 \
        (decoded)++;                                                                               \
        struct bytes encoded = ENCODE(arena, codec_##type, &first);                                \
        REQUIRE(encoded.size <= (payload).size);                                                   \
        REQUIRE(DECODE(arena, encoded, codec_##type, &second) == 0);                               \
        REQUIRE(bytes_equal(ENCODE(arena, codec_##type, &second), encoded));                       \
    } while (0)

static void check_header(const uint8_t *header) {
    struct frame frame;
    if (frame_read_header(header, &frame) < 0)
        return;
    uint8_t written[FRAME_HEADER_SIZE];
    frame_write_header(written, frame.type, (struct bytes_list){&frame.payload, 1, 1});
    struct frame again;
    REQUIRE(frame.payload.size <= FRAME_MAX_PAYLOAD && frame_read_header(written, &again) == 0);
    REQUIRE(again.type == frame.type && again.payload.size == frame.payload.size);
}

void fuzz_one(struct bytes input, struct diag *diag) {
    if (input.size < FRAME_HEADER_SIZE)
        return;
    check_header(input.data);
    struct bytes payload = {input.data + FRAME_HEADER_SIZE, input.size - FRAME_HEADER_SIZE};
    size_t decoded = 0;
    CHECK_MESSAGE(diag->arena, payload, link_request, decoded);
    CHECK_MESSAGE(diag->arena, payload, toolchain_link_request, decoded);
    CHECK_MESSAGE(diag->arena, payload, wrap_request, decoded);
    CHECK_MESSAGE(diag->arena, payload, extract_request, decoded);
    CHECK_MESSAGE(diag->arena, payload, link_report, decoded);
    CHECK_MESSAGE(diag->arena, payload, link_reply, decoded);
    CHECK_MESSAGE(diag->arena, payload, progress, decoded);
    CHECK_MESSAGE(diag->arena, payload, admin_request, decoded);
    CHECK_MESSAGE(diag->arena, payload, admin_reply, decoded);
    CHECK_MESSAGE(diag->arena, payload, job_request, decoded);
    CHECK_MESSAGE(diag->arena, payload, job_result, decoded);
    if (!decoded)
        fuzz_note_undecodable();
}
