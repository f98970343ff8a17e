#include "lib/images/msgpack.h"
#include "lib/inputs/archive.h"
#include "lib/inputs/grouping.h"
#include "lib/inputs/script.h"
#include "lib/job/request.h"
#include "tests/unit/support.h"

static struct bytes sample_container(void) {
    struct container container = {CONTAINER_IMAGE_BITCODE, CONTAINER_KIND_CUDA,
                                  "nvptx64-nvidia-cuda", "sm_80", .image = bytes_of("image")};
    return bytes_join(arena, container_write(arena, &container));
}

TEST(containers_are_read_one_after_another) {
    struct buffer two = {.arena = arena};
    buffer_append(&two, sample_container());
    buffer_append(&two, sample_container());
    struct found_inputs images = {0};
    assert_int_equal(
        scan_add_containers(&images, (struct found_input){"a.o"}, buffer_bytes(&two), &diag), 0);
    assert_int_equal(images.count, 2);
    VEC_EACH (image, images) {
        assert_string_equal(image->container.arch, "sm_80");
        assert_true(bytes_equal(image->container.image, bytes_of("image")));
    }
}

TEST(damaged_container_never_points_outside_itself) {
    struct bytes whole = sample_container();
    for (size_t at = 0; at < whole.size; at++) {
        struct container container;
        struct bytes cut = {whole.data, at};
        assert_non_null(container_read(&cut, &container));
        struct bytes damaged = bytes_copy(arena, whole), rest = damaged;
        ((uint8_t *)damaged.data)[at] ^= 0x80;
        if (!container_read(&rest, &container))
            assert_in_range(container.image.data + container.image.size - damaged.data, 0,
                            damaged.size);
    }
}

static void add_member(struct buffer *archive, const char *name, const char *contents) {
    buffer_printf(archive, "%-48s%-10zu`\n%s%s", name, strlen(contents), contents,
                  strlen(contents) % 2 ? "\n" : "");
}

TEST(archive_names_come_in_three_forms) {
    struct buffer archive = {.arena = arena};
    buffer_printf(&archive, "!<arch>\n");
    add_member(&archive, "/", "index");
    add_member(&archive, "//", "a_rather_long_name.o/\n");
    add_member(&archive, "short.o/", "1");
    add_member(&archive, "/0", "22");
    add_member(&archive, "#1/5", "bsd.o333");
    struct archive_members members = {0};
    assert_null(archive_read(arena, buffer_bytes(&archive), &members));
    struct words found = {0};
    VEC_EACH (member, members)
        WORDS_ADD(arena, found, member->name, bytes_to_text(arena, member->contents));
    assert_words(found, "short.o|1|a_rather_long_name.o|22|bsd.o|333");

    archive.size -= 2;
    assert_non_null(archive_read(arena, buffer_bytes(&archive), &members));
}

TEST(script_names_its_inputs) {
    struct script script =
        script_read(arena, bytes_of("/* GROUP(no.o) */\r\nOUTPUT_FORMAT(elf64-x86-64)\r\n"
                                    "GROUP ( a.o, \"b c.o\" AS_NEEDED ( -lz ) ) "
                                    "SEARCH_DIR(\"dir\"); INPUT(d.a) INCLUDE more.ld"));
    assert_words(script.inputs, "a.o|b c.o|-lz|d.a|more.ld");
    assert_words(script.library_paths, "dir");
}

/* Each word is an input's architecture; one that starts with '?' is an archive member's. */
static const char *grouped(const char *line) {
    struct found_inputs images = {0};
    struct words archs = text_split(arena, line, " "), groups = {0};
    VEC_EACH (arch, archs)
        VEC_PUSH(arena, images,
                 (struct found_input){
                     *arch, {.triple = "amdgcn", .arch = *arch + (**arch == '?')}, **arch == '?'});
    struct image_groups result = group_inputs(arena, images, (struct words){0});
    VEC_EACH (group, result)
        WORDS_ADD(arena, groups, text_format(arena, "%s=%zu", group->arch, group->members.count));
    return words_join(arena, groups, " ");
}

TEST(images_do_not_depend_on_input_order) {
    assert_string_equal(grouped("gfx90a gfx90a:xnack+"), "gfx90a:xnack+=2 gfx90a=2");
    assert_string_equal(grouped("gfx90a:xnack+ gfx90a"), "gfx90a:xnack+=2 gfx90a=2");
    assert_string_equal(grouped("generic gfx908 ?gfx908 ?gfx90a"), "gfx908=3");
    assert_string_equal(grouped("gfx90a:xnack- gfx90a:xnack+ gfx90a"),
                        "gfx90a:xnack-=2 gfx90a:xnack+=2 gfx90a=2");
    assert_string_equal(grouped("gfx9-generic gfx900"), "gfx900=1 gfx9-generic=1");
}

TEST(msgpack_counts_survive_at_each_change_of_form) {
    static const uint32_t counts[] = {0, 15, 16, 31, 32, 255, 256, 65535, 65536};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        struct buffer out = {.arena = arena};
        msgpack_write_header(&out, MSGPACK_ARRAY, counts[i]);
        msgpack_write_string(&out, memset(arena_alloc(arena, counts[i] + 1, 1), 'x', counts[i]));
        struct bytes rest = buffer_bytes(&out);
        struct msgpack_item array = {0}, string = {0};
        assert_true(msgpack_read(&rest, &array) && msgpack_read(&rest, &string));
        assert_int_equal(array.count, counts[i]);
        assert_int_equal(string.text.size, counts[i]);
        assert_int_equal(rest.size, 0);
    }
}

TEST(undefined_symbols_are_recognised_in_each_linkers_words) {
    struct imports imports = {0};
    struct words names = WORDS("a", "b", "c", "d", "e", "undefined");
    VEC_EACH (name, names)
        VEC_PUSH(arena, imports, (struct import){*name, *name});
    imports_explain(
        imports,
        "ld.lld: error: undefined hidden symbol: a\n>>> referenced by e\n"
        "x.o:(.text+0x1): undefined reference to `b'\nx.o: error: undefined reference to 'c'\n"
        "nvlink error   : Undefined reference to 'd' in 'e'\n",
        &diag);
    assert_words(diag.messages, "a|b|c|d");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(containers_are_read_one_after_another),
        CASE(damaged_container_never_points_outside_itself),
        CASE(archive_names_come_in_three_forms),
        CASE(script_names_its_inputs),
        CASE(images_do_not_depend_on_input_order),
        CASE(msgpack_counts_survive_at_each_change_of_form),
        CASE(undefined_symbols_are_recognised_in_each_linkers_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
