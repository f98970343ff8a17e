#include "lib/base/file.h"
#include "proto/frame.h"
#include "proto/messages.h"
#include "tests/unit/support.h"

#include <errno.h>
#include <unistd.h>

static struct bytes sample_request(void) {
    struct image_request image = {.options.codegen = {"amdgcn-amd-amdhsa", "gfx90a:xnack+", 3, 2}};
    WORDS_ADD(arena, image.options.codegen.features, "+xnack");
    VEC_PUSH(arena, image.inputs,
             (struct device_input){"a\xff.o", {arena_alloc(arena, 20000, 1), 20000}, LANGUAGE_HIP});
    struct link_request request = {
        .toolchain.llvm_major = 22, .split = SPLIT_MAX, .max_jobs = UINT32_MAX};
    VEC_PUSH(arena, request.images, image);
    return ENCODE(arena, codec_link_request, &request);
}

TEST(request_survives_the_round_trip) {
    struct link_request request = {0};
    struct bytes encoded = sample_request();
    assert_int_equal(DECODE(arena, encoded, codec_link_request, &request), 0);
    assert_int_equal(request.max_jobs, UINT32_MAX);
    assert_int_equal(request.images.count, 1);
    VEC_EACH (image, request.images)
        VEC_EACH (input, image->inputs)
            assert_string_equal(input->name, "a\xff.o");
    assert_true(bytes_equal(ENCODE(arena, codec_link_request, &request), encoded));
}

TEST(every_truncation_and_any_leftover_is_refused) {
    struct bytes encoded = bytes_copy(arena, sample_request());
    for (size_t size = 0; size <= encoded.size + 1; size++) {
        AUTO_ARENA struct arena scratch = {0};
        struct link_request request = {0};
        assert_int_equal(
            DECODE(&scratch, ((struct bytes){encoded.data, size}), codec_link_request, &request),
            size == encoded.size ? 0 : -EBADMSG);
    }
}

TEST(false_count_claims_no_memory) {
    struct words words = {0};
    assert_int_equal(
        DECODE(arena, bytes_of("\xff\xff\xff\xff\xff\xff\xff\x7f"), codec_words, &words), -EBADMSG);
    assert_true(words.capacity < 10);
}

TEST(text_with_an_inner_nul_is_refused) {
    const char *text = NULL;
    assert_int_equal(
        DECODE(arena, ((struct bytes){(const uint8_t *)"\4a\0b", 5}), codec_text, &text), -EBADMSG);
}

TEST(frame_of_another_version_or_past_the_limit_is_refused) {
    uint8_t header[FRAME_HEADER_SIZE];
    struct frame frame;
    frame_write_header(header, FRAME_LINK, (struct bytes_list){0});
    assert_int_equal(frame_read_header(header, &frame), 0);
    store_le(header + 8, FRAME_MAX_PAYLOAD + 1, 8);
    assert_int_equal(frame_read_header(header, &frame), -EMSGSIZE);
    header[4]++;
    assert_int_equal(frame_read_header(header, &frame), -EPROTO);
}

TEST(repeated_messages_fold_but_remarks_do_not) {
    WORDS_ADD(arena, diag.messages, "warning: a", "remark: r", "warning: b", "warning: a",
              "remark: r");
    diag_fold(&diag);
    assert_words(diag.messages, "warning: a (2 times)|remark: r|warning: b|remark: r");
}

TEST(control_characters_do_not_reach_the_terminal) {
    assert_string_equal(text_for_terminal(arena, "a\x1b[2J\r\xc3\xa9\n"),
                        "a\\x1b[2J\\x0d\xc3\xa9\n");
}

static int file_holding(const char *text) {
    int fd = sealed_file_begin(strlen(text));
    assert_int_equal(file_write_fd(fd, bytes_of(text)), 0);
    return fd;
}

TEST(file_is_taken_only_if_sealed_and_without_holes) {
    assert_true(
        bytes_equal(sealed_file_finish(arena, file_holding("image"))->bytes, bytes_of("image")));
    assert_null(sealed_file_adopt(arena, file_holding("image")));
    int sparse = file_holding("image");
    assert_int_equal(ftruncate(sparse, 1 << 30), 0);
    assert_null(sealed_file_finish(arena, sparse));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(request_survives_the_round_trip),
        CASE(every_truncation_and_any_leftover_is_refused),
        CASE(false_count_claims_no_memory),
        CASE(text_with_an_inner_nul_is_refused),
        CASE(frame_of_another_version_or_past_the_limit_is_refused),
        CASE(file_is_taken_only_if_sealed_and_without_holes),
        CASE(repeated_messages_fold_but_remarks_do_not),
        CASE(control_characters_do_not_reach_the_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
