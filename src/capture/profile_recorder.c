#include "capture/profile_recorder.h"

#include "base/clock.h"
#include "base/message.h"

#include <math.h>
#include <sys/socket.h>
#include <unistd.h>

/* A job that ends sooner pays nothing for the profile. */
#define DELAY_SECONDS 0.05
#define FINISH_SECONDS 0.5
#define FINISH_AFTER_FAILURE_SECONDS 0.1

static void take_block(void *context, const uint8_t *payload, size_t size)
{
    struct profile_recorder *recorder = context;
    writer_add_profile(recorder->writer, payload, size);
}

/* The pair has no name, since any process that could reach the relay would get around Yama. */
static int open_relay(void *context, size_t slot)
{
    const struct profile_recorder *recorder = context;
    char type = RECORDER_RELAY;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    message_send(recorder->rank_table->peers[slot].socket, &(struct iovec){&type, 1}, 1, ends[1], MSG_DONTWAIT);
    close(ends[1]);
    return ends[0];
}

void profile_recorder_open(struct profile_recorder *recorder, const struct plan *plan,
                           const struct rank_table *rank_table, struct writer *writer)
{
    *recorder = (struct profile_recorder){.plan = plan, .rank_table = rank_table, .writer = writer};
    profiler_init(&recorder->profiler,
                  rank_table->all.kind == JOB_MACHINE ? PROFILE_OFF : profiler_depth(plan->settings),
                  (struct profiler_listener){take_block, open_relay, recorder});
    recorder->profiler.procfs = settings_text(plan->settings, SETTING_PROCFS);
}

static void write_news(struct profile_recorder *recorder)
{
    if (!recorder->profiler.has_news)
        return;
    recorder->profiler.has_news = false;
    records_merge(&recorder->records, &recorder->profiler.records);
    writer_take_records(recorder->writer, &recorder->records);
}

double profile_recorder_work(struct profile_recorder *recorder)
{
    const struct rank_table *rank_table = recorder->rank_table;
    double start = rank_table->all.started + DELAY_SECONDS;
    bool is_running = rank_table->all.stage == JOB_RUNNING;
    /* A profiler that waits for late ranks must still learn that the others have ended. */
    if (recorder->profiler.has_given_up || (!is_running && recorder->profiler.socket < 0))
        return INFINITY;
    if (clock_monotonic() < start)
        return start;
    profiler_follow_ranks(&recorder->profiler, rank_table->ranks, rank_table->count);
    write_news(recorder);
    return INFINITY;
}

void profile_recorder_collect(struct profile_recorder *recorder)
{
    profiler_collect(&recorder->profiler);
    write_news(recorder);
}

double profile_recorder_close(struct profile_recorder *recorder)
{
    bool must_hurry = recorder->plan->launch.launcher != LAUNCHER_NONE && rank_table_has_failure(recorder->rank_table);
    double seconds = must_hurry ? FINISH_AFTER_FAILURE_SECONDS : FINISH_SECONDS;
    double cpu_seconds = profiler_finish(&recorder->profiler, clock_monotonic() + seconds);
    write_news(recorder);
    records_free(&recorder->profiler.records);
    records_free(&recorder->records);
    return cpu_seconds;
}
