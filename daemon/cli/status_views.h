/* The forms in which the status report is printed. It may be another release's, and lack fields. */
#pragma once

#include "daemon/reports/json.h"

void status_print_screen(struct arena *arena, const json_t *report);

/* In Prometheus's text format. */
void status_print_metrics(struct arena *arena, const json_t *report);
