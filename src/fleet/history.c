#include "fleet/history.h"

#include <math.h>

struct point {
    long long step; /* Steps count from 1970, so that a point of an earlier round of the ring is seen to be empty. */
    float sum, count;
};

struct worker_lines {
    struct point points[HISTORY_LINES][HISTORY_POINTS];
};

const struct field *history_line_field(enum history_line line)
{
    return line == HISTORY_CPU   ? FIELD_OF(worker_row, cpu_percent)
           : line == HISTORY_GPU ? FIELD_OF(worker_row, gpu_percent)
                                 : FIELD_OF(worker_row, vram_fullest_percent);
}

static struct worker_lines *lines_of(struct fleet_history *history, const char *address)
{
    size_t place = text_index_add(&history->places, address, history->workers.count);
    return place < history->workers.count ? &history->workers.items[place] : ARRAY_PUSH(history->workers);
}

void fleet_history_add(struct fleet_history *history, const char *address, enum history_line line, double time,
                       double percent)
{
    if (!(fabs(percent) < 1e6 && time > 0 && time < 1e12))
        return;
    long long step = (long long)(time / history->step);
    struct point *point = &lines_of(history, address)->points[line][step % HISTORY_POINTS];
    if (point->step != step)
        *point = (struct point){step};
    point->sum += (float)percent;
    point->count++;
}

void fleet_history_update(struct fleet_history *history, const struct workers *workers, double now)
{
    struct fleet_history kept = {history->step, now};
    ARRAY_EACH (worker, *workers) {
        const char *address = worker->row.address;
        *lines_of(&kept, address) = *lines_of(history, address);
        for (enum history_line line = 0; line < HISTORY_LINES; line++)
            fleet_history_add(&kept, address, line, now,
                              value_figure((struct value){history_line_field(line), &worker->row}).value);
    }
    fleet_history_free(history);
    *history = kept;
}

void fleet_history_get(const struct fleet_history *history, const char *address, enum history_line line,
                       double percents[HISTORY_POINTS])
{
    size_t place;
    bool is_known = text_index_find(&history->places, address, &place);
    long long step = (long long)(history->now / history->step) - HISTORY_POINTS + 1;
    for (size_t i = 0; i < HISTORY_POINTS; i++, step++) {
        const struct point *point =
            is_known && step > 0 ? &history->workers.items[place].points[line][step % HISTORY_POINTS] : NULL;
        percents[i] = point && point->step == step ? roundf(point->sum / point->count) : NAN;
    }
}

void fleet_history_free(struct fleet_history *history)
{
    text_index_free(&history->places);
    free(history->workers.items);
}
