/* Ed25519 keys and their files. A file has a key on each line: its type, the key in hexadecimal,
 * and any comment. Blank lines and those that start with # are passed over. */
#pragma once

#include "lib/config/settings.h"

#define SECRET_KEY_TYPE "offload-linkd-secret-1"
#define PUBLIC_KEY_TYPE "offload-linkd-public-1"

enum { KEY_SIZE = 32 };

struct key {
    uint8_t bytes[KEY_SIZE];
};

struct keyring {
    bool can_sign;
    struct key secret;
    VEC(struct key) trusted; /* if it can sign, its own is the first */
};

/* Reads SIGNING_KEY and TRUSTED_KEYS. No message quotes either file. */
int keyring_load(const struct settings *settings, struct keyring *ret_keyring, struct diag *diag);

/* Writes PATH and PATH.pub, neither of which may exist. */
int keys_generate(const char *path, struct diag *diag);
