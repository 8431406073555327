#include "profile/sleep_rate.h"

#include "base/scan.h"
#include "sensors/source.h"

#include <math.h>

/* A thread that has had little CPU in one tick has not changed its habits, so its rate only fades. */
#define DECAY 0.7
/* Below this rate it does not matter why a thread switches, so the dear file that tells is not read. */
#define NOTABLE_SWITCHES_PER_SECOND 4000.0
#define SHARE_SECONDS 0.5

/* A rank that yields while it spins switches without end, and loses nothing if that takes longer. */
static void read_involuntary_share(struct sleep_rate *rate, pid_t tid)
{
    char text[8192];
    uint64_t voluntary, involuntary;
    if (!path_read_text(text, sizeof(text), "/proc/%d/task/%d/status", (int)tid, (int)tid) ||
        !scan_keyed_u64(text, "voluntary_ctxt_switches:", &voluntary) ||
        !scan_keyed_u64(text, "nonvoluntary_ctxt_switches:", &involuntary))
        return;
    double slept = (double)(voluntary - rate->voluntary), displaced = (double)(involuntary - rate->involuntary);
    rate->involuntary_share = displaced / fmax(slept + displaced, 1);
    rate->voluntary = voluntary;
    rate->involuntary = involuntary;
}

void sleep_rate_update(struct sleep_rate *rate, pid_t tid, double switches_per_second, double now)
{
    if (switches_per_second > NOTABLE_SWITCHES_PER_SECOND && now >= rate->share_due) {
        rate->share_due = now + SHARE_SECONDS;
        read_involuntary_share(rate, tid);
    }
    rate->per_second = fmax(switches_per_second * (1 - rate->involuntary_share), rate->per_second * DECAY);
}
