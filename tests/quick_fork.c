/* Linked into a sanitized build's workers, which fork for each job.
 *
 * After fork, AddressSanitizer has the child search a table of a million entries for locks that
 * other threads held. That takes longer than a small job. A worker has no other thread, so it can
 * use the form of fork that runs no such handlers. */
#include <unistd.h>

pid_t fork(void) {
    return _Fork();
}
