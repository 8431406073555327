#include "analysis/rank_code.h"

#include "analysis/rules/finding_code.h"
#include "base/text.h"

#include <math.h>

/* A line that is lighter than the last of these on some node counts as absent there. */
#define LINES_KEPT 8

enum measure {
    BY_ALL,
    BY_SLOWEST,
    BY_PHASES,
    BY_WAITING,
    MEASURE_COUNT,
};

struct line_key {
    profile_id frame_or_program;
    uint32_t is_own, wait, is_for_ranks;
};

struct line_sum {
    double of[MEASURE_COUNT];
    bool is_kept;
};

static struct line_key key_of(const struct total_meaning *total)
{
    bool is_own = origin_is_own(total->place.origin);
    return (struct line_key){is_own ? total->place.frame : total->thread->program, is_own, total->wait.kind,
                             total->wait.rank_call != NULL};
}

static void keep_heaviest(struct line_sum *sums, size_t count, enum measure measure)
{
    double limit = INFINITY;
    for (int kept = 0; kept < LINES_KEPT; kept++) {
        struct line_sum *next = NULL;
        for (struct line_sum *sum = sums; sum < sums + count; sum++)
            if (sum->of[measure] > (next ? next->of[measure] : 0) &&
                (sum->of[measure] < limit || (sum->of[measure] == limit && !sum->is_kept)))
                next = sum;
        if (!next)
            return;
        next->is_kept = true;
        limit = next->of[measure];
    }
}

static void add_line(struct rank_lines *lines, const struct critical_path *path, const uint32_t *line_of_total,
                     uint32_t number, const struct line_sum *sum)
{
    const struct profile_window whole = {0};
    const struct total_meaning *heaviest = NULL;
    struct code_places places;
    code_places_start(&places, path);
    for (size_t i = 0; i < path->profile->totals.count; i++) {
        const struct total_meaning *total = &path->totals[i];
        if (line_of_total[i] != number)
            continue;
        code_places_add(&places, (struct path_step){&whole, total, NULL, total->total->seconds});
        heaviest = heaviest && heaviest->total->seconds >= total->total->seconds ? heaviest : total;
    }
    code_places_finish(&places);
    if (heaviest && places.all.count) {
        const struct code_place *place = places.all.items;
        struct rank_line line = {
            .function = xformat("%s %s", place->program, place->is_own ? place->function : ""),
            .name = xstrdup(place_name(place).text),
            .activity = xstrdup(place_activity(place).text),
            .rank_call = text_duplicate(heaviest->wait.rank_call),
            .wait = heaviest->wait.kind,
            .seconds = sum->of[BY_ALL] + sum->of[BY_WAITING],
            .slowest_seconds = sum->of[BY_SLOWEST],
            .phase_excess = sum->of[BY_PHASES],
        };
        code_list_add(&line.code, place, place->seconds);
        *ARRAY_PUSH(*lines) = line;
    }
    code_places_free(&places);
}

void rank_lines_of_node(struct rank_lines *lines, const struct critical_path *path, const uint32_t *members,
                        uint32_t slowest, const double *phase_excess)
{
    size_t totals = path->profile->totals.count;
    struct item_set keys = {0};
    uint32_t *line_of_total = xcalloc(totals + 1, sizeof(*line_of_total));
    struct line_sum *sums = xcalloc(totals + 1, sizeof(*sums));
    for (size_t i = 0; i < totals; i++) {
        if (!members[i])
            continue;
        struct line_key key = key_of(&path->totals[i]);
        line_of_total[i] = item_set_add(&keys, &key, sizeof(key));
        double *of = sums[line_of_total[i] - 1].of, seconds = path->totals[i].total->seconds;
        of[key.is_for_ranks ? BY_WAITING : BY_ALL] += seconds;
        of[BY_SLOWEST] += !key.is_for_ranks && members[i] == slowest ? seconds : 0;
        of[BY_PHASES] += key.is_for_ranks ? 0 : phase_excess[i];
    }
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        keep_heaviest(sums, item_set_size(&keys), measure);
    for (uint32_t number = 1; number <= item_set_size(&keys); number++)
        if (sums[number - 1].is_kept)
            add_line(lines, path, line_of_total, number, &sums[number - 1]);
    item_set_free(&keys);
    free(line_of_total);
    free(sums);
}

void rank_lines_free(struct rank_lines *lines)
{
    ARRAY_EACH (line, *lines) {
        free(line->function);
        free(line->name);
        free(line->activity);
        free(line->rank_call);
        code_list_free(&line->code);
    }
    free(lines->items);
}
