#include "cache/remote/envelope.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

struct header {
    uint8_t format[5];
    struct key signer;
    uint8_t signature[64];
};

struct statement {
    uint8_t format[5];
    struct digest key;
    struct digest content;
};

#define FORMAT {'O', 'L', 'K', 'R', 1}

struct bytes envelope_seal(struct arena *arena, const struct keyring *keyring,
                           const struct digest *key, struct bytes entry) {
    struct statement statement = {FORMAT, *key, digest_of(entry)};
    struct header header = {FORMAT, keyring->trusted.items[0]};
    EVP_PKEY *secret =
        EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, keyring->secret.bytes, KEY_SIZE);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    if (!secret || !context || EVP_DigestSignInit(context, NULL, NULL, NULL, secret) != 1 ||
        EVP_DigestSign(context, header.signature, &(size_t){sizeof header.signature},
                       (const uint8_t *)&statement, sizeof statement) != 1)
        abort();
    EVP_MD_CTX_free(context);
    EVP_PKEY_free(secret);

    struct buffer envelope = {.arena = arena};
    buffer_append(&envelope, BYTES_IN(header));
    buffer_append(&envelope, entry);
    return buffer_bytes(&envelope);
}

static bool is_signed(const struct header *header, const struct statement *statement) {
    EVP_PKEY *signer =
        EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, NULL, header->signer.bytes, KEY_SIZE);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool holds = signer && context &&
                 EVP_DigestVerifyInit(context, NULL, NULL, NULL, signer) == 1 &&
                 EVP_DigestVerify(context, header->signature, sizeof header->signature,
                                  (const uint8_t *)statement, sizeof *statement) == 1;
    EVP_MD_CTX_free(context);
    EVP_PKEY_free(signer);
    return holds;
}

bool envelope_open(const struct keyring *keyring, const struct digest *key, struct bytes envelope,
                   struct bytes *ret_entry) {
    struct header header;
    if (envelope.size < sizeof header)
        return false;
    memcpy(&header, envelope.data, sizeof header);
    struct bytes entry = {envelope.data + sizeof header, envelope.size - sizeof header};
    bool is_trusted = false;
    VEC_EACH (signer, keyring->trusted)
        is_trusted |= memcmp(signer->bytes, header.signer.bytes, KEY_SIZE) == 0;
    struct statement statement = {FORMAT, *key, digest_of(entry)};
    if (!is_trusted || memcmp(header.format, statement.format, sizeof header.format) != 0 ||
        !is_signed(&header, &statement))
        return false;
    *ret_entry = entry;
    return true;
}
