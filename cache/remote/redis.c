/* redis://HOST[:PORT][/DATABASE]: pipelined GET and SET of offload-linkd:v1:KEY. */
#include "cache/remote/exchange.h"

#include <curl/curl.h>
#include <hiredis.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

/* That is the server's limit on a value, unless proto-max-bulk-len raises it. */
enum { PIPELINE_DEPTH = 1024, TIMEOUT_S = 4, MAX_VALUE_BYTES = 512 << 20, DEFAULT_PORT = 6379 };

static void disconnect(void *redis) {
    redisFree(redis);
}

/* Redis hangs up on a value that is too long, while we are still writing it. hiredis reads nothing
 * after a failed write, so it would lose the answers so far, and the one that says why. */
static void salvage_answers(redisContext *redis) {
    char data[4096];
    for (ssize_t got; (got = recv(redis->fd, data, sizeof data, MSG_DONTWAIT)) > 0;)
        redisReaderFeed(redis->reader, data, (size_t)got);
}

/* As redisGetReply does, but whoever waits sees the bytes move. */
static redisReply *next_reply(struct exchange *exchange, redisContext *redis) {
    void *reply = NULL;
    for (int is_written = false; !is_written && !redis->err; exchange->bytes_moved++) {
        if (exchange->is_over)
            return NULL;
        if (redisBufferWrite(redis, &is_written) != REDIS_OK)
            salvage_answers(redis);
    }
    while (redisGetReplyFromReader(redis, &reply) == REDIS_OK && !reply) {
        size_t before = redis->reader->len;
        if (exchange->is_over || before > REMOTE_MAX_ENTRY_BYTES ||
            redisBufferRead(redis) != REDIS_OK)
            return NULL;
        if (redis->reader->len > before)
            exchange->bytes_moved += redis->reader->len - before;
    }
    return reply;
}

/* An error may repeat the command's arguments, so of its text only the code is passed on. */
static void fail(struct exchange *exchange, struct transfer *transfer, redisContext *redis,
                 const redisReply *reply) {
    AUTO_ARENA struct arena arena = {0};
    const char *fault = redis->err ? redis->errstr : "it gave an answer that is not Redis's";
    bool is_error = reply && reply->type == REDIS_REPLY_ERROR;
    bool is_too_long = is_error && text_ends_with(reply->str, "invalid bulk length");
    if (is_too_long)
        fault = "it is longer than the server's proto-max-bulk-len";
    else if (is_error)
        fault = text_format(&arena, "it answered %.*s", (int)strcspn(reply->str, " "), reply->str);
    exchange_fail(exchange, is_too_long ? transfer : NULL, fault);
}

static bool command(struct exchange *exchange, redisContext *redis, struct words words) {
    redisAppendCommandArgv(redis, (int)words.count, words.items, NULL);
    redisReply *reply = next_reply(exchange, redis);
    bool succeeded = reply && reply->type == REDIS_REPLY_STATUS;
    if (!succeeded)
        fail(exchange, NULL, redis, reply);
    freeReplyObject(reply);
    return succeeded;
}

static bool log_in(struct exchange *exchange, redisContext *redis, const char *database) {
    const struct credentials *who = &exchange->credentials;
    const char *secret = who->token ? who->token : who->password;
    if (secret && !command(exchange, redis,
                           who->user && *who->user ? WORDS("AUTH", who->user, secret)
                                                   : WORDS("AUTH", secret)))
        return false;
    return !*database || command(exchange, redis, WORDS("SELECT", database));
}

static const char *url_part(struct arena *arena, const char *text, CURLUPart part) {
    CURLU *url = curl_url();
    char *value = NULL;
    if (curl_url_set(url, CURLUPART_URL, text, CURLU_NON_SUPPORT_SCHEME) == CURLUE_OK)
        curl_url_get(url, part, &value, 0);
    const char *copy = text_clone(arena, value ? value : "");
    curl_free(value);
    curl_url_cleanup(url);
    return copy;
}

static redisContext *connect_anew(struct exchange *exchange) {
    AUTO_ARENA struct arena arena = {0};
    const char *url = exchange->settings->remote, *path = url_part(&arena, url, CURLUPART_PATH);
    struct words host = text_split(&arena, url_part(&arena, url, CURLUPART_HOST), "[]");
    uint64_t port;
    if (!text_to_number(url_part(&arena, url, CURLUPART_PORT), &port))
        port = DEFAULT_PORT;
    if (host.count != 1) {
        exchange_fail(exchange, NULL, "it is not redis://HOST[:PORT][/DATABASE]");
        return NULL;
    }
    struct timeval timeout = {TIMEOUT_S};
    redisContext *redis = redisConnectWithTimeout(host.items[0], (int)port, timeout);
    if (!redis)
        abort();
    if (redis->err || redisSetTimeout(redis, timeout) != REDIS_OK)
        fail(exchange, NULL, redis, NULL);
    else if (log_in(exchange, redis, path + strspn(path, "/")))
        return redis;
    redisFree(redis);
    return NULL;
}

static bool take_answer(struct exchange *exchange, redisContext *redis, struct transfer *transfer) {
    redisReply *reply = next_reply(exchange, redis);
    int type = reply ? reply->type : REDIS_REPLY_ERROR;
    bool is_expected = exchange->is_upload ? type == REDIS_REPLY_STATUS
                                           : type == REDIS_REPLY_STRING || type == REDIS_REPLY_NIL;
    if (type == REDIS_REPLY_STRING)
        transfer->body =
            bytes_copy(&transfer->arena, (struct bytes){(const uint8_t *)reply->str, reply->len});
    if (is_expected)
        exchange_finish(exchange, transfer,
                        type == REDIS_REPLY_NIL ? TRANSFER_ABSENT : TRANSFER_DONE);
    else
        fail(exchange, transfer, redis, reply);
    freeReplyObject(reply);
    return is_expected;
}

static bool run_pipelines(struct exchange *exchange, redisContext *redis) {
    struct transfer *sent[PIPELINE_DEPTH], *transfer;
    size_t count;
    do {
        for (count = 0; count < PIPELINE_DEPTH && (transfer = exchange_take(exchange));) {
            const char *key = digest_text(&transfer->arena, &transfer->key);
            if (transfer->body.size > MAX_VALUE_BYTES) {
                exchange_finish(exchange, transfer, TRANSFER_ABSENT);
                continue;
            }
            if (exchange->is_upload)
                redisAppendCommand(redis, "SET offload-linkd:v1:%s %b", key, transfer->body.data,
                                   transfer->body.size);
            else
                redisAppendCommand(redis, "GET offload-linkd:v1:%s", key);
            sent[count++] = transfer;
        }
        for (size_t i = 0; i < count; i++)
            if (!take_answer(exchange, redis, sent[i]))
                return false;
    } while (count);
    return true;
}

static void run(struct exchange *exchange, void **connection) {
    redisContext *redis = *connection;
    /* An idle connection has something to read only if the server has closed it. */
    if (redis && poll(&(struct pollfd){redis->fd, POLLIN}, 1, 0) != 0) {
        redisFree(redis);
        redis = NULL;
    }
    *connection = redis = redis ? redis : connect_anew(exchange);
    if (redis && !run_pipelines(exchange, redis)) {
        redisFree(redis);
        *connection = NULL;
    }
}

const struct transport redis_transport = {"redis:", .threads = 1, run, disconnect};
