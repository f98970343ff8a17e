/* The numbers of the status report, and what Prometheus calls them. */
#pragma once

#include <stddef.h>

struct metric {
    const char *field; /* GROUP.NAME in the report, and for a counter its name in the store */
    const char *name;  /* after offload_linkd_; a counter's ends in _total. NULL if it has none */
    const char *label; /* whose value is the field's NAME; or NULL */
    const char *help;  /* only in the first row of each name */
};

extern const struct metric counters_table[], gauges_table[];
extern const size_t counters_table_size, gauges_table_size;
