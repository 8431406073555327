/* Findings about storage and the network. */
#include "analysis/code/thread_mix.h"
#include "analysis/rules/finding.h"
#include "analysis/rules/io_waits.h"
#include "analysis/rules/waits.h"
#include "base/units.h"

#include <math.h>

#define MIN_PERCENT_OF_RUN 25
#define POLLING_SWITCHES_A_SECOND 30
#define MIN_REQUESTS_A_SECOND 1.0

static void report_small_operations(struct node_evidence *seen, const struct stretch *stretch)
{
    const double *mean = stretch->mean;
    struct finding *finding = finding_add(
        seen, "The job waited for an NFS server in %s of the run, to open, create, delete or look up files.",
        format_percent(percent_of_run(seen, stretch)).text);
    finding_bound(finding, seen, stretch, mean[SIGNAL_USER_CORES] / seen->cores_allowed);
    double seconds_a_request = mean[SIGNAL_NFS_WAIT] / mean[SIGNAL_NFS_REQUESTS];
    finding->evidence.threads_awaiting_nfs = threads_awaiting_nfs(mean);
    finding->evidence.nfs_requests_per_second = mean[SIGNAL_NFS_REQUESTS];
    finding->evidence.nfs_milliseconds_per_request = 1000 * seconds_a_request;
    finding->evidence.blocked_threads = mean[SIGNAL_BLOCKED];
    finding->evidence.mean_cores = mean[SIGNAL_CORES];
    if (mean[SIGNAL_NFS_REQUESTS] < MIN_REQUESTS_A_SECOND || seconds_a_request > 1 / MIN_REQUESTS_A_SECOND)
        finding_advise(finding, "The server hardly answered. Tell its administrator, or work on a local disk.");
    else
        finding_advise(
            finding, "Each of these is a round trip to the server. Keep small files on a local disk, such as "
                     "/tmp or /dev/shm, and move them as one archive; keep a file open rather than opening it again.");
}

static void find_storage_waits_in_counters(struct node_evidence *seen)
{
    struct stretch stretch = timeline_where(&seen->timeline, slice_waits_for_storage, seen);
    if (seen->timeline.working_gpus.count || percent_of_run(seen, &stretch) < MIN_PERCENT_OF_RUN)
        return;
    const double *mean = stretch.mean;
    if (storage_waits_are_small_operations(mean)) {
        report_small_operations(seen, &stretch);
        return;
    }
    bool counted = mean[SIGNAL_READ] + mean[SIGNAL_WRITTEN] >= NOTABLE_STORAGE_BYTES_A_SECOND;
    double read = mean[counted ? SIGNAL_READ : SIGNAL_TOTAL_READ],
           written = mean[counted ? SIGNAL_WRITTEN : SIGNAL_TOTAL_WRITTEN];
    double rate = fmax(read, written), bytes_a_wait = bytes_for_each_wait(mean, rate);
    struct finding *finding = finding_add(
        seen, "The job waited for %s in %s of the run, %s %s/s with %.1f cores busy.",
        uses_a_file_server(mean) ? "a file server" : "storage", format_percent(percent_of_run(seen, &stretch)).text,
        read > written ? "reading" : "writing", format_bytes(rate).text, mean[SIGNAL_CORES]);
    finding_bound(finding, seen, &stretch, mean[SIGNAL_USER_CORES] / seen->cores_allowed);
    finding->evidence.read_bytes_per_second = read;
    finding->evidence.written_bytes_per_second = written;
    if (uses_a_file_server(mean))
        finding->evidence.file_server_bytes_per_second = file_server_rate(mean);
    finding->evidence.blocked_threads = mean[SIGNAL_BLOCKED];
    finding->evidence.io_stall_percent = 100 * mean[SIGNAL_IO_STALL];
    finding->evidence.mean_cores = mean[SIGNAL_CORES];
    if (bytes_a_wait < SMALL_REQUEST_BYTES)
        finding_advise(finding, "It waits once for about every %s. %s", format_bytes(bytes_a_wait).text,
                       read > written ? "Read in pieces of 4 MiB or more, in order, and pack small files into archives."
                                      : "Write in pieces of 4 MiB or more, into few files, and sync only at the end.");
    else
        finding_advise(finding, "%s storage that is faster than %s/s, such as a local SSD or /dev/shm%s.",
                       read > written ? "Copy the input to" : "Write to", format_bytes(rate).text,
                       read > written ? ", or read it only once" : ", or write less");
}

static void find_network_waits_in_counters(struct node_evidence *seen)
{
    struct stretch stretch = timeline_where(&seen->timeline, slice_waits_for_network, seen);
    if (percent_of_run(seen, &stretch) < MIN_PERCENT_OF_RUN)
        return;
    const double *mean = stretch.mean;
    bool receives = mean[SIGNAL_RECEIVED] >= mean[SIGNAL_SENT], is_full = mean[SIGNAL_LINK_LOAD] >= SATURATED_SHARE;
    bool spins = fills_an_rdma_port(mean);
    double rate = fmax(mean[SIGNAL_RECEIVED], mean[SIGNAL_SENT]);
    struct finding *finding = finding_add(
        seen, "For %s of the run the job kept %s%.1f cores busy, while the machine %s %s/s%s.",
        format_percent(percent_of_run(seen, &stretch)).text, spins ? "" : "only ", mean[SIGNAL_CORES],
        receives ? "received" : "sent", format_bytes(rate).text, is_full ? ", about all that its link carries" : "");
    finding_bound(finding, seen, &stretch, spins ? 0 : mean[SIGNAL_USER_CORES] / seen->cores_allowed);
    /* A job that polls on a timer wakes about this often, whoever's the traffic is. */
    if (!is_full && mean[SIGNAL_SWITCHES] < POLLING_SWITCHES_A_SECOND)
        finding->severity = SEVERITY_INFO;
    finding->evidence.received_bytes_per_second = mean[SIGNAL_RECEIVED];
    finding->evidence.sent_bytes_per_second = mean[SIGNAL_SENT];
    finding->evidence.link_load_percent = 100 * mean[SIGNAL_LINK_LOAD];
    finding->evidence.mean_cores = mean[SIGNAL_CORES];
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

/* The code may also have waited outside the span that the counters gave. */
static void add_code_within_span(struct finding *finding, const struct code_place *place)
{
    double within = 0;
    ARRAY_EACH (step, place->steps) {
        double overlap = fmin(step->window->to, finding->to) - fmax(step->window->from, finding->from);
        within += step->seconds * fmax(overlap, 0) / window_seconds(step->window);
    }
    finding_add_code(finding, place, (finding->to - finding->from) * place->seconds / within);
}

/* The counters tell how much was moved, and the profile by which code. Either can raise the finding alone. */
static void add_code(struct node_evidence *seen, enum wait_kind kind, enum advice_case what)
{
    const struct code_place *place = long_wait_of(seen, kind);
    if (!place || finding_exists(seen, RULE_SHORT_PROCESSES))
        return;
    bool is_fault = wait_is_avoidable(place, what) && advice_for(place, what, seen->cores_allowed).is_fault;
    if (!finding_exists(seen, seen->rule->id)) {
        if (is_fault)
            finding_of_wait(seen, place, what);
        return;
    }
    struct finding *finding = &seen->findings.items[seen->findings.count - 1];
    finding_say(finding, "That was in %s%s.", place_name(place).text, place_call(place).text);
    add_code_within_span(finding, place);
    if (!is_fault)
        return;
    finding_advise_place(finding, seen, place, what);
    finding->most_gain = fmax(finding->most_gain, place->seconds);
    finding->priority = fmax(finding->priority, share_of_run(seen, place->seconds));
    finding->severity = SEVERITY_WARNING;
}

void find_storage_waits(struct node_evidence *seen)
{
    find_storage_waits_in_counters(seen);
    add_code(seen, WAIT_STORAGE, CASE_STORAGE);
}

void find_network_waits(struct node_evidence *seen)
{
    find_network_waits_in_counters(seen);
    add_code(seen, WAIT_NETWORK, CASE_REQUESTS);
}
