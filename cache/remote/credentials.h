/* Who we are to the remote.
 *
 * The file REMOTE_CREDENTIALS has one line, USER:PASSWORD or Bearer TOKEN. For S3 it has
 * KEY_ID:SECRET, or a line NAME=value for each of AWS's variables; with no file, those are taken
 * from the environment. Nothing else is asked: no profile, and no metadata service. */
#pragma once

#include "lib/config/settings.h"

/* What it does not have is NULL. */
struct credentials {
    const char *user;     /* for S3, the key's ID */
    const char *password; /* and its secret */
    const char *token;
    const char *session_token;
};

/* Also checks that the client certificate can be read. No message quotes a secret. */
int credentials_load(const struct settings *settings, struct credentials *ret_credentials,
                     struct diag *diag);
