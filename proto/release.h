/* The shim, the daemon and the workers work together only if they are of one release. */
#pragma once

/* The version number, "+" and a digest of the source, since a change may keep the number. */
extern const char release_version[];

/* A worker's exit status when a daemon of another release starts it, as after an upgrade. */
enum { EXIT_OTHER_RELEASE = 76 };
