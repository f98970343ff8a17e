/* http:// and https://: GET and PUT, many at a time, of URL/v1/ab/cdef... or URL/ac/abcdef... */
#include "cache/remote/bazel.h"
#include "cache/remote/exchange.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

enum { DOWNLOADS_AT_ONCE = 64, UPLOADS_AT_ONCE = 8, POLL_MS = 100 };
enum { UNAUTHORIZED = 401, NOT_FOUND = 404, TIMEOUT = 408, TOO_LARGE = 413, TOO_MANY = 429 };

struct request {
    struct exchange *exchange;
    struct transfer *transfer; /* NULL if this one is free */
    CURL *curl;
    struct bytes payload;
    size_t sent;
    struct buffer received;
};

static size_t on_receive(char *data, size_t size, size_t count, void *context) {
    struct request *request = context;
    if (request->received.size + size * count > REMOTE_MAX_ENTRY_BYTES)
        return 0;
    buffer_append(&request->received, (struct bytes){(const uint8_t *)data, size * count});
    request->exchange->bytes_moved += size * count;
    return size * count;
}

static size_t on_send(char *data, size_t size, size_t count, void *context) {
    struct request *request = context;
    size_t left = request->payload.size - request->sent;
    size_t taken = left < size * count ? left : size * count;
    memcpy(data, request->payload.data + request->sent, taken);
    request->sent += taken;
    request->exchange->bytes_moved += taken;
    return taken;
}

/* libcurl starts again if a kept connection turns out to be closed. */
static int on_rewind(void *context, curl_off_t offset, int origin) {
    (void)origin;
    ((struct request *)context)->sent = (size_t)offset;
    return CURL_SEEKFUNC_OK;
}

static const char *url_of(const struct settings *settings, struct transfer *transfer) {
    struct arena *arena = &transfer->arena;
    const char *key = digest_text(arena, &transfer->key);
    int size = (int)strlen(settings->remote) - text_ends_with(settings->remote, "/");
    return settings->remote_layout == LAYOUT_BAZEL
               ? text_format(arena, "%.*s/ac/%s", size, settings->remote, key)
               : text_format(arena, "%.*s/v1/%.2s/%s", size, settings->remote, key, key + 2);
}

static void set_security(CURL *curl, const struct exchange *exchange) {
    const struct credentials *who = &exchange->credentials;
    if (who->token) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, who->token);
    } else if (who->user) {
        curl_easy_setopt(curl, CURLOPT_USERNAME, who->user);
        curl_easy_setopt(curl, CURLOPT_PASSWORD, who->password);
    }
    if (exchange->settings->remote_ca)
        curl_easy_setopt(curl, CURLOPT_CAINFO, exchange->settings->remote_ca);
    /* With a folder of authorities as well, each connection would parse the whole bundle again. */
    curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
}

static void start(struct request *request, CURLM *multi) {
    const struct exchange *exchange = request->exchange;
    struct transfer *transfer = request->transfer;
    CURL *curl = request->curl = curl_easy_init();
    if (!curl)
        abort();
    request->received.arena = &transfer->arena;
    curl_easy_setopt(curl, CURLOPT_URL, url_of(exchange->settings, transfer));
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "offload-linkd/" OFFLOAD_LINKD_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_PRIVATE, request);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, request);
    set_security(curl, exchange);
    if (exchange->is_upload) {
        request->payload = exchange->settings->remote_layout == LAYOUT_BAZEL
                               ? bazel_wrap(&transfer->arena, transfer->body)
                               : transfer->body;
        curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)request->payload.size);
        curl_easy_setopt(curl, CURLOPT_READFUNCTION, on_send);
        curl_easy_setopt(curl, CURLOPT_READDATA, request);
        curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, on_rewind);
        curl_easy_setopt(curl, CURLOPT_SEEKDATA, request);
    }
    curl_multi_add_handle(multi, curl);
}

/* Sending the same request again would get the same answer (RFC 9110, 15.5). */
static bool is_final(long status) {
    return status / 100 == 4 && status != UNAUTHORIZED && status != TIMEOUT && status != TOO_MANY;
}

static void conclude(struct request *request, CURLcode result) {
    struct exchange *exchange = request->exchange;
    struct transfer *transfer = request->transfer;
    long status = 0;
    curl_easy_getinfo(request->curl, CURLINFO_RESPONSE_CODE, &status);
    if (status == (exchange->is_upload ? TOO_LARGE : NOT_FOUND)) {
        exchange_finish(exchange, transfer, TRANSFER_ABSENT);
    } else if (status >= 300) {
        exchange_fail(exchange, is_final(status) ? transfer : NULL,
                      text_format(&transfer->arena, "it answered HTTP %ld", status));
    } else if (result != CURLE_OK) {
        exchange_fail(exchange, NULL, curl_easy_strerror(result));
    } else {
        struct bytes body = buffer_bytes(&request->received);
        if (!exchange->is_upload)
            transfer->body =
                exchange->settings->remote_layout == LAYOUT_BAZEL ? bazel_unwrap(body) : body;
        exchange_finish(exchange, transfer, TRANSFER_DONE);
    }
}

static void drop(struct request *request, CURLM *multi) {
    curl_multi_remove_handle(multi, request->curl);
    curl_easy_cleanup(request->curl);
    *request = (struct request){0};
}

/* Returns how many are under way. */
static size_t start_more(struct exchange *exchange, struct request *requests, CURLM *multi) {
    size_t active = 0;
    for (size_t i = 0; i < (exchange->is_upload ? UPLOADS_AT_ONCE : DOWNLOADS_AT_ONCE); i++) {
        if (!requests[i].transfer) {
            requests[i] = (struct request){exchange, exchange_take(exchange)};
            if (requests[i].transfer)
                start(&requests[i], multi);
        }
        active += requests[i].transfer != NULL;
    }
    return active;
}

static void initialise(void) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

static void run(struct exchange *exchange, void **connection) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialise);
    CURLM *multi = *connection = *connection ? *connection : curl_multi_init();
    if (!multi)
        abort();
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, (long)DOWNLOADS_AT_ONCE);
    struct request requests[DOWNLOADS_AT_ONCE] = {0};
    while (!exchange->is_over && start_more(exchange, requests, multi)) {
        curl_multi_poll(multi, NULL, 0, POLL_MS, NULL);
        curl_multi_perform(multi, &(int){0});
        for (const CURLMsg *message; (message = curl_multi_info_read(multi, &(int){0}));) {
            char *request = NULL;
            curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &request);
            conclude((struct request *)request, message->data.result);
            drop((struct request *)request, multi);
        }
    }
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        if (requests[i].transfer)
            drop(&requests[i], multi);
}

static void disconnect(void *multi) {
    curl_multi_cleanup(multi);
}

const struct transport http_transport = {"http", .threads = 1, run, disconnect};
