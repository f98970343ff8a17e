/* What the fuzz targets share. libFuzzer drives them, or replay.c does. */
#pragma once

#include "lib/base/diag.h"

/* Each target defines this. The arena of `diag` is cleared after each input. */
void fuzz_one(struct bytes input, struct diag *diag);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Unlike assert, it is also checked in a release build. */
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* Most of a fuzzer's inputs do not decode. A replay fails on this, since such a seed is from before
 * a change of the encoding, and tests nothing. */
void fuzz_note_undecodable(void);

bool fuzz_is_inside(struct bytes part, struct bytes whole);

/* Copies `input` as text, with an underscore for each of the `banned` characters and for NUL. */
char *fuzz_text(struct arena *arena, struct bytes input, const char *banned);

/* Returns an empty folder, the same at each call, that is removed when the process exits. */
const char *fuzz_scratch_folder(void);
