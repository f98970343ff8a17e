/* The status report. It is built as JSON, and every other form is printed from that. */
#pragma once

#include "daemon/service/service.h"

/* `user` sees only totals of other users' links, unless an administrator. */
struct bytes status_as_json(struct arena *arena, const struct service *service, uid_t user);
