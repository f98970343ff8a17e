/* Which toolchains a daemon will run. */
#pragma once

#include "daemon/service/service.h"

/* Returns false unless this daemon can run the very libLLVM and tools that a link asks for. Behind
 * a socket that is mounted into a container, the same paths lead to other files. A shared daemon
 * opens no path of a client's, so it puts its own in the request. */
bool service_accepts_toolchain(const struct service *service, struct arena *arena,
                               struct toolchain_request *request);
