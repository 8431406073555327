#include "report/profile/trace_span.h"

#include "report/profile/profiles.h"

#include <math.h>

/* An event takes about 50 bytes in the file, and several times that in a browser. */
#define MOST_EVENTS 1e6
#define SHORTEST_SLICE_SECONDS 1.0
#define EVENTS_OF_BAR 2

static const double lengths[] = {0, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600, 6 * 3600, INFINITY};

/* A stack gives one event in each span that has a sample of it, and another if it waited for a CPU. */
static int count_events(void *context, const struct node *node, struct error *err)
{
    (void)err;
    double *events = context;
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        double length = fmax(lengths[i], SHORTEST_SLICE_SECONDS), spans = floor(node->profile.seconds / length) + 1;
        ARRAY_EACH (total, node->profile.totals)
            events[i] += fmin((double)total->samples, spans) * (total->queued_seconds > 0 ? 2 : 1) +
                         EVENTS_OF_BAR * total->seconds / length;
    }
    return 0;
}

int trace_span_choose(const struct run *run, double *seconds, struct error *err)
{
    double events[COUNT_OF(lengths)] = {0};
    if (profiles_visit(run, count_events, events, err) < 0)
        return -1;
    /* Where even one span gives too many, a time axis is still worth as many again. */
    double allowed = fmax(MOST_EVENTS, 2 * events[COUNT_OF(lengths) - 1]);
    size_t i = 0;
    while (events[i] > allowed)
        i++;
    *seconds = lengths[i];
    return 0;
}
