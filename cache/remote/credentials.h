/* The file REMOTE_CREDENTIALS: one line, USER:PASSWORD or Bearer TOKEN. */
#pragma once

#include "lib/config/settings.h"

/* What it does not have is NULL. */
struct credentials {
    const char *user;
    const char *password;
    const char *token;
};

/* No message quotes the file. */
int credentials_load(const struct settings *settings, struct credentials *ret_credentials,
                     struct diag *diag);
