#include "lib/explain/labels.h"

const struct label cause_labels[CAUSE_COUNT] = {
    [CAUSE_FIRST_SEEN] = {"first_seen", "first seen"},
    [CAUSE_CODE] = {"code", "its code changed"},
    [CAUSE_CALLEE] = {"callee", "a callee changed"},
    [CAUSE_OPTION] = {"option", "an option changed"},
    [CAUSE_TOOLCHAIN] = {"toolchain", "the toolchain changed"},
    [CAUSE_EVICTED] = {"evicted", "evicted from the cache"},
    [CAUSE_NEIGHBOUR] = {"neighbour", "shares a unit with one that changed"},
    [CAUSE_DEBUG_INFO] = {"debug_info", "its file's debug information changed"},
    [CAUSE_UNIT] = {"unit", "its unit's members or attributes changed"},
    [CAUSE_VERIFY] = {"verify", "VERIFY is on"},
    [CAUSE_CALLEE_RESOURCES] = {"callee_resources",
                                "what it calls in other units needs other shared memory"},
};

const struct label origin_labels[JOB_ORIGIN_COUNT] = {
    [FROM_CACHE] = {"cache", "from the cache"},
    [FROM_REMOTE] = {"remote", "from the remote cache"},
    [FROM_WORKER] = {"compiled", "compiled"},
    [FROM_CLUSTER] = {"slurm", "compiled on Slurm"},
};

const struct label resource_labels[RESOURCE_COUNT] = {
    [RESOURCE_REGISTERS] = {"registers", "registers"},
    [RESOURCE_SCALAR_REGISTERS] = {"scalar_registers", "scalar registers"},
    [RESOURCE_SHARED_BYTES] = {"shared_bytes", "bytes of shared memory"},
    [RESOURCE_SCRATCH_BYTES] = {"scratch_bytes", "bytes of scratch"},
};

const struct label tie_labels[TIE_COUNT] = {
    {"addresses", "they use function pointers or virtual calls"},
    {"printf", "they call printf, whose formats are numbered in each object"},
    {"constructors", "constructors run from one list"},
    {"unoptimised", "at -O0 each unit would keep the whole OpenMP runtime"},
    {"shared_memory", "a native object may use their shared memory"},
    {"kernel_reference", "one refers to another"},
    {"shared_code", "they mostly run the same out-of-line function"},
};
