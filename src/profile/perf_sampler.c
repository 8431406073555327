#include "profile/perf_sampler.h"

struct perf_sampler *perf_sampler_new(struct layers *layers)
{
    (void)layers;
    return NULL;
}

bool perf_sampler_arm(struct perf_sampler *sampler, struct perf_thread **thread, pid_t tid, double switches_per_second)
{
    (void)sampler, (void)thread, (void)tid, (void)switches_per_second;
    return false;
}

void perf_sampler_await(struct perf_sampler *sampler)
{
    (void)sampler;
}

enum perf_outcome perf_sampler_collect(struct perf_sampler *sampler, struct perf_thread *thread, bool is_last_try,
                                       struct thread_state *state)
{
    (void)sampler, (void)thread, (void)is_last_try, (void)state;
    return PERF_MISSED;
}

void perf_sampler_forget(struct perf_sampler *sampler, struct perf_thread **thread)
{
    (void)sampler, (void)thread;
}
