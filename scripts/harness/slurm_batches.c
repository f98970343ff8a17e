/* Runs the daemon's batching policy for the benchmark, under the settings of the environment.
 * Its argument is the number of local workers. It reads each unit's estimate in milliseconds,
 * longest first, and prints each batch's first unit and its end. */
#include "daemon/slurm/policy.h"
#include "lib/base/file.h"

#include <stdio.h>
#include <unistd.h>

int main(int argc, const char **argv) {
    AUTO_ARENA struct arena arena = {0};
    struct settings settings;
    struct bytes input;
    uint64_t workers;
    if (argc != 2 || !text_to_number(argv[1], &workers) ||
        settings_load(&settings, &(struct diag){&arena}) < 0 ||
        file_read_fd(&arena, STDIN_FILENO, &input) < 0)
        return 2;
    struct words lines = text_split(&arena, (const char *)input.data, "\n");
    uint64_t *estimates_ms = ARENA_NEW(&arena, uint64_t, lines.count);
    for (size_t i = 0; i < lines.count; i++)
        if (!text_to_number(lines.items[i], &estimates_ms[i]))
            return 2;
    struct unit_ranges batches =
        policy_batches(&arena, &settings, workers, estimates_ms, lines.count, 0);
    VEC_EACH (batch, batches)
        printf("%zu %zu\n", batch->first, batch->end);
    return 0;
}
