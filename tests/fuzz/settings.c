/* The input is the configuration file. */
#include "lib/config/settings.h"

#include "lib/base/file.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void fuzz_one(struct bytes input, struct diag *diag) {
    const char *path = text_format(diag->arena, "%s/offload-linkd.conf", fuzz_scratch_folder());
    unlink(path); /* some file systems flush a file that is written over */
    REQUIRE(file_write(path, input) == 0);
    clearenv();
    setenv("HOME", fuzz_scratch_folder(), true);
    setenv("OFFLOAD_LINKD_CONFIG", path, true);

    struct settings settings;
    if (settings_load(&settings, diag) < 0) {
        REQUIRE(diag->messages.count && (strstr(diag->messages.items[0], path) ||
                                         strstr(diag->messages.items[0], "REMOTE needs keys")));
        return;
    }
    REQUIRE(settings.split < SPLIT_MODE_COUNT && settings.max_size > 0);
    REQUIRE(settings.cache_dir[0] == '/' && (!settings.socket || settings.socket[0] == '/'));
}
