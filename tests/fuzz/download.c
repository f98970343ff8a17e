/* The input is what a remote cache answered, in either layout. Nobody here has signed it. */
#include "cache/remote/bazel.h"
#include "cache/remote/envelope.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

void fuzz_one(struct bytes input, struct diag *diag) {
    struct key signer;
    memset(signer.bytes, 'k', KEY_SIZE);
    const struct keyring keyring = {.trusted = {&signer, 1, 1}};
    const struct digest key = {{1}};
    struct bytes inner = bazel_unwrap(input), entry;
    REQUIRE(!inner.size || fuzz_is_inside(inner, input));
    REQUIRE(!envelope_open(&keyring, &key, input, &entry));
    REQUIRE(!envelope_open(&keyring, &key, inner, &entry));
    REQUIRE(bytes_equal(bazel_unwrap(bazel_wrap(diag->arena, input)), input));
}
