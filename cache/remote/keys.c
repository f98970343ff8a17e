#include "cache/remote/keys.h"

#include "lib/base/file.h"
#include "lib/config/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static struct key public_key_of(const struct key *secret) {
    struct key key;
    EVP_PKEY *pair = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, secret->bytes, KEY_SIZE);
    if (!pair || !EVP_PKEY_get_raw_public_key(pair, key.bytes, &(size_t){KEY_SIZE}))
        abort();
    EVP_PKEY_free(pair);
    return key;
}

static bool parse_key(struct words fields, const char *type, struct key *ret_key) {
    size_t size = 0;
    return fields.count >= 2 && strcasecmp(fields.items[0], type) == 0 &&
           OPENSSL_hexstr2buf_ex(ret_key->bytes, KEY_SIZE, &size, fields.items[1], 0) &&
           size == KEY_SIZE;
}

/* Adds the file's keys to the trusted ones, as they are. */
static int read_keys(const char *path, const char *type, const char *expected,
                     struct keyring *keyring, struct diag *diag) {
    struct words lines = {0};
    size_t before = keyring->trusted.count;
    int r = lines_read(path, &lines, diag);
    for (size_t i = 0; r == 0 && i < lines.count; i++) {
        struct words fields = text_split(diag->arena, lines.items[i], " \t");
        struct key key;
        if (!fields.count || fields.items[0][0] == '#')
            continue;
        if (!parse_key(fields, type, &key))
            return diag_error(diag, -EINVAL, "%s:%zu: expected %s from 'offload-linkd keygen PATH'",
                              path, i + 1, expected);
        VEC_PUSH(diag->arena, keyring->trusted, key);
    }
    return r == 0 && keyring->trusted.count == before
               ? diag_error(diag, -EINVAL, "%s has no key", path)
               : r;
}

static int read_secret(const char *path, struct keyring *keyring, struct diag *diag) {
    struct stat status;
    int r = read_keys(path, SECRET_KEY_TYPE, "a secret key, as in PATH", keyring, diag);
    if (r < 0)
        return r;
    if (keyring->trusted.count != 1)
        return diag_error(diag, -EINVAL, "%s has more than one key", path);
    if (stat(path, &status) == 0 && status.st_mode & S_IRWXO)
        return diag_error(diag, -EPERM, "%s is open to every user; chmod it to 600", path);
    keyring->can_sign = true;
    keyring->secret = keyring->trusted.items[0];
    keyring->trusted.items[0] = public_key_of(&keyring->secret);
    return 0;
}

int keyring_load(const struct settings *settings, struct keyring *ret_keyring, struct diag *diag) {
    struct keyring keyring = {0};
    int r = settings->signing_key ? read_secret(settings->signing_key, &keyring, diag) : 0;
    if (r == 0 && settings->trusted_keys)
        r = read_keys(settings->trusted_keys, PUBLIC_KEY_TYPE, "a public key, as in PATH.pub",
                      &keyring, diag);
    if (r == 0)
        *ret_keyring = keyring;
    return r;
}

static int write_key(const char *path, mode_t mode, const char *type, struct key key,
                     struct diag *diag) {
    const char *hex = text_in_hex(diag->arena, (struct bytes){key.bytes, KEY_SIZE});
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return diag_error(diag, -EIO, "cannot create %s: %s", path, strerror(errno));
    int r = file_write_fd(fd, bytes_of(text_format(diag->arena, "%s %s\n", type, hex)));
    if (r == 0 && (fchmod(fd, mode) < 0 || fsync(fd) < 0))
        r = -errno;
    if (r < 0)
        unlink(path);
    return r < 0 ? diag_error(diag, r, "cannot write %s: %s", path, strerror(-r)) : 0;
}

int keys_generate(const char *path, struct diag *diag) {
    struct key secret;
    if (RAND_priv_bytes(secret.bytes, KEY_SIZE) != 1)
        return diag_error(diag, -EIO, "cannot get random bytes");
    int r = write_key(path, 0600, SECRET_KEY_TYPE, secret, diag);
    if (r < 0)
        return r;
    r = write_key(text_format(diag->arena, "%s.pub", path), 0644, PUBLIC_KEY_TYPE,
                  public_key_of(&secret), diag);
    if (r < 0)
        unlink(path);
    return r;
}
