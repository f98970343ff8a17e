/* The status report. It is built as JSON, and the text for people is printed from that. */
#pragma once

#include "daemon/service.h"

struct bytes status_as_json(struct arena *arena, const struct service *service);

int status_print(struct bytes json, const char *cache_dir, struct diag *diag);
