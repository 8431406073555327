#include "sensors/job/brief_peaks.h"

#include "base/scan.h"
#include "base/units.h"
#include "sensors/job/process_peak.h"

#include <math.h>

/* A bound that is closer than this to the known peak says nothing. Faults alone give a looser one than marks do. */
#define NOTABLE_SHARE 0.1
#define NOTABLE_BYTES (32 * MIB)
#define NOTABLE_BYTES_OF_ENDED (64 * MIB)
/* An attached job's growth is a figure too, and can be far less than its size. */
#define NOTABLE_SHARE_OF_GROWTH 0.05
#define NOTABLE_BYTES_OF_GROWTH (2 * MIB)
/* Where the cgroup's mark has risen by more than this allows, it was not the job's doing alone. */
#define BOUND_SLACK 1.1
#define QUIET_CGROUP_SECONDS 0.95
/* A shell script starts many small programs, whose faults add up although they run in turn. */
#define START_BYTES MIB
/* Work that goes on all the time, as in a build, is sampled like any level once so many samples have fallen into it. */
#define ENOUGH_CATCHES 8
#define MAX_TYPICAL_RATE_RATIO 8

static double read_huge_faults(struct peak_sources *sources)
{
    uint64_t count;
    const char *text = source_read(&sources->vmstat);
    return text && scan_keyed_u64(text, "thp_fault_alloc ", &count) ? (double)count : NAN;
}

void peak_sources_open(struct peak_sources *sources, const struct sensing *sensing, double job_bytes, double job_faults)
{
    sources->is_open = true;
    cgroup_peak_open(&sources->cgroup, sensing, job_bytes, job_faults);
    source_open(&sources->vmstat, "%s/vmstat", sensing->procfs);
    sources->huge_faults = read_huge_faults(sources);
}

void peak_sources_close(struct peak_sources *sources)
{
    cgroup_peak_close(&sources->cgroup);
    source_close(&sources->vmstat);
}

/* No process's counters tell huge pages from small ones, but the machine's do. */
static double spare_huge_bytes(struct peak_sources *sources, double now)
{
    if (sources->spare_huge_at != now) {
        double count = read_huge_faults(sources), faults = fmax(count - sources->huge_faults, 0);
        sources->spare_huge = fmax(most_bytes_faulted(faults, INFINITY) - sources->kept_huge, 0);
        sources->spare_huge_at = now;
        sources->huge_faults = count;
        sources->kept_huge = 0;
    }
    return sources->spare_huge;
}

static bool is_notable(const struct brief_peaks *peaks, double bytes, double known)
{
    if (peaks->start_bytes > 0)
        return bytes > known + fmax(NOTABLE_SHARE_OF_GROWTH * (known - peaks->start_bytes), NOTABLE_BYTES_OF_GROWTH);
    return bytes > known + fmax(NOTABLE_SHARE * known, NOTABLE_BYTES);
}

struct bounds {
    double of_living, of_all;
};

/* Processes that were new at the end are taken to have followed those that ended. */
static struct bounds bounds_of(const struct memory_interval *interval, double first, double last, double huge_bytes)
{
    double room = fmin(interval->huge_room, interval->room + huge_bytes);
    double unseen = fmax(interval->unseen, fmin(interval->unseen_huge, interval->unseen + huge_bytes));
    return (struct bounds){fmax(first, last) + room,
                           fmax(fmax(first, last - interval->new_process_bytes) + unseen, last) + room};
}

static struct bounds settle_huge_pages(const struct brief_peaks *peaks, const struct memory_interval *interval,
                                       struct peak_sample sample, struct peak_sources *sources)
{
    double known = fmax(peaks->largest_sampled, peaks->reached);
    struct bounds small = bounds_of(interval, peaks->last_bytes, sample.bytes, 0);
    struct bounds huge = bounds_of(interval, peaks->last_bytes, sample.bytes, INFINITY);
    if (!is_notable(peaks, huge.of_all, fmax(known, small.of_all)))
        return small;
    return bounds_of(interval, peaks->last_bytes, sample.bytes, spare_huge_bytes(sources, sample.now));
}

/* Returns the most that the job can have had. */
static double ask_cgroup(struct brief_peaks *peaks, double bound, struct peak_sample sample, struct cgroup_peak *cgroup)
{
    bool is_in_doubt = is_notable(peaks, bound, fmax(peaks->largest_sampled, peaks->reached));
    if (isnan(sample.job_faults) || !cgroup->mark_file.path ||
        (!is_in_doubt && sample.now < cgroup->read_at + QUIET_CGROUP_SECONDS))
        return INFINITY;
    struct cgroup_evidence evidence = cgroup_peak_read(cgroup, sample.bytes, sample.now);
    if (!is_in_doubt || evidence.ceiling > BOUND_SLACK * bound || !cgroup_peak_holds_job(cgroup, sample.job_faults))
        return INFINITY;
    if (evidence.is_reached)
        peaks->reached = fmax(peaks->reached, evidence.ceiling);
    return evidence.ceiling;
}

static void add_ended(struct brief_peaks *peaks, const struct memory_interval *interval, struct peak_sample sample,
                      struct bounds bounds)
{
    double rate = interval->unseen / (sample.now - peaks->last_time);
    if (interval->new_process_runs && rate > 0) {
        peaks->catches++;
        peaks->caught_bytes_a_second += rate;
    }
    if (bounds.of_all <= bounds.of_living)
        return;
    if (interval->ended_count + sample.unseen_processes <= 1) {
        peaks->of_one.bytes = fmax(peaks->of_one.bytes, bounds.of_all);
        double others = fmax(peaks->last_bytes - interval->ended_resident, sample.bytes - interval->new_process_bytes);
        peaks->of_one.without_them = fmax(peaks->of_one.without_them, others + interval->room);
        return;
    }
    struct possible_peak *worst = &peaks->of_several;
    double starts = isfinite(sample.unseen_processes) ? sample.unseen_processes * START_BYTES : 0;
    worst->without_their_starts = fmax(worst->without_their_starts, bounds.of_all - starts);
    if (bounds.of_all > worst->bytes) {
        worst->bytes = bounds.of_all;
        worst->bytes_a_second = rate;
    }
}

void brief_peaks_add(struct brief_peaks *peaks, const struct memory_interval *interval, struct peak_sample sample,
                     struct peak_sources *sources)
{
    if (sample.begins_attachment)
        peaks->start_bytes = sample.bytes;
    peaks->largest_sampled = fmax(peaks->largest_sampled, sample.bytes);
    peaks->largest_process = fmax(peaks->largest_process, interval->largest);
    peaks->reached = fmax(peaks->reached,
                          fmin(peaks->last_bytes + interval->rise.over_first, sample.bytes + interval->rise.over_last));
    if (!isnan(sample.job_faults))
        sources->kept_huge += interval->kept_huge;

    struct bounds bounds = settle_huge_pages(peaks, interval, sample, sources);
    double ceiling = ask_cgroup(peaks, bounds.of_all, sample, &sources->cgroup);
    bounds = (struct bounds){fmin(bounds.of_living, ceiling), fmin(bounds.of_all, ceiling)};
    if (interval->huge_room > 0)
        peaks->possible_of_living = fmax(peaks->possible_of_living, bounds.of_living);
    add_ended(peaks, interval, sample, bounds);
    peaks->last_time = sample.now;
    peaks->last_bytes = sample.bytes;
}

static double possible_of_several(const struct brief_peaks *peaks, double largest_mark, double known)
{
    const struct possible_peak *worst = &peaks->of_several;
    bool saw_the_largest = !isfinite(largest_mark) || peaks->largest_process >= largest_mark / 2;
    if (peaks->catches >= ENOUGH_CATCHES && saw_the_largest &&
        worst->bytes_a_second <= MAX_TYPICAL_RATE_RATIO * peaks->caught_bytes_a_second / peaks->catches)
        return 0;
    bool are_only_starts =
        largest_mark < SMALL_PROCESS_BYTES && worst->without_their_starts < known + NOTABLE_BYTES_OF_ENDED;
    return are_only_starts ? 0 : worst->bytes;
}

struct brief_peak brief_peaks_conclude(const struct brief_peaks *peaks, double largest_mark)
{
    double of_one = fmin(peaks->of_one.bytes, peaks->of_one.without_them + largest_mark);
    double known = fmax(fmax(peaks->largest_sampled, peaks->reached),
                        isfinite(largest_mark) ? largest_mark : peaks->largest_process);
    double of_ended = fmax(of_one, possible_of_several(peaks, largest_mark, known));
    double possible = fmax(peaks->possible_of_living, of_ended > known + NOTABLE_BYTES_OF_ENDED ? of_ended : 0);
    return (struct brief_peak){true, peaks->reached, is_notable(peaks, possible, known) ? possible : NAN};
}
