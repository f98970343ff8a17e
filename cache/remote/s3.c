#include "cache/remote/s3.h"

#include "cache/digest.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyz"

enum { LONGEST_CODE = 64 };

/* AWS's regions are all in lower case. Other servers' need not be. */
static const char *region_of(struct arena *arena, const struct settings *settings) {
    char *region = text_clone(arena, settings->s3_region ? settings->s3_region : "us-east-1");
    for (char *at = region; *at && !settings->s3_endpoint; at++)
        *at = (char)tolower((unsigned char)*at);
    return region;
}

/* A signature covers the path with all but RFC 3986's unreserved characters escaped. Older libcurls
 * sign it as it is given. */
static void add_segment(struct buffer *url, const char *segment) {
    char *escaped = curl_easy_escape(NULL, segment, 0);
    if (!escaped)
        abort();
    buffer_printf(url, "/%s", escaped);
    curl_free(escaped);
}

const char *s3_base_url(struct arena *arena, const struct settings *settings) {
    struct words segments = text_split(arena, text_after(settings->remote, "s3://"), "/");
    const char *bucket = segments.items[0], *region = region_of(arena, settings);
    const char *endpoint = settings->s3_endpoint;
    /* AWS's certificate covers one label in front of its own name, so not a bucket with dots. */
    bool is_in_host = !endpoint && !bucket[strspn(bucket, LETTERS "0123456789-")];
    struct buffer url = {.arena = arena};
    if (endpoint)
        buffer_printf(&url, "%.*s", (int)strlen(endpoint) - text_ends_with(endpoint, "/"),
                      endpoint);
    else
        buffer_printf(&url, "https://%s%ss3.%s.amazonaws.com%s", is_in_host ? bucket : "",
                      is_in_host ? "." : "", region, text_starts_with(region, "cn-") ? ".cn" : "");
    for (size_t i = is_in_host; i < segments.count; i++)
        add_segment(&url, segments.items[i]);
    return buffer_text(&url);
}

static struct curl_slist *add_header(struct curl_slist *headers, const char *header) {
    headers = curl_slist_append(headers, header);
    if (!headers)
        abort();
    return headers;
}

struct curl_slist *s3_sign(struct arena *arena, CURL *curl, const struct settings *settings,
                           const struct credentials *who, struct bytes payload) {
    if (!who->user)
        return NULL;
    /* S3 insists on this header. libcurl 7.88 does not send it, and without it signs every upload
     * as if it were empty. */
    struct digest digest = digest_of(payload);
    struct curl_slist *headers = add_header(
        NULL, text_format(arena, "x-amz-content-sha256: %s", digest_text(arena, &digest)));
    if (who->session_token)
        headers =
            add_header(headers, text_format(arena, "x-amz-security-token: %s", who->session_token));
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4,
                     text_format(arena, "aws:amz:%s:s3", region_of(arena, settings)));
    curl_easy_setopt(curl, CURLOPT_USERNAME, who->user);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, who->password);
    return headers;
}

const char *s3_error_code(struct arena *arena, struct bytes body) {
    const char *code = body.size ? strstr(bytes_to_text(arena, body), "<Code>") : NULL;
    code = code ? code + strlen("<Code>") : "";
    size_t size = 0;
    while (size < LONGEST_CODE && isalnum((unsigned char)code[size]))
        size++;
    return text_copy(arena, code, code[size] == '<' ? size : 0);
}

const char *s3_remedy(const char *code, bool is_upload) {
    /* To someone who may not list the bucket, S3 answers this for an object that is not there. */
    if (text_equal(code, "AccessDenied"))
        return is_upload ? "writing needs s3:PutObject"
                         : "reading needs both s3:GetObject and s3:ListBucket";
    if (text_equal(code, "PermanentRedirect") || text_equal(code, "AuthorizationHeaderMalformed"))
        return "set S3_REGION to the bucket's region";
    return text_equal(code, "RequestTimeTooSkewed") ? "set this machine's clock" : NULL;
}
