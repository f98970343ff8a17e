/* The daemon's log, on standard error. Safe in any thread. */
#pragma once

#include <syslog.h>

/* Writes one line. `priority` is syslog's. */
__attribute__((format(printf, 2, 3))) void log_line(int priority, const char *format, ...);
