#include "analysis/count_rates.h"

#include "base/text.h"

static struct figure ratio(struct figure above, struct figure below)
{
    return figure_no_better_than(figure_derive(above, above.value / below.value), below);
}

void counts_derive(struct summary *summary)
{
    struct text_index places = {0};
    for (size_t i = 0; summary->counts.count && i < summary->regions.count; i++)
        text_index_add(&places, summary->regions.items[i].name, i);
    ARRAY_EACH (count, summary->counts) {
        size_t place;
        const struct summary_region *region =
            count->region && text_index_find(&places, count->region, &place) ? &summary->regions.items[place] : NULL;
        count->per_second = ratio(count->total, region ? region->seconds : summary->run.wall_seconds);
        count->joules_per_unit = ratio(region ? region->joules : summary->energy.metered.joules, count->total);
        count->job_joules_per_unit = ratio(region ? region->job_joules : summary->energy.job.joules, count->total);
    }
    text_index_free(&places);
}

void counts_align_rounds(struct summary *const *rounds, size_t count)
{
    struct text_index places = {0}, differing = {0};
    ARRAY(const char *) regions = {0};
    for (size_t i = 0; i < count; i++) {
        ARRAY_EACH (work, rounds[i]->counts) {
            size_t place = text_index_add(&places, work->name, regions.count);
            if (place >= regions.count)
                *ARRAY_PUSH(regions) = work->region;
            else if (regions.items[place] != work->region && !text_equal(regions.items[place], work->region))
                text_index_add(&differing, work->name, 0);
        }
    }
    for (size_t i = 0; i < count; i++) {
        ARRAY_EACH (work, rounds[i]->counts)
            if (text_index_find(&differing, work->name, NULL))
                text_set(&work->region, NULL);
        counts_derive(rounds[i]);
    }
    free((void *)regions.items);
    text_index_free(&places);
    text_index_free(&differing);
}
