/* SHA-256, and the keys made from it. Safe in any thread. */
#pragma once

#include "lib/job/job.h"

struct digest digest_of(struct bytes bytes);
struct digest digest_of_pieces(struct bytes_list pieces);
struct blob digest_blob(struct bytes bytes);

/* Sets a blob's digest, without keeping a large one in memory. */
void digest_identify(struct blob *blob);

/* The SHA-256 of the 128-bit XXH3, which is twenty times as fast on many processors. It does not
 * resist a deliberate collision, so it is only for toolchains, which are trusted, and checksums. */
int digest_file_quickly(int fd, struct digest *ret_digest);

/* The same, a piece at a time. Ending frees the hasher. */
struct quick_hasher;
struct quick_hasher *quick_hasher_new(void);
void quick_hasher_add(struct quick_hasher *hasher, struct bytes bytes);
struct digest quick_hasher_end(struct quick_hasher *hasher);

bool digest_equal(const struct digest *a, const struct digest *b);
struct bytes digest_bytes(const struct digest *digest);
void codec_digest(struct codec *codec, struct digest *digest);
const char *digest_text(struct arena *arena, const struct digest *digest);

/* True if two runs of a job ended alike, with outputs of the same digests. */
bool digest_results_agree(const struct job_result *a, const struct job_result *b);

/* The programs that do a job, by their contents. */
struct fingerprint {
    struct digest llvm; /* our job source, and the worker's LLVM */
    struct digest tools[TOOL_COUNT];
};

/* Covers everything that the job's result can depend on, and nothing of this machine. */
struct digest digest_job_key(const struct fingerprint *fingerprint, const struct job *job);
