/* Samples a running thread. Its native stack comes a moment later, or when it next gets a CPU. */
#pragma once

#include "profile/sample.h"

/* Counts the sample, or leaves the thread armed. */
void running_sample(struct sample *sample, double seconds);
/* Counts an armed thread's sample if it has come. With `is_last_try`, it is counted in any case. */
void running_collect(struct sampler *sampler, struct target_process *process, struct target_thread *thread,
                     bool is_last_try);
void running_collect_all(struct sampler *sampler, bool is_last_try);
/* Waits briefly for the threads that were just armed, and collects their samples. */
void running_await(struct sampler *sampler);
