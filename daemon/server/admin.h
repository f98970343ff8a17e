/* Does what the admin commands ask, in the daemon or, if there is none, in the command. Blocks. */
#pragma once

#include "daemon/service/service.h"

struct admin_reply admin_answer(const struct service *service, uid_t user,
                                const struct admin_request *request, struct arena *arena);
