#include "analysis/rounds.h"

#include "analysis/count_rates.h"
#include "analysis/join.h"
#include "analysis/results.h"
#include "analysis/spread.h"
#include "base/sort.h"
#include "base/text.h"

#include <ctype.h>
#include <math.h>

/* A region takes up to 2 kB of JSON, with its qualities. */
#define MAX_MARKS_OF_ROUNDS 2560
#define MIN_MARKS_A_ROUND 8

static void list_round(struct summary_round *round, const struct summary *own)
{
    round->round = own->run.round;
    round->state = own->run.state;
    round->exit_code = own->run.exit_code;
    round->wall_seconds = own->run.wall_seconds;
    round->mean_gpu_percent = own->resource_utilization.avg_gpu_utilization;
    round->spinning_seconds = summary_spinning_seconds(own);
    summary_job_copy(&round->job, &own->job);
    summary_energy_copy(&round->energy, &own->energy);
    ARRAY_EACH (result, own->results)
        summary_result_copy(ARRAY_PUSH(round->results), result);
}

static int largest_count_first(const void *a, const void *b)
{
    return -compare_numbers(((const struct summary_count *)a)->total.value,
                            ((const struct summary_count *)b)->total.value);
}

/* Every round lists the same names, which are the heaviest of the whole run. Its regions must be sorted. */
static void list_marks_of_rounds(struct summary *summary, struct summary *const *rounds, size_t count)
{
    size_t most = (size_t)fmax(MAX_MARKS_OF_ROUNDS / (double)count, MIN_MARKS_A_ROUND);
    struct text_index regions = {0}, counts = {0};
    ARRAY(struct summary_count) largest = {0};
    ARRAY_EACH (work, summary->counts)
        *ARRAY_PUSH(largest) = *work;
    ARRAY_SORT_STABLY(largest, largest_count_first);
    for (size_t i = 0; i < most && i < largest.count; i++)
        text_index_add(&counts, largest.items[i].name, i);
    for (size_t i = 0; i < most && i < summary->regions.count; i++)
        text_index_add(&regions, summary->regions.items[i].name, i);
    for (size_t i = 0; i < count; i++) {
        ARRAY_EACH (region, rounds[i]->regions)
            if (text_index_find(&regions, region->name, NULL))
                summary_region_copy(ARRAY_PUSH(summary->rounds.items[i].regions), region);
        ARRAY_EACH (work, rounds[i]->counts)
            if (text_index_find(&counts, work->name, NULL))
                summary_count_copy(ARRAY_PUSH(summary->rounds.items[i].counts), work);
    }
    free(largest.items);
    text_index_free(&regions);
    text_index_free(&counts);
}

#define SPREAD_OF(summary, member) spread_of(summary, offsetof(struct summary_round, member))

static struct summary_spread spread_of(const struct summary *summary, size_t offset)
{
    struct figure sum = figure_none("no round succeeded");
    struct value_spread values = value_spread_empty();
    ARRAY_EACH (round, summary->rounds) {
        if (!round_succeeded(summary, round))
            continue;
        struct figure one = value_figure(value_at(summary_round_type(), round, offset));
        sum = figure_add(sum, one);
        if (figure_known(one))
            value_spread_add(&values, one.value);
    }
    return (struct summary_spread){
        .mean = figure_derive(sum, values.mean),
        .deviation = values.count == 1 ? figure_unavailable("it takes two rounds")
                                       : figure_derive(sum, value_spread_deviation(&values)),
        .minimum = figure_derive(sum, values.minimum),
        .maximum = figure_derive(sum, values.maximum),
    };
}

void rounds_set_statistics(struct summary *summary)
{
    struct round_statistics *statistics = &summary->round_statistics;
    statistics->exists = true;
    statistics->count = 0;
    ARRAY_EACH (round, summary->rounds)
        statistics->count += round_succeeded(summary, round);
    statistics->wall_seconds = SPREAD_OF(summary, wall_seconds);
    statistics->cpu_seconds = SPREAD_OF(summary, job.cpu_seconds);
    statistics->cpu_percent = SPREAD_OF(summary, job.cpu_percent);
    statistics->gpu_percent = SPREAD_OF(summary, mean_gpu_percent);
    statistics->peak_memory_bytes = SPREAD_OF(summary, job.peak_memory_bytes);
    statistics->job_joules = SPREAD_OF(summary, energy.job.joules);
    statistics->job_watts = SPREAD_OF(summary, energy.job.mean_watts);
    statistics->metered_joules = SPREAD_OF(summary, energy.metered.joules);
    statistics->metered_watts = SPREAD_OF(summary, energy.metered.mean_watts);
    object_round(round_statistics_type(), statistics);
}

static void warn_of_missing_rounds(struct summary *summary, const struct summary_run *last)
{
    int planned = integer_or(integer_of(last->settings.of[SETTING_ROUNDS].number), 0);
    int begun = integer_or(last->round, 0), recorded = (int)summary->rounds.count;
    if (recorded < begun && last->folder)
        summary_add_warning(summary, "The recordings of %d earlier rounds are missing, and so are their figures.",
                            begun - recorded);
    if (begun < planned && last->folder && last->state != RUN_RUNNING)
        summary_add_warning(summary, "Only %d of the %d rounds were run.", begun, planned);
}

/* The verdict is the shown round's, and stands for the whole run only where the others agree. */
static void confine_verdict(struct summary *summary, struct summary *const *rounds, size_t count)
{
    char *verdict = summary->verdict;
    bool all_agree = true;
    for (size_t i = 0; i < count; i++)
        all_agree &= text_equal(rounds[i]->verdict, verdict);
    if (all_agree || !*text_or(verdict, ""))
        return;
    summary->verdict =
        xformat("In round %d, %c%s", integer_or(summary->run.round, 0), tolower((unsigned char)*verdict), verdict + 1);
    free(verdict);
}

static int heaviest_program_first(const void *a, const void *b)
{
    return -compare_numbers(((const struct summary_program *)a)->cpu_seconds,
                            ((const struct summary_program *)b)->cpu_seconds);
}

static int longest_region_first(const void *a, const void *b)
{
    return -compare_numbers(((const struct summary_region *)a)->seconds.value,
                            ((const struct summary_region *)b)->seconds.value);
}

static int longest_rank_region_first(const void *a, const void *b)
{
    return -compare_numbers(((const struct summary_rank_region *)a)->seconds.value,
                            ((const struct summary_rank_region *)b)->seconds.value);
}

static void sort_lists(struct summary *summary)
{
    ARRAY_SORT_STABLY(summary->programs, heaviest_program_first);
    ARRAY_SORT_STABLY(summary->regions, longest_region_first);
    ARRAY_EACH (rank, summary->ranks)
        ARRAY_SORT_STABLY(rank->regions, longest_rank_region_first);
}

struct summary *rounds_join(struct summary *const *rounds, size_t count, const struct summary *shown)
{
    counts_align_rounds(rounds, count);
    struct summary *summary = summary_copy(xmalloc(sizeof(*summary)), shown);
    struct join_input *inputs = xcalloc(count, sizeof(*inputs));
    for (size_t i = 0; i < count; i++) {
        inputs[i] = (struct join_input){rounds[i], rounds[i]->run.wall_seconds.value};
        list_round(summary_round_init(ARRAY_PUSH(summary->rounds)), rounds[i]);
    }
    join_rounds(summary_type(), summary, inputs, count);
    free(inputs);
    sort_lists(summary);
    results_join_rounds(summary);
    list_marks_of_rounds(summary, rounds, count);
    text_set(&summary->run.started, rounds[0]->run.started);
    warn_of_missing_rounds(summary, &rounds[count - 1]->run);
    confine_verdict(summary, rounds, count);
    object_round(summary_type(), summary);
    counts_derive(summary);
    rounds_set_statistics(summary);
    return summary;
}
