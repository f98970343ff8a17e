#include "daemon/reports/metrics.h"

#include "lib/base/arena.h"

const struct metric counters_table[] = {
    {"links.total"},
    {"links.hit", "links_total", "result", "Links with device code."},
    {"links.miss", "links_total", "result"},
    {"links.delegated", "links_total", "result"},
    {"links.failed", "links_total", "result"},
    {"links.retried_unsplit", "links_retried_unsplit_total", NULL,
     "Links that succeeded only as one module."},
    {"links.replanned", "links_replanned_total", NULL,
     "Links that were planned again, because compiling added a reference."},
    {"units.hit", "units_total", "result", "Units that links needed."},
    {"units.remote_hit", "units_total", "result"},
    {"units.compiled", "units_total", "result"},
    {"delegations.toolchain", "delegations_total", "reason", "Links handed to the stock wrapper."},
    {"delegations.option", "delegations_total", "reason"},
    {"delegations.input", "delegations_total", "reason"},
    {"delegations.fault", "delegations_total", "reason"},
    {"retries.daemon", "retries_total", "reason", "Times that work was done again."},
    {"retries.killed", "retries_total", "reason"},
    {"retries.stalled", "retries_total", "reason"},
    {"retries.toolchain", "retries_total", "reason"},
    {"time.saved_ms", "saved_seconds_total", NULL,
     "The recorded CPU time of the jobs that were hits."},
    {"time.worked_ms", "worked_seconds_total", NULL, "The CPU time of the jobs that were run."},
    {"service.declined", "declined_links_total", NULL,
     "Links sent to their user's own daemon for their tools."},
    {"remote.hit", "remote_lookups_total", "result", "Look-ups in the remote cache."},
    {"remote.miss", "remote_lookups_total", "result"},
    {"remote.rejected", "remote_rejected_total", NULL,
     "Misses whose entry was unsigned, altered or untrusted."},
    {"remote.errors", "remote_errors_total", NULL, "Faults of the remote cache."},
    {"remote.uploads", "remote_uploads_total", NULL, "Entries uploaded."},
    {"remote.failed_uploads", "remote_failed_uploads_total", NULL, "Uploads that were given up."},
    {"remote.downloaded_bytes", "remote_downloaded_bytes_total", NULL, "Bytes downloaded."},
    {"remote.uploaded_bytes", "remote_uploaded_bytes_total", NULL, "Bytes uploaded."},
    {"slurm.tasks", "slurm_tasks_total", NULL, "Tasks submitted to Slurm."},
    {"slurm.units", "slurm_units_total", NULL, "Units that Slurm finished first."},
    {"slurm.errors", "slurm_errors_total", NULL, "Submissions and tasks that failed."},
};

const struct metric gauges_table[] = {
    {"cache.bytes", "cache_bytes", NULL, "The size of the local cache."},
    {"cache.max_bytes", "cache_limit_bytes", NULL, "Its limit."},
    {"cache.entries", "cache_entries", NULL, "Its entries."},
    {"workers.limit", "workers", NULL, "The size of the pool."},
    {"workers.busy", "busy_workers", NULL, "Workers that are running a job."},
    {"workers.queued", "queued_jobs", NULL, "Jobs that are waiting for a worker."},
    {"workers.awaited", "awaited_jobs", NULL,
     "Running jobs, counted for each link that awaits them."},
    {"workers.links", "running_links", NULL, "Device links under way."},
    {"workers.memory_limit_bytes", "memory_limit_bytes", NULL,
     "The memory that jobs and requests may use."},
    {"workers.request_bytes", "request_bytes", NULL, "The memory that links' requests take."},
    {"remote.queued_uploads", "remote_queued_uploads", NULL, "Entries waiting to be uploaded."},
    {"slurm.open_tasks", "slurm_open_tasks", NULL, "Submitted tasks that are still wanted."},
};

const size_t counters_table_size = COUNT_OF(counters_table);
const size_t gauges_table_size = COUNT_OF(gauges_table);
