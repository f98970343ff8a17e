/* The input is an archive. A thin one's members are not looked for. */
#include "lib/inputs/archive.h"

#include "tests/fuzz/fuzz.h"

void fuzz_one(struct bytes input, struct diag *diag) {
    struct archive_members members;
    if (archive_read(diag->arena, input, &members))
        return;
    const uint8_t *end = input.data;
    VEC_EACH (member, members) {
        REQUIRE(member->name && fuzz_is_inside(member->contents, input));
        REQUIRE(member->contents.data > end);
        REQUIRE(!member->is_external || !member->contents.size);
        end = member->contents.data + member->contents.size;
    }

    /* A cut that loses a member of the index must show, even between two members. */
    VEC_EACH (member, members)
        if (member->is_indexed && member == &members.items[members.count - 1])
            REQUIRE(archive_read(diag->arena, (struct bytes){input.data, member->header_at},
                                 &(struct archive_members){0}));
}
