#include "daemon/session.h"

#include "daemon/admin.h"
#include "daemon/cached_runner.h"
#include "daemon/history.h"
#include "daemon/status.h"
#include "lib/base/clock.h"
#include "lib/link/linker.h"
#include "lib/targets/target.h"
#include "proto/release.h"

#include <errno.h>

enum { MAX_TOOLCHAIN_CHANGES = 5 };

struct session {
    struct arena arena;
    const struct service *service;
    struct cached_runner runner;
    uint64_t known_faults;
    bool was_retried;
    bool was_replanned;
    bool has_noticed_remote;

    struct roster_entry entry;
    struct finished_link link;
    uint64_t reported_us; /* 0 until the shim has said how the link ended */
    _Atomic uint64_t closed_us;
};

struct session *session_new(const struct service *service, uid_t user) {
    struct arena arena = {0};
    struct session *session = ARENA_NEW(&arena, struct session, 1);
    session->arena = arena;
    session->service = service;
    session->known_faults = store_faults(service->store, UINT64_MAX, NULL);
    cached_runner_init(&session->runner, service, user);
    session->entry = (struct roster_entry){user, session->runner.client};
    roster_enrol(service->roster, &session->entry);
    return session;
}

void session_cancel(struct session *session) {
    session->closed_us = clock_us(CLOCK_MONOTONIC);
    roster_mark_ending(session->service->roster, &session->entry);
    pool_client_cancel(session->runner.client);
}

struct progress session_progress(struct session *session) {
    return pool_client_progress(session->runner.client);
}

void session_free(struct session *session) {
    cached_runner_flush(&session->runner, (struct counters){0});
    if (session->reported_us) {
        uint64_t closed_us = session->closed_us;
        session->link.host_ms =
            closed_us > session->reported_us ? (closed_us - session->reported_us) / 1000 : 0;
        history_record(session->service->store, &session->arena, session->entry.user,
                       &session->link);
    }
    roster_remove(session->service->roster, &session->entry);
    cached_runner_clear(&session->runner);
    struct arena arena = session->arena;
    arena_clear(&arena);
}

static int open_linker(struct session *session, struct toolchain_request *request,
                       struct linker *ret_linker, struct link_reply *reply, struct diag *diag) {
    const struct service *service = session->service;
    struct toolchain *toolchain = &session->runner.toolchain;
    if (!text_equal(request->release, release_version))
        return -EPROTO;
    if (!service_accepts_toolchain(service, diag->arena, request))
        return -EREMOTE;
    int r = toolchain_open(&service->installation, service->store, request, toolchain, diag);
    toolchain->is_confined = service_settings(service)->shared;
    reply->report.delegation = r < 0 ? DELEGATED_TOOLCHAIN : DELEGATED_INPUT;
    *ret_linker = (struct linker){.runner = &session->runner.runner, .version = toolchain->version};
    return r;
}

/* Fails a request, whose own result is `r`, if verifying has found a stale entry. */
static int add_mismatches(const struct session *session, int r, struct diag *diag) {
    words_append(diag->arena, &diag->messages, session->runner.mismatches);
    return r == 0 && session->runner.mismatches.count ? -EBADMSG : r;
}

static int answer_link(struct session *session, struct bytes payload, struct link_reply *reply,
                       struct diag *diag) {
    struct link_request request = {0};
    if (DECODE(diag->arena, payload, link_request_code, &request) < 0)
        return -EPROTO;
    VEC_EACH (image, request.images)
        if (!target_find(image->options.codegen.triple) ||
            device_options_find_unsafe(&image->options))
            return -EPROTO;

    struct linker linker = {0};
    int r = open_linker(session, &request.toolchain, &linker, reply, diag);
    if (r < 0)
        return r;
    roster_set_output(session->service->roster, &session->entry, request.output);
    session->link = (struct finished_link){
        .circumstances = {
            bytes_hash((struct bytes){(const uint8_t *)&session->runner.toolchain.fingerprint,
                                      sizeof(struct fingerprint)}),
            request.verifies}};
    linker.accounts = &session->link.accounts;
    linker.split = request.split;
    linker.cpu_units_failed = request.is_retry;
    session->runner.verifies = request.verifies;
    session->runner.keeps_reproducer = request.wrap.keeps_temporaries;
    pool_client_limit(session->runner.client, request.max_jobs);
    r = link_program(&linker, request.images, &request.wrap, &reply->result, diag);
    session->was_retried |= request.is_retry || reply->result.was_retried;
    session->was_replanned |= reply->result.was_replanned;
    return add_mismatches(session, r, diag);
}

static int answer_wrap(struct session *session, struct bytes payload, struct link_reply *reply,
                       struct diag *diag) {
    struct wrap_request request = {0};
    if (DECODE(diag->arena, payload, wrap_request_code, &request) < 0)
        return -EPROTO;
    VEC_EACH (image, request.images)
        if (image->parts.count != 1)
            return -EPROTO;
    struct linker linker = {0};
    int r = open_linker(session, &request.toolchain, &linker, reply, diag);
    return r < 0 ? r : link_wrap(&linker, &request.wrap, request.images, &reply->result, diag);
}

static int answer_extract(struct session *session, struct bytes payload, struct link_reply *reply,
                          struct diag *diag) {
    struct extract_request request = {0};
    if (DECODE(diag->arena, payload, extract_request_code, &request) < 0)
        return -EPROTO;
    struct linker linker = {0};
    int r = open_linker(session, &request.toolchain, &linker, reply, diag);
    if (r < 0)
        return r;
    session->runner.verifies = request.verifies;
    r = link_extract(&linker, request.modules, request.names, &reply->result, diag);
    return add_mismatches(session, r, diag);
}

typedef int answerer(struct session *session, struct bytes payload, struct link_reply *reply,
                     struct diag *diag);

static void add_reproducer(struct cached_runner *runner, struct link_reply *reply,
                           struct diag *diag) {
    if (!runner->reproducer.count)
        return;
    VEC_EACH (file, runner->reproducer)
        VEC_PUSH(diag->arena, reply->result.files, *file);
    diag_add(diag,
             "note: the job that crashed is in *.crash.job, beside its inputs; to repeat it, run "
             "%s --replay FILE",
             runner->toolchain.worker);
    runner->reproducer.count = 0;
}

static int answer_with_reply(struct session *session, answerer *answer, struct bytes payload,
                             struct bytes_list *ret_reply) {
    struct diag diag = {.arena = &session->arena};
    struct link_reply reply = {0};
    int r = answer(session, payload, &reply, &diag);
    for (int i = 0; r == -ESTALE && i < MAX_TOOLCHAIN_CHANGES; i++) {
        session->runner.retries[RETRY_TOOLCHAIN]++;
        diag.messages = (struct words){0};
        r = answer(session, payload, &reply, &diag);
    }
    if (r == -ESTALE)
        reply.report = (struct link_report){
            .delegation = DELEGATED_FAULT,
            .subject = "the toolchain keeps changing, or a tool's --version does"};
    else if (r == -ENOLINK)
        reply.report.subject = session->runner.hindrance;
    else if (r == -EINTR)
        cached_runner_explain_kill(&session->runner, &diag);
    if (r == -EPROTO || r == -ECANCELED)
        return r;
    reply.report.outcome = r == 0                          ? LINK_SUCCEEDED
                           : r == -ENOTSUP || r == -ESTALE ? LINK_DELEGATED
                           : r == -ENOLINK                 ? LINK_HINDERED
                           : r == -EREMOTE                 ? LINK_DECLINED
                                                           : LINK_FAILED;
    if (r == -EREMOTE)
        store_count(session->service->store, "service.declined", 1);
    if (!session->has_noticed_remote)
        words_append(diag.arena, &diag.messages, session->runner.notices);
    session->has_noticed_remote = session->runner.notices.count;
    diag_fold(&diag);
    add_reproducer(&session->runner, &reply, &diag);
    if (session->known_faults != UINT64_MAX &&
        store_faults(session->service->store, session->known_faults, &diag) > session->known_faults)
        session->known_faults = UINT64_MAX; /* one notice is enough */
    reply.messages = diag.messages;
    reply.spans = session->runner.spans;
    session->runner.spans = (struct spans){0};
    *ret_reply = ENCODE_PIECES(diag.arena, link_reply_code, &reply);
    return 0;
}

static int answer_report(struct session *session, struct bytes payload) {
    struct arena *arena = &session->arena;
    struct link_report report = {0};
    if (DECODE(arena, payload, link_report_code, &report) < 0)
        return -EPROTO;
    roster_set_output(session->service->roster, &session->entry, NULL);
    session->link.report = report;
    session->reported_us = clock_us(CLOCK_MONOTONIC);
    const uint64_t *units = session->runner.units;
    struct words names = {0};
    WORDS_ADD(arena, names, "links.total");
    if (report.outcome == LINK_DELEGATED)
        WORDS_ADD(arena, names, "links.delegated",
                  text_format(arena, "delegations.%s", delegation_names[report.delegation]));
    else if (report.outcome == LINK_FAILED)
        WORDS_ADD(arena, names, "links.failed");
    else
        WORDS_ADD(arena, names,
                  units[FROM_WORKER] || units[FROM_CLUSTER] ? "links.miss" : "links.hit");
    if (report.outcome == LINK_SUCCEEDED && session->was_retried)
        WORDS_ADD(arena, names, "links.retried_unsplit");
    if (report.outcome == LINK_SUCCEEDED && session->was_replanned)
        WORDS_ADD(arena, names, "links.replanned");

    session->runner.retries[RETRY_DAEMON] += report.daemons_lost;
    struct counters counters = {0};
    VEC_EACH (name, names)
        VEC_PUSH(arena, counters, (struct counter){*name, 1});
    cached_runner_flush(&session->runner, counters);
    return 0;
}

static int answer_admin(struct session *session, struct bytes payload,
                        struct bytes_list *ret_reply) {
    struct admin_request request = {0};
    if (DECODE(&session->arena, payload, admin_request_code, &request) < 0)
        return -EPROTO;
    struct admin_reply reply =
        admin_answer(session->service, session->entry.user, &request, &session->arena);
    *ret_reply = ENCODE_PIECES(&session->arena, admin_reply_code, &reply);
    return 0;
}

int session_answer(struct session *session, struct frame request, struct bytes_list *ret_reply) {
    *ret_reply = (struct bytes_list){0};
    switch (request.type) {
    case FRAME_LINK:
        return answer_with_reply(session, answer_link, request.payload, ret_reply);
    case FRAME_WRAP:
        return answer_with_reply(session, answer_wrap, request.payload, ret_reply);
    case FRAME_EXTRACT:
        return answer_with_reply(session, answer_extract, request.payload, ret_reply);
    case FRAME_REPORT:
        return answer_report(session, request.payload);
    case FRAME_STATUS:
        VEC_PUSH(&session->arena, *ret_reply,
                 status_as_json(&session->arena, session->service, session->entry.user));
        return 0;
    case FRAME_ADMIN:
        return answer_admin(session, request.payload, ret_reply);
    case FRAME_STOP: /* from a user who may not */
        return 0;
    default:
        return -EPROTO;
    }
}
