#include "lib/config/aws.h"

#include <stdlib.h>

bool aws_is_remote(const struct settings *settings) {
    return settings->remote && text_starts_with(settings->remote, "s3://");
}

bool aws_uses_environment(const struct settings *settings) {
    return aws_is_remote(settings) && !settings->remote_credentials;
}

const char *aws_variable_for(const char *key) {
    static const char *const rows[][2] = {{"S3_ENDPOINT", "AWS_ENDPOINT_URL_S3"},
                                          {"S3_ENDPOINT", "AWS_ENDPOINT_URL"},
                                          {"S3_REGION", "AWS_REGION"},
                                          {"S3_REGION", "AWS_DEFAULT_REGION"},
                                          {"REMOTE_CA", "AWS_CA_BUNDLE"}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *value = text_equal(key, rows[i][0]) ? getenv(rows[i][1]) : NULL;
        if (value && *value)
            return rows[i][1];
    }
    return NULL;
}

bool aws_is_credential(const char *assignment) {
    return text_starts_with_one_of(
        assignment, (const char *const[]){AWS_KEY_ID "=", AWS_SECRET "=", AWS_TOKEN "=", NULL});
}
