/* The variables that AWS's own tools read. They count only for an s3:// remote. */
#pragma once

#include "lib/config/settings.h"

#define AWS_KEY_ID "AWS_ACCESS_KEY_ID"
#define AWS_SECRET "AWS_SECRET_ACCESS_KEY"
#define AWS_TOKEN "AWS_SESSION_TOKEN"

bool aws_is_remote(const struct settings *settings);

/* True if the three variables above are where these settings' credentials come from. */
bool aws_uses_environment(const struct settings *settings);

/* Returns the name of a variable that is set and stands for that setting, or NULL. */
const char *aws_variable_for(const char *key);

/* True for NAME=value if it is one of the three. */
bool aws_is_credential(const char *assignment);
