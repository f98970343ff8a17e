#include "daemon/cli/status_views.h"
#include "daemon/reports/metrics.h"

#include <stdio.h>
#include <string.h>

static void print_header(const char *name, const char *type, const char *help) {
    printf("# HELP offload_linkd_%s %s\n# TYPE offload_linkd_%s %s\n", name, help, name, type);
}

static void print_table(const json_t *report, const struct metric *table, size_t size,
                        const char *type) {
    for (const struct metric *metric = table; metric < table + size; metric++) {
        if (!metric->name)
            continue;
        if (metric->help)
            print_header(metric->name, type, metric->help);
        printf("offload_linkd_%s", metric->name);
        if (metric->label)
            printf("{%s=\"%s\"}", metric->label, strchr(metric->field, '.') + 1);
        long long value = json_integer_value(json_field(report, metric->field));
        if (text_ends_with(metric->field, "_ms"))
            printf(" %lld.%03lld\n", value / 1000, value % 1000);
        else
            printf(" %lld\n", value);
    }
}

static void print_flag(const char *name, const char *help, bool value) {
    print_header(name, "gauge", help);
    printf("offload_linkd_%s %d\n", name, value);
}

void status_print_metrics(struct arena *arena, const json_t *report) {
    (void)arena;
    const char *state = json_string_value(json_field(report, "remote.state"));
    print_flag("up", "Whether the daemon is running.",
               json_is_integer(json_object_get(report, "pid")));
    if (state && !text_equal(state, "off"))
        print_flag("remote_up", "Whether the remote cache is working.", text_equal(state, "up"));
    print_table(report, counters_table, counters_table_size, "counter");
    print_table(report, gauges_table, gauges_table_size, "gauge");
}
