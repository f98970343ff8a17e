// One thread of a team counts, and all of its threads then use the number from before. OpenMPOpt
// may have every thread run the kernel, and guard only the store. With no barrier ahead of that,
// a late warp loads the new number.
#include "check.h"

// Functions for the device may not name the host's constants.
enum : unsigned { team_size = threads, teams = blocks, first_serial = 3 };

#pragma omp begin declare target
unsigned serials[teams];

__attribute__((noinline)) void spread(unsigned *out, unsigned block) {
    unsigned mine = serials[block]++;
#pragma omp parallel for
    for (unsigned i = 0; i < team_size; i++)
        out[block * team_size + i] = mine;
}
#pragma omp end declare target

static void reset() {
#pragma omp target teams distribute parallel for
    for (unsigned &serial : serials)
        serial = first_serial;
}

// Here a round is a whole launch, so this makes only a few even when it is timed.
static void from_generic_mode(unsigned *out, int) {
    reset();
    for (int round = 0; round < checked_rounds; round++) {
#pragma omp target teams distribute thread_limit(threads)
        for (unsigned block = 0; block < blocks; block++)
            spread(out, block);
    }
}

// Because of this caller, stock leaves the other kernel in generic mode. A unit may not have it.
static void from_spmd_mode(unsigned *out, int) {
    reset();
#pragma omp target parallel for num_threads(threads)
    for (unsigned block = 0; block < blocks; block++)
        spread(out, block);
}

int main() {
    check("generic mode", from_generic_mode,
          [](unsigned) { return first_serial + checked_rounds - 1; });
    check("SPMD mode", from_spmd_mode, [](unsigned) -> unsigned { return first_serial; });
}
