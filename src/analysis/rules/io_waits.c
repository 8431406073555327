#include "analysis/rules/io_waits.h"

#include "analysis/rules/memory.h"
#include "base/units.h"

#include <math.h>

#define NOTABLE_NETWORK_BYTES_A_SECOND 5e5

static bool has_spare_cpu(const struct slice *slice, const struct node_evidence *seen)
{
    return slice->of[SIGNAL_CORES] < 0.75 * seen->cores_allowed;
}

double file_server_rate(const double *of)
{
    return fmax(of[SIGNAL_SERVER_READ], of[SIGNAL_SERVER_WRITTEN]);
}

/* The traffic is the machine's. It is taken for the job's if the job itself reads or writes about as much. */
bool uses_a_file_server(const double *of)
{
    double read = fmax(of[SIGNAL_READ], of[SIGNAL_TOTAL_READ]),
           written = fmax(of[SIGNAL_WRITTEN], of[SIGNAL_TOTAL_WRITTEN]);
    return file_server_rate(of) >= NOTABLE_NETWORK_BYTES_A_SECOND &&
           (of[SIGNAL_SERVER_READ] == file_server_rate(of) ? read : written) >= file_server_rate(of) / 2;
}

double storage_read_rate(const double *of)
{
    bool reads = uses_a_file_server(of) && of[SIGNAL_SERVER_READ] == file_server_rate(of);
    return fmax(of[SIGNAL_READ], reads ? fmin(of[SIGNAL_SERVER_READ], of[SIGNAL_TOTAL_READ]) : NAN);
}

double storage_write_rate(const double *of)
{
    bool writes = uses_a_file_server(of) && of[SIGNAL_SERVER_READ] != file_server_rate(of);
    return fmax(of[SIGNAL_WRITTEN], writes ? fmin(of[SIGNAL_SERVER_WRITTEN], of[SIGNAL_TOTAL_WRITTEN]) : NAN);
}

/* Where the kernel does not say what a thread waits for, the machine's requests must be able to explain the wait. */
double threads_awaiting_nfs(const double *of)
{
    if (!isnan(of[SIGNAL_AWAITING_NFS]))
        return of[SIGNAL_AWAITING_NFS];
    bool explains = of[SIGNAL_NFS_WAIT] >= fmin(of[SIGNAL_BLOCKED], 1) / 2 && of[SIGNAL_BLOCKED] > 0;
    return explains ? fmin(of[SIGNAL_BLOCKED], of[SIGNAL_NFS_WAIT]) : 0;
}

/* A write counts when it enters the page cache. The wait comes later, in close or fsync, when the job moves nothing. */
static bool flushes_to_a_server(const double *of, const struct node_evidence *seen)
{
    return of[SIGNAL_SERVER_WRITTEN] >= NOTABLE_STORAGE_BYTES_A_SECOND &&
           seen->job->written_bytes.value >= NOTABLE_STORAGE_BYTES_A_SECOND * seen->node->seconds;
}

/* One large write to NFS can wake the job for each page, so there the size of the requests tells more. */
double bytes_for_each_wait(const double *of, double rate)
{
    bool knows_requests = uses_a_file_server(of) && of[SIGNAL_NFS_TRANSFERS] > 0;
    return fmax(rate / of[SIGNAL_SWITCHES], knows_requests ? file_server_rate(of) / of[SIGNAL_NFS_TRANSFERS] : NAN);
}

/* Threads that work in one folder take turns, so a single one that waits for the server holds up the others. */
bool storage_waits_are_small_operations(const double *of)
{
    double bytes_a_wait = bytes_for_each_wait(of, fmax(storage_read_rate(of), storage_write_rate(of)));
    return threads_awaiting_nfs(of) > 0 && threads_awaiting_nfs(of) >= fmin(of[SIGNAL_BLOCKED], 1) / 2 &&
           !(bytes_a_wait >= SMALL_REQUEST_BYTES && file_server_rate(of) >= NOTABLE_NETWORK_BYTES_A_SECOND);
}

/* RDMA is waited for by spinning, so neither wake-ups nor idle cores show it. The port is the job's if the machine is.
 */
bool fills_an_rdma_port(const double *of)
{
    return of[SIGNAL_RDMA_LOAD] >= SATURATED_SHARE && of[SIGNAL_CORES] >= fmax(0.75 * of[SIGNAL_MACHINE_CORES], 0.5) &&
           of[SIGNAL_MACHINE_CORES] > 0;
}

bool slice_waits_for_storage(const struct slice *slice, const void *context)
{
    const struct node_evidence *seen = context;
    const double *of = slice->of;
    double traffic = of[SIGNAL_READ] + of[SIGNAL_WRITTEN];
    /* Network file systems can leave the storage counters at zero. */
    bool moves_data = traffic >= NOTABLE_STORAGE_BYTES_A_SECOND ||
                      of[SIGNAL_TOTAL_READ] + of[SIGNAL_TOTAL_WRITTEN] >= NOTABLE_STORAGE_BYTES_A_SECOND;
    /* With a GPU, only the time in which that idles can be lost. */
    double notable = 0.3 * fmax(1 - fmax(of[SIGNAL_GPU_USE], 0) / 100, 0.3);
    bool sleeps_on_it =
        of[SIGNAL_BLOCKED] >= notable || (of[SIGNAL_BLOCKED] > 0 && of[SIGNAL_IO_STALL] >= notable && traffic > 0);
    /* Lustre's client sleeps in a way that does not count as blocked. */
    bool waits_for_a_server = (uses_a_file_server(of) && of[SIGNAL_BUSIEST_THREAD] < 50) ||
                              threads_awaiting_nfs(of) >= notable ||
                              (of[SIGNAL_BLOCKED] >= notable && flushes_to_a_server(of, seen));
    /* Asynchronous I/O blocks no thread. */
    bool saturates_a_disk = of[SIGNAL_DISK_BUSY] >= SATURATED_SHARE &&
                            traffic >= fmax(of[SIGNAL_DISK_TRAFFIC] / 2, NOTABLE_STORAGE_BYTES_A_SECOND);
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
    bool is_heavy = of[SIGNAL_LINK_LOAD] >= SATURATED_SHARE ||
                    (traffic >= NOTABLE_NETWORK_BYTES_A_SECOND && of[SIGNAL_BUSIEST_THREAD] < 50 &&
                     of[SIGNAL_CORES] < 0.5 * of[SIGNAL_NETWORKED]);
    return ((is_the_jobs && is_heavy && has_spare_cpu(slice, context)) || fills_an_rdma_port(of)) &&
           !slice_has_busy_gpu(slice, context) && !slice_waits_for_storage(slice, context);
}
