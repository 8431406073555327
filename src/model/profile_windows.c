#include "model/profile_windows.h"

#include <math.h>

#define MAX_WINDOWS 400
#define MAX_COUNTS 262144

static void begin_window(struct profile_windows *windows, double from, double to)
{
    *ARRAY_PUSH(windows->all) = (struct profile_window){from, to, windows->counts.count};
}

static void extend_window(struct profile_windows *windows, double to)
{
    struct profile_window *last = &windows->all.items[windows->all.count - 1];
    last->to = fmax(last->to, to);
}

void profile_windows_add(struct profile_windows *windows, struct window_count count)
{
    struct profile_window *last = &windows->all.items[windows->all.count - 1];
    if (count.total >= windows->latest_counts.capacity)
        ARRAY_RESERVE(windows->latest_counts, (size_t)count.total + 1);
    uint32_t *latest = &windows->latest_counts.items[count.total];
    if (*latest > last->first_count) {
        windows->counts.items[*latest - 1].seconds += count.seconds;
        windows->counts.items[*latest - 1].queued_seconds += count.queued_seconds;
        windows->counts.items[*latest - 1].touches += count.touches;
        return;
    }
    *ARRAY_PUSH(windows->counts) = count;
    *latest = (uint32_t)windows->counts.count;
    last->count_count++;
}

/* Each window of the copy joins `step` old ones. With NULL for `places`, the totals keep theirs. */
static struct profile_windows copy_windows(const struct profile_windows *windows, size_t step, const uint32_t *places)
{
    struct profile_windows copy = {.shortest_seconds = windows->shortest_seconds};
    ARRAY_EACH (window, windows->all) {
        if ((size_t)(window - windows->all.items) % step == 0)
            begin_window(&copy, window->from, window->to);
        extend_window(&copy, window->to);
        for (size_t i = 0; i < window->count_count; i++) {
            struct window_count count = windows->counts.items[window->first_count + i];
            count.total = places ? places[count.total] : count.total;
            profile_windows_add(&copy, count);
        }
    }
    return copy;
}

struct profile_windows profile_windows_renumbered(const struct profile_windows *windows, const uint32_t *places)
{
    return copy_windows(windows, 1, places);
}

void profile_windows_begin_slice(struct profile_windows *windows, double from, double to)
{
    if (windows->all.count >= MAX_WINDOWS || (windows->counts.count > MAX_COUNTS && windows->all.count > 1)) {
        struct profile_windows halved = copy_windows(windows, 2, NULL);
        halved.shortest_seconds = (from - windows->all.items[0].from) / (double)halved.all.count;
        profile_windows_free(windows);
        *windows = halved;
    }
    const struct profile_window *last = windows->all.count ? &windows->all.items[windows->all.count - 1] : NULL;
    /* Shares are of a window's length, so a slice without any joins its neighbour. */
    if (last && (last->to - last->from < windows->shortest_seconds || last->to == last->from || to == from))
        extend_window(windows, to);
    else
        begin_window(windows, from, to);
}

void profile_windows_free(struct profile_windows *windows)
{
    free(windows->all.items);
    free(windows->counts.items);
    free(windows->latest_counts.items);
    *windows = (struct profile_windows){0};
}
