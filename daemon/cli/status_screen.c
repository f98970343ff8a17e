#include "daemon/cli/status_views.h"
#include "daemon/cli/terminal.h"
#include "proto/release.h"

#include <stdio.h>

enum { MOST_LINKS_SHOWN = 8 };

struct screen {
    struct arena *arena;
    const json_t *report;
};

static uintmax_t number(struct screen screen, const char *field) {
    return (uintmax_t)json_integer_value(json_field(screen.report, field));
}

static const char *safe(struct screen screen, const json_t *string) {
    return json_is_string(string) ? text_for_line(screen.arena, json_string_value(string)) : "";
}

static const char *text(struct screen screen, const char *field) {
    return safe(screen, json_field(screen.report, field));
}

static const char *size(struct screen screen, const char *field) {
    return text_of_size(screen.arena, number(screen, field));
}

static const char *rate(struct screen screen, uintmax_t hits, uintmax_t misses) {
    return hits + misses ? text_format(screen.arena, " (%ju%%)", 100 * hits / (hits + misses)) : "";
}

__attribute__((format(printf, 3, 4))) static void row(struct screen screen, const char *label,
                                                      const char *format, ...) {
    struct buffer line = {.arena = screen.arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&line, format, arguments);
    va_end(arguments);
    printf("%s %s\n", styled(screen.arena, STYLE_BOLD, text_format(screen.arena, "%-10s", label)),
           buffer_text(&line));
}

static void print_daemon(struct screen screen) {
    const json_t *pid = json_object_get(screen.report, "pid"), *item;
    if (json_is_true(json_field(screen.report, "service.stopping")))
        row(screen, "Daemon", "%s, once its links and uploads have finished; pid %lld",
            styled(screen.arena, STYLE_YELLOW, "stopping"), json_integer_value(pid));
    else if (json_is_integer(pid))
        row(screen, "Daemon", "%s%s, pid %lld", styled(screen.arena, STYLE_GREEN, "running"),
            json_is_true(json_field(screen.report, "service.shared")) ? " for all users" : "",
            json_integer_value(pid));
    else
        row(screen, "Daemon", "not running; the next link starts it");
    if (!text_equal(text(screen, "version"), release_version))
        row(screen, "", "%s",
            styled(screen.arena, STYLE_RED,
                   text_format(screen.arena, "it is release %s, which links from %s do not use",
                               text(screen, "version"), release_version)));

    struct words toolchains = {0};
    size_t i;
    json_array_foreach (json_object_get(screen.report, "llvm_versions"), i, item)
        WORDS_ADD(screen.arena, toolchains,
                  text_format(screen.arena, "LLVM %s", safe(screen, item)));
    json_array_foreach (json_field(screen.report, "service.tools"), i, item)
        if (text_ends_with(safe(screen, item), "/ptxas"))
            WORDS_ADD(screen.arena, toolchains, safe(screen, item));
    row(screen, "Toolchains", "%s",
        toolchains.count ? words_join(screen.arena, toolchains, ", ") : "none");
}

static void print_reasons(struct screen screen, const char *label, const char *group) {
    struct words reasons = {0};
    const char *name;
    json_t *count;
    json_object_foreach (json_object_get(screen.report, group), name, count)
        if (json_integer_value(count))
            WORDS_ADD(screen.arena, reasons,
                      text_format(screen.arena, "%s %lld", name, json_integer_value(count)));
    if (text_equal(group, "retries") && number(screen, "links.retried_unsplit"))
        WORDS_ADD(screen.arena, reasons,
                  text_format(screen.arena, "as one module %ju",
                              number(screen, "links.retried_unsplit")));
    if (text_equal(group, "retries") && number(screen, "links.replanned"))
        WORDS_ADD(
            screen.arena, reasons,
            text_format(screen.arena, "planned again %ju", number(screen, "links.replanned")));
    if (reasons.count)
        row(screen, label, "%s", words_join(screen.arena, reasons, ", "));
}

static void print_counters(struct screen screen) {
    uintmax_t hits = number(screen, "links.hit"), misses = number(screen, "links.miss");
    uintmax_t stock_failures = number(screen, "links.delegated_failed");
    row(screen, "Links", "%ju: %ju hit%s, %ju missed, %ju delegated%s, %ju failed",
        number(screen, "links.total"), hits, rate(screen, hits, misses), misses,
        number(screen, "links.delegated"),
        stock_failures ? text_format(screen.arena, " (%ju of them failed)", stock_failures) : "",
        number(screen, "links.failed"));
    uintmax_t remote = number(screen, "units.remote_hit");
    hits = number(screen, "units.hit") + remote;
    misses = number(screen, "units.compiled");
    row(screen, "Units", "%ju: %ju hit%s, %s%ju compiled", hits + misses, hits,
        rate(screen, hits, misses),
        remote ? text_format(screen.arena, "%ju of them in the remote; ", remote) : "", misses);
    row(screen, "Time", "%s of CPU time saved, %s spent",
        text_of_duration(screen.arena, number(screen, "time.saved_ms")),
        text_of_duration(screen.arena, number(screen, "time.worked_ms")));
    print_reasons(screen, "Delegated", "delegations");
    print_reasons(screen, "Retries", "retries");
    if (number(screen, "service.declined"))
        row(screen, "Declined", "%s with other tools, which went to users' own daemons",
            counted(screen.arena, number(screen, "service.declined"), "link"));
    row(screen, "Cache", "%s of %s, %ju entries, in %s", size(screen, "cache.bytes"),
        size(screen, "cache.max_bytes"), number(screen, "cache.entries"),
        text(screen, "cache.dir"));
}

static void print_farm(struct screen screen) {
    const char *state = text(screen, "remote.state"), *fault = text(screen, "remote.fault");
    if (*text(screen, "remote.url")) {
        if (*fault)
            state = styled(screen.arena, STYLE_RED,
                           text_format(screen.arena, "%s: %s",
                                       text_equal(state, "down") ? state : "not writable", fault));
        row(screen, "Remote", "%s%s, %s", text(screen, "remote.url"),
            json_is_true(json_field(screen.report, "remote.signs")) ? "" : " (read only)",
            text_equal(state, "unknown") ? "not connected" : state);
        row(screen, "", "%ju hit, %ju missed, %ju rejected; %s down, %s up",
            number(screen, "remote.hit"), number(screen, "remote.miss"),
            number(screen, "remote.rejected"), size(screen, "remote.downloaded_bytes"),
            size(screen, "remote.uploaded_bytes"));
        row(screen, "", "%ju uploaded, %ju queued, %ju given up; %s",
            number(screen, "remote.uploads"), number(screen, "remote.queued_uploads"),
            number(screen, "remote.failed_uploads"),
            counted(screen.arena, number(screen, "remote.errors"), "error"));
    }
    if (*text(screen, "slurm.dir"))
        row(screen, "Slurm", "%s from %s; %ju open, %s",
            counted(screen.arena, number(screen, "slurm.units"), "unit"),
            counted(screen.arena, number(screen, "slurm.tasks"), "task"),
            number(screen, "slurm.open_tasks"),
            counted(screen.arena, number(screen, "slurm.errors"), "error"));
    if (*text(screen, "slurm.fault"))
        row(screen, "", "%s", styled(screen.arena, STYLE_RED, text(screen, "slurm.fault")));
}

static void print_work(struct screen screen) {
    if (!json_is_integer(json_object_get(screen.report, "pid")))
        return;
    uintmax_t links = number(screen, "workers.links");
    row(screen, "Workers", "%ju of %ju busy, %s queued, %s under way",
        number(screen, "workers.busy"), number(screen, "workers.limit"),
        counted(screen.arena, number(screen, "workers.queued"), "job"),
        counted(screen.arena, links, "link"));
    const json_t *visible = json_object_get(screen.report, "running_links");
    size_t shown = 0;
    for (const json_t *link; shown < MOST_LINKS_SHOWN && (link = json_array_get(visible, shown));
         shown++)
        row(screen, "", "%s: %lld of %lld units after %s",
            safe(screen, json_object_get(link, "output")),
            json_integer_value(json_object_get(link, "units_done")),
            json_integer_value(json_object_get(link, "units")),
            text_of_duration(screen.arena,
                             (uint64_t)json_integer_value(json_object_get(link, "elapsed_ms"))));
    if (shown && links > shown)
        row(screen, "", "and %ju more", links - shown);
}

void status_print_screen(struct arena *arena, const json_t *report) {
    struct screen screen = {arena, report};
    print_daemon(screen);
    print_counters(screen);
    print_farm(screen);
    print_work(screen);
}
