/* What S3 adds to plain HTTP: where a bucket is, signed requests, and errors in XML. */
#pragma once

#include "cache/remote/credentials.h"

#include <curl/curl.h>

/* The URL that s3://BUCKET/PREFIX stands for, with no slash at its end. */
const char *s3_base_url(struct arena *arena, const struct settings *settings);

/* Has libcurl sign the request, if there are credentials. Returns its headers, which the caller
 * frees once the request has ended. */
struct curl_slist *s3_sign(struct arena *arena, CURL *curl, const struct settings *settings,
                           const struct credentials *who, struct bytes payload);

/* Returns the code in an error's body, or "". The rest may repeat the request's token. */
const char *s3_error_code(struct arena *arena, struct bytes body);

/* Returns what to do about that code, or NULL. */
const char *s3_remedy(const char *code, bool is_upload);
