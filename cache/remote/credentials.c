#include "cache/remote/credentials.h"

#include "lib/config/aws.h"
#include "lib/config/lines.h"
#include "lib/config/values.h"

#include <ctype.h>
#include <curl/curl.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* Older ones leave the headers that S3 needs out of the signature. */
enum { FIRST_CURL_FOR_S3 = 0x075800 };

static bool parse(struct arena *arena, const char *line, struct credentials *credentials) {
    struct words fields = text_split(arena, line, " \t");
    if (fields.count == 2 && strcasecmp(fields.items[0], "Bearer") == 0) {
        credentials->token = fields.items[1];
        /* It goes into a header as it is. */
        return text_equal(credentials->token, text_for_line(arena, credentials->token));
    }
    line += strspn(line, " \t");
    const char *colon = strchr(line, ':'), *end = line + strlen(line);
    if (!colon)
        return false;
    while (strchr(" \t", end[-1]))
        end--;
    credentials->user = text_copy(arena, line, (size_t)(colon - line));
    credentials->password = text_copy(arena, colon + 1, (size_t)(end - colon - 1));
    return true;
}

/* Returns NULL for a name that is not one of the three. */
static const char **aws_field(struct credentials *credentials, const char *name) {
    return strcasecmp(name, AWS_KEY_ID) == 0   ? &credentials->user
           : strcasecmp(name, AWS_SECRET) == 0 ? &credentials->password
           : strcasecmp(name, AWS_TOKEN) == 0  ? &credentials->session_token
                                               : NULL;
}

/* It takes what `aws configure` writes for one profile, and what it exports for a shell. */
static bool parse_aws(struct arena *arena, struct words lines, struct credentials *credentials) {
    if (lines.count == 1 && parse(arena, lines.items[0], credentials))
        return !credentials->token;
    VEC_EACH (each, lines) {
        const char *line = value_skip_spaces(*each), *equals = strchr(line, '=');
        if (*line == '[' && each == lines.items)
            continue;
        if (!equals)
            return false;
        line = text_starts_with(line, "export ") ? text_after(line, "export ") : line;
        const char **field = aws_field(
            credentials, value_trim(arena, text_copy(arena, line, (size_t)(equals - line))));
        if (field && *field)
            return false;
        if (field)
            *field = value_trim(arena, equals + 1);
    }
    return credentials->user;
}

static int read_file(const struct settings *settings, struct credentials *credentials,
                     struct diag *diag) {
    const char *path = settings->remote_credentials;
    struct words lines = {0}, filled = {0};
    int r = lines_read(path, &lines, diag);
    if (r < 0)
        return r;
    VEC_EACH (line, lines)
        if (!strchr("#", (*line)[strspn(*line, " \t")]))
            VEC_PUSH(diag->arena, filled, *line);
    if (aws_is_remote(settings))
        return parse_aws(diag->arena, filled, credentials)
                   ? 0
                   : diag_error(diag, -EINVAL,
                                "%s: expected one line, KEY_ID:SECRET, or one NAME=value each "
                                "for " AWS_KEY_ID ", " AWS_SECRET " and any " AWS_TOKEN,
                                path);
    if (filled.count != 1 || !parse(diag->arena, filled.items[0], credentials))
        return diag_error(diag, -EINVAL, "%s: expected one line, USER:PASSWORD or Bearer TOKEN",
                          path);
    return 0;
}

/* A CI system's secret often comes with a line end. */
static void read_environment(struct arena *arena, struct credentials *credentials) {
    struct words names = WORDS(AWS_KEY_ID, AWS_SECRET, AWS_TOKEN);
    VEC_EACH (name, names) {
        const char *value = getenv(*name);
        *aws_field(credentials, *name) = value ? value_trim(arena, value) : NULL;
    }
}

static bool fits_a_header(const char *text) {
    while (text && isgraph((unsigned char)*text))
        text++;
    return !text || !*text;
}

static int check_aws(struct credentials *who, const char *origin, struct diag *diag) {
    const char **fields[] = {&who->user, &who->password, &who->session_token};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        *fields[i] = *fields[i] && **fields[i] ? *fields[i] : NULL;
    if (!who->user != !who->password)
        return diag_error(diag, -EINVAL, "%s has only one of " AWS_KEY_ID " and " AWS_SECRET,
                          origin);
    if (!fits_a_header(who->user) || !fits_a_header(who->session_token))
        return diag_error(
            diag, -EINVAL,
            "%s has a space or a control character inside " AWS_KEY_ID " or " AWS_TOKEN, origin);
    const curl_version_info_data *curl = curl_version_info(CURLVERSION_NOW);
    if (who->user && curl->version_num < FIRST_CURL_FOR_S3)
        return diag_error(diag, -ENOTSUP, "signing for S3 needs libcurl 7.88, and this is %s",
                          curl->version);
    return 0;
}

static int check_client_certificate(const struct settings *settings, struct diag *diag) {
    if (settings->remote_client_key && !settings->remote_client_cert)
        return diag_error(diag, -EINVAL, "REMOTE_CLIENT_KEY needs REMOTE_CLIENT_CERT");
    struct words paths = WORDS(settings->remote_client_cert, settings->remote_client_key);
    VEC_EACH (path, paths)
        if (*path && access(*path, R_OK) < 0)
            return diag_error(diag, -EIO, "cannot read %s: %s", *path, strerror(errno));
    return 0;
}

int credentials_load(const struct settings *settings, struct credentials *ret_credentials,
                     struct diag *diag) {
    const char *path = settings->remote_credentials;
    struct credentials credentials = {0};
    int r = path ? read_file(settings, &credentials, diag) : 0;
    if (aws_uses_environment(settings))
        read_environment(diag->arena, &credentials);
    if (r == 0 && aws_is_remote(settings))
        r = check_aws(&credentials, path ? path : "the environment", diag);
    if (r == 0)
        r = check_client_certificate(settings, diag);
    if (r == 0)
        *ret_credentials = credentials;
    return r;
}
