#include "cache/digest.h"

#include <errno.h>
#include <openssl/evp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum { KEY_FORMAT_VERSION = 1 };

static EVP_MD *sha256;

static void fetch_sha256(void) {
    sha256 = EVP_MD_fetch(NULL, "SHA256", NULL);
}

/* A digest that silently failed would make every key the same. */
static void require(bool succeeded) {
    if (!succeeded)
        abort();
}

static EVP_MD_CTX *begin(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fetch_sha256);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    require(context && EVP_DigestInit_ex(context, sha256, NULL));
    return context;
}

static struct digest end(EVP_MD_CTX *context) {
    struct digest digest;
    require(EVP_DigestFinal_ex(context, digest.bytes, NULL));
    EVP_MD_CTX_free(context);
    return digest;
}

struct digest digest_of_pieces(struct bytes_list pieces) {
    EVP_MD_CTX *context = begin();
    VEC_EACH (piece, pieces)
        require(EVP_DigestUpdate(context, piece->data, piece->size));
    return end(context);
}

struct digest digest_of(struct bytes bytes) {
    return digest_of_pieces((struct bytes_list){.items = &bytes, .count = 1});
}

static struct digest widened(XXH128_hash_t hash) {
    XXH128_canonical_t canonical;
    XXH128_canonicalFromHash(&canonical, hash);
    return digest_of((struct bytes){canonical.digest, sizeof canonical.digest});
}

struct quick_hasher *quick_hasher_new(void) {
    XXH3_state_t *state = XXH3_createState();
    require(state && XXH3_128bits_reset(state) == XXH_OK);
    return (struct quick_hasher *)state;
}

void quick_hasher_add(struct quick_hasher *hasher, struct bytes bytes) {
    require(XXH3_128bits_update((XXH3_state_t *)hasher, bytes.data, bytes.size) == XXH_OK);
}

struct digest quick_hasher_end(struct quick_hasher *hasher) {
    struct digest digest = widened(XXH3_128bits_digest((XXH3_state_t *)hasher));
    XXH3_freeState((XXH3_state_t *)hasher);
    return digest;
}

int digest_file_quickly(int fd, struct digest *ret_digest) {
    struct quick_hasher *hasher = quick_hasher_new();
    uint8_t chunk[64 << 10];
    ssize_t got;
    while ((got = read(fd, chunk, sizeof chunk)) > 0 || (got < 0 && errno == EINTR))
        quick_hasher_add(hasher, (struct bytes){chunk, got > 0 ? (size_t)got : 0});
    int r = got < 0 ? -errno : 0;
    *ret_digest = quick_hasher_end(hasher);
    return r;
}

void digest_identify(struct blob *blob) {
    EVP_MD_CTX *context = begin();
    struct blob_reader reader = {*blob};
    for (struct bytes chunk; blob_read(&reader, &chunk);)
        require(EVP_DigestUpdate(context, chunk.data, chunk.size));
    blob->digest = end(context);
}

struct blob digest_blob(struct bytes bytes) {
    return (struct blob){bytes, digest_of(bytes)};
}

bool digest_equal(const struct digest *a, const struct digest *b) {
    return memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

bool digest_results_agree(const struct job_result *a, const struct job_result *b) {
    bool agree = a->outcome == b->outcome && a->outputs.count == b->outputs.count;
    for (size_t i = 0; agree && i < a->outputs.count; i++)
        agree = digest_equal(&a->outputs.items[i].digest, &b->outputs.items[i].digest);
    return agree;
}

struct bytes digest_bytes(const struct digest *digest) {
    return (struct bytes){digest->bytes, sizeof digest->bytes};
}

void codec_digest(struct codec *codec, struct digest *digest) {
    struct bytes bytes = digest_bytes(digest);
    codec_bytes(codec, &bytes);
    codec->failed |= bytes.size != sizeof digest->bytes;
    if (codec->reading && !codec->failed)
        memcpy(digest->bytes, bytes.data, bytes.size);
}

const char *digest_text(struct arena *arena, const struct digest *digest) {
    return text_in_hex(arena, digest_bytes(digest));
}

struct digest digest_job_key(const struct fingerprint *fingerprint, const struct job *job) {
    AUTO_ARENA struct arena arena = {0};
    struct bytes_list fields = {0};
    const uint8_t header[] = {KEY_FORMAT_VERSION, (uint8_t)job->kind, (uint8_t)job->tools};
    VEC_PUSH(&arena, fields, (struct bytes){header, sizeof header});
    VEC_PUSH(&arena, fields, digest_bytes(&fingerprint->llvm));
    for (size_t i = 0; i < TOOL_COUNT; i++)
        if (job->tools & TOOL_BIT(i))
            VEC_PUSH(&arena, fields, digest_bytes(&fingerprint->tools[i]));
    VEC_PUSH(&arena, fields, job->parameters);
    VEC_EACH (input, job->inputs)
        VEC_PUSH(&arena, fields, digest_bytes(&input->digest));
    return digest_of_pieces(ENCODE_PIECES(&arena, codec_bytes_list, &fields));
}
