/* The shim, the daemon and the workers work together only if they are of one release. */
#pragma once

/* The version number, "+" and a digest of the source, since a change may keep the number. */
extern const char release_version[];

/* A worker's exit status when a daemon of another release starts it, as after an upgrade. */
enum { EXIT_OTHER_RELEASE = 76 };

/* A digest of only the source that decides what a job or a shortcut gives. Keys have this, and not
 * our programs' bytes, so they hold across machines and across upgrades that leave it alone. */
extern const char job_source_version[];
