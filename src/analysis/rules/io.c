/* Findings about storage and the network. */
#include "analysis/rules/finding.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>

#define MIN_PERCENT_OF_RUN 25
#define NOTABLE_BYTES_A_SECOND 2e4
#define NOTABLE_NETWORK_BYTES_A_SECOND 5e5
#define SATURATED 0.7
#define POLLING_SWITCHES_A_SECOND 30
#define SMALL_REQUEST_BYTES (128 * KIB)
#define MIN_REQUESTS_A_SECOND 1.0
#define NEARLY_FULL_SHARE 0.05
#define AMPLE_FREE_BYTES (100 * GIB)

static bool has_spare_cpu(const struct slice *slice, const struct node_evidence *seen)
{
    return slice->of[SIGNAL_CORES] < 0.75 * seen->cores_allowed;
}

static double server_traffic(const double *of)
{
    return fmax(of[SIGNAL_SERVER_READ], of[SIGNAL_SERVER_WRITTEN]);
}

/* The traffic is the machine's. It is taken for the job's if the job itself reads or writes about as much. */
static bool uses_a_file_server(const double *of)
{
    double read = fmax(of[SIGNAL_READ], of[SIGNAL_TOTAL_READ]),
           written = fmax(of[SIGNAL_WRITTEN], of[SIGNAL_TOTAL_WRITTEN]);
    return server_traffic(of) >= NOTABLE_NETWORK_BYTES_A_SECOND &&
           (of[SIGNAL_SERVER_READ] == server_traffic(of) ? read : written) >= server_traffic(of) / 2;
}

double storage_read_rate(const double *of)
{
    bool reads = uses_a_file_server(of) && of[SIGNAL_SERVER_READ] == server_traffic(of);
    return fmax(of[SIGNAL_READ], reads ? fmin(of[SIGNAL_SERVER_READ], of[SIGNAL_TOTAL_READ]) : NAN);
}

double storage_write_rate(const double *of)
{
    bool writes = uses_a_file_server(of) && of[SIGNAL_SERVER_READ] != server_traffic(of);
    return fmax(of[SIGNAL_WRITTEN], writes ? fmin(of[SIGNAL_SERVER_WRITTEN], of[SIGNAL_TOTAL_WRITTEN]) : NAN);
}

/* Where the kernel does not say what a thread waits for, the machine's requests must be able to explain the wait. */
static double threads_awaiting_nfs(const double *of)
{
    if (!isnan(of[SIGNAL_AWAITING_NFS]))
        return of[SIGNAL_AWAITING_NFS];
    bool explains = of[SIGNAL_NFS_WAIT] >= fmin(of[SIGNAL_BLOCKED], 1) / 2 && of[SIGNAL_BLOCKED] > 0;
    return explains ? fmin(of[SIGNAL_BLOCKED], of[SIGNAL_NFS_WAIT]) : 0;
}

/* A write counts when it enters the page cache. The wait comes later, in close or fsync, when the job moves nothing. */
static bool flushes_to_a_server(const double *of, const struct node_evidence *seen)
{
    return of[SIGNAL_SERVER_WRITTEN] >= NOTABLE_BYTES_A_SECOND &&
           seen->job->written_bytes.value >= NOTABLE_BYTES_A_SECOND * seen->node->seconds;
}

/* One large write to NFS can wake the job for each page, so there the size of the requests tells more. */
static double bytes_for_each_wait(const double *of, double rate)
{
    bool knows_requests = uses_a_file_server(of) && of[SIGNAL_NFS_TRANSFERS] > 0;
    return fmax(rate / of[SIGNAL_SWITCHES], knows_requests ? server_traffic(of) / of[SIGNAL_NFS_TRANSFERS] : NAN);
}

/* Threads that work in one folder take turns, so a single one that waits for the server holds up the others. */
bool storage_waits_are_small_operations(const double *of)
{
    double bytes_a_wait = bytes_for_each_wait(of, fmax(storage_read_rate(of), storage_write_rate(of)));
    return threads_awaiting_nfs(of) > 0 && threads_awaiting_nfs(of) >= fmin(of[SIGNAL_BLOCKED], 1) / 2 &&
           !(bytes_a_wait >= SMALL_REQUEST_BYTES && server_traffic(of) >= NOTABLE_NETWORK_BYTES_A_SECOND);
}

/* RDMA is waited for by spinning, so neither wake-ups nor idle cores show it. The port is the job's if the machine is.
 */
static bool fills_an_rdma_port(const double *of)
{
    return of[SIGNAL_RDMA_LOAD] >= SATURATED && of[SIGNAL_CORES] >= fmax(0.75 * of[SIGNAL_MACHINE_CORES], 0.5) &&
           of[SIGNAL_MACHINE_CORES] > 0;
}

bool slice_waits_for_storage(const struct slice *slice, const void *context)
{
    const struct node_evidence *seen = context;
    const double *of = slice->of;
    double traffic = of[SIGNAL_READ] + of[SIGNAL_WRITTEN];
    /* Network file systems can leave the storage counters at zero. */
    bool moves_data =
        traffic >= NOTABLE_BYTES_A_SECOND || of[SIGNAL_TOTAL_READ] + of[SIGNAL_TOTAL_WRITTEN] >= NOTABLE_BYTES_A_SECOND;
    /* With a GPU, only the time in which that idles can be lost. */
    double notable = 0.3 * fmax(1 - fmax(of[SIGNAL_GPU_USE], 0) / 100, 0.3);
    bool sleeps_on_it =
        of[SIGNAL_BLOCKED] >= notable || (of[SIGNAL_BLOCKED] > 0 && of[SIGNAL_IO_STALL] >= notable && traffic > 0);
    /* Lustre's client sleeps in a way that does not count as blocked. */
    bool waits_for_a_server = (uses_a_file_server(of) && of[SIGNAL_BUSIEST_THREAD] < 50) ||
                              threads_awaiting_nfs(of) >= notable ||
                              (of[SIGNAL_BLOCKED] >= notable && flushes_to_a_server(of, seen));
    /* Asynchronous I/O blocks no thread. */
    bool saturates_a_disk =
        of[SIGNAL_DISK_BUSY] >= SATURATED && traffic >= fmax(of[SIGNAL_DISK_TRAFFIC] / 2, NOTABLE_BYTES_A_SECOND);
    /* A training loop spins while it waits, so with a GPU a busy thread proves nothing. */
    bool computes = of[SIGNAL_BUSIEST_THREAD] >= 85 && !(seen->timeline.working_gpus.count && sleeps_on_it);
    return ((moves_data && (sleeps_on_it || saturates_a_disk)) || waits_for_a_server) && !computes &&
           has_spare_cpu(slice, seen) && !slice_swaps(slice, seen) && !slice_has_busy_gpu(slice, seen);
}

bool slice_waits_for_network(const struct slice *slice, const void *context)
{
    const double *of = slice->of;
    double traffic = fmax(of[SIGNAL_RECEIVED], of[SIGNAL_SENT]);
    /* The traffic is the machine's. It is taken for the job's only if the job has a connection, and wakes often enough
     * to be moving it. */
    bool is_the_jobs = of[SIGNAL_NETWORKED] > 0 && of[SIGNAL_SWITCHES] >= fmax(10, traffic / (4 * MIB));
    bool is_heavy = of[SIGNAL_LINK_LOAD] >= SATURATED ||
                    (traffic >= NOTABLE_NETWORK_BYTES_A_SECOND && of[SIGNAL_BUSIEST_THREAD] < 50 &&
                     of[SIGNAL_CORES] < 0.5 * of[SIGNAL_NETWORKED]);
    return ((is_the_jobs && is_heavy && has_spare_cpu(slice, context)) || fills_an_rdma_port(of)) &&
           !slice_has_busy_gpu(slice, context) && !slice_waits_for_storage(slice, context);
}

static void report_small_operations(struct node_evidence *seen, const struct stretch *stretch)
{
    const double *mean = stretch->mean;
    struct finding *finding =
        finding_add(seen, "io_bound",
                    "The job waited for an NFS server in %s of the run, to open, create, delete or look up files.",
                    format_percent(percent_of_run(seen, stretch)).text);
    finding_bound(finding, seen, stretch, mean[SIGNAL_USER_CORES] / seen->cores_allowed);
    double seconds_a_request = mean[SIGNAL_NFS_WAIT] / mean[SIGNAL_NFS_REQUESTS];
    finding_note(finding, "threads_awaiting_nfs", threads_awaiting_nfs(mean));
    finding_note(finding, "nfs_requests_per_second", mean[SIGNAL_NFS_REQUESTS]);
    finding_note(finding, "nfs_milliseconds_per_request", 1000 * seconds_a_request);
    finding_note(finding, "blocked_threads", mean[SIGNAL_BLOCKED]);
    finding_note(finding, "mean_cores", mean[SIGNAL_CORES]);
    if (mean[SIGNAL_NFS_REQUESTS] < MIN_REQUESTS_A_SECOND || seconds_a_request > 1 / MIN_REQUESTS_A_SECOND)
        finding_advise(finding, "The server hardly answered. Tell its administrator, or work on a local disk.");
    else
        finding_advise(
            finding, "Each of these is a round trip to the server. Keep small files on a local disk, such as "
                     "/tmp or /dev/shm, and move them as one archive; keep a file open rather than opening it again.");
}

static void find_storage_waits(struct node_evidence *seen)
{
    struct stretch stretch = timeline_where(&seen->timeline, slice_waits_for_storage, seen);
    if (seen->timeline.working_gpus.count || percent_of_run(seen, &stretch) < MIN_PERCENT_OF_RUN)
        return;
    const double *mean = stretch.mean;
    if (storage_waits_are_small_operations(mean)) {
        report_small_operations(seen, &stretch);
        return;
    }
    bool counted = mean[SIGNAL_READ] + mean[SIGNAL_WRITTEN] >= NOTABLE_BYTES_A_SECOND;
    double read = mean[counted ? SIGNAL_READ : SIGNAL_TOTAL_READ],
           written = mean[counted ? SIGNAL_WRITTEN : SIGNAL_TOTAL_WRITTEN];
    double rate = fmax(read, written), bytes_a_wait = bytes_for_each_wait(mean, rate);
    struct finding *finding = finding_add(
        seen, "io_bound", "The job waited for %s in %s of the run, %s %s/s with %.1f cores busy.",
        uses_a_file_server(mean) ? "a file server" : "storage", format_percent(percent_of_run(seen, &stretch)).text,
        read > written ? "reading" : "writing", format_bytes(rate).text, mean[SIGNAL_CORES]);
    finding_bound(finding, seen, &stretch, mean[SIGNAL_USER_CORES] / seen->cores_allowed);
    finding_note(finding, "read_bytes_per_second", read);
    finding_note(finding, "written_bytes_per_second", written);
    if (uses_a_file_server(mean))
        finding_note(finding, "file_server_bytes_per_second", server_traffic(mean));
    finding_note(finding, "blocked_threads", mean[SIGNAL_BLOCKED]);
    finding_note(finding, "io_stall_percent", 100 * mean[SIGNAL_IO_STALL]);
    finding_note(finding, "mean_cores", mean[SIGNAL_CORES]);
    if (bytes_a_wait < SMALL_REQUEST_BYTES)
        finding_advise(finding, "It waits once for about every %s. %s", format_bytes(bytes_a_wait).text,
                       read > written
                           ? "Read in pieces of 4 MiB or more, in order, and pack small files into archives."
                           : "Write in pieces of 4 MiB or more, and call fsync once at the end, not for each record.");
    else
        finding_advise(finding, "%s storage that is faster than %s/s, such as a local SSD or /dev/shm%s.",
                       read > written ? "Copy the input to" : "Write to", format_bytes(rate).text,
                       read > written ? ", or read it only once" : ", or write less");
}

static void find_network_waits(struct node_evidence *seen)
{
    struct stretch stretch = timeline_where(&seen->timeline, slice_waits_for_network, seen);
    if (percent_of_run(seen, &stretch) < MIN_PERCENT_OF_RUN)
        return;
    const double *mean = stretch.mean;
    bool receives = mean[SIGNAL_RECEIVED] >= mean[SIGNAL_SENT], is_full = mean[SIGNAL_LINK_LOAD] >= SATURATED;
    bool spins = fills_an_rdma_port(mean);
    double rate = fmax(mean[SIGNAL_RECEIVED], mean[SIGNAL_SENT]);
    struct finding *finding = finding_add(
        seen, "network_bound", "For %s of the run the job kept %s%.1f cores busy, while the machine %s %s/s%s.",
        format_percent(percent_of_run(seen, &stretch)).text, spins ? "" : "only ", mean[SIGNAL_CORES],
        receives ? "received" : "sent", format_bytes(rate).text, is_full ? ", about all that its link carries" : "");
    finding_bound(finding, seen, &stretch, spins ? 0 : mean[SIGNAL_USER_CORES] / seen->cores_allowed);
    /* A job that polls on a timer wakes about this often, whoever's the traffic is. */
    if (!is_full && mean[SIGNAL_SWITCHES] < POLLING_SWITCHES_A_SECOND)
        finding->severity = SEVERITY_INFO;
    finding_note(finding, "received_bytes_per_second", mean[SIGNAL_RECEIVED]);
    finding_note(finding, "sent_bytes_per_second", mean[SIGNAL_SENT]);
    finding_note(finding, "link_load_percent", 100 * mean[SIGNAL_LINK_LOAD]);
    finding_note(finding, "mean_cores", mean[SIGNAL_CORES]);
    if (spins)
        finding_advise(finding,
                       "Exchange less than these %s over InfiniBand: put ranks that talk on one node, send lower "
                       "precision or less often, or use more ports.",
                       format_bytes(rate * stretch.seconds).text);
    else
        finding_advise(finding, "%s the %s%s, or %s.", receives ? "Keep a local copy of" : "Compress",
                       format_bytes(rate * stretch.seconds).text, receives ? "" : " that it sends",
                       is_full ? "use a faster link" : "move it over 8 connections at once");
}

static void check_filesystem(struct node_evidence *seen, const struct series *free_space)
{
    const struct series *used = node_series(seen->node, METRIC_FILESYSTEM_USED, free_space->entity);
    double least = free_space->minimum, size = series_total(used) + free_space->last_value,
           taken = free_space->first_value - least;
    double written = fmax(seen->job->written_bytes.value, seen->job->total_written_bytes.value);
    /* A full disk that the job does not write to is not its problem. */
    if (!(taken > 0.1 * least) || !(written >= taken / 2) ||
        !(least < fmin(NEARLY_FULL_SHARE * size, AMPLE_FREE_BYTES) || least < taken / 2))
        return;
    struct finding *finding = finding_add(
        seen, "disk_nearly_full", "The file system of %.*s was down to %s free of %s, after %s went in during the run.",
        TEXT_AT_MOST(150, free_space->entity), format_bytes(least).text, format_bytes(size).text,
        format_bytes(taken).text);
    finding->severity = least < 0.05 * taken ? SEVERITY_CRITICAL : SEVERITY_WARNING;
    finding->priority = 0.6;
    json_put_text(finding->evidence, "folder", free_space->entity);
    finding_note(finding, "least_free_bytes", least);
    finding_note(finding, "size_bytes", size);
    finding_note(finding, "taken_bytes", taken);
    finding_advise(
        finding,
        "Have at least %s free there before the next run, or write elsewhere (TMPDIR=FOLDER moves temporary files).",
        format_bytes(2 * taken).text);
}

void find_io_problems(struct node_evidence *seen)
{
    find_storage_waits(seen);
    find_network_waits(seen);
    size_t cursor = 0;
    for (const struct series *free_space; (free_space = node_next_series(seen->node, METRIC_FILESYSTEM_FREE, &cursor));)
        check_filesystem(seen, free_space);
}
