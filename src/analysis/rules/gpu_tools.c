#include "analysis/rules/gpu_tools.h"

#include "analysis/code/signs.h"
#include "analysis/code/thread_mix.h"
#include "analysis/profile/patterns.h"

#include <math.h>

bool job_shows(const struct node_evidence *seen, const char *signs)
{
    struct signs wanted = signs_of(&seen->path, signs);
    bool is_shown = false;
    for (size_t i = 0; i < seen->path.profile->totals.count && !is_shown; i++)
        is_shown = signs_in_total(&wanted, &seen->path.totals[i]);
    signs_free(&wanted);
    return is_shown;
}

bool job_uses_torch(const struct node_evidence *seen)
{
    enum launcher_kind launcher = launch_of(seen->node)->launcher;
    size_t cursor = 0;
    for (const struct series *cpu; (cpu = node_next_series(seen->node, METRIC_PROGRAM_CPU, &cursor));)
        if (matches_any(entity_name(cpu->entity), "pt_data_worker|pt_main_thread|pt_elastic|torchrun"))
            return true;
    return launcher == LAUNCHER_TORCHRUN || launcher == LAUNCHER_DEEPSPEED ||
           job_shows(seen, "*-packages/torch/* *; libtorch* *; <built-in torch*> *");
}

bool job_compiles_with_torch(const struct node_evidence *seen)
{
    return job_shows(seen, "*/torch/_dynamo/eval_frame.py *compile_wrapper|*OptimizedModule.*|*TorchDynamoContext.*; "
                           "*/torch/_dynamo/convert_frame.py *_compile; */torchinductor_* *");
}

bool job_pins_batches(const struct node_evidence *seen)
{
    return job_shows(seen,
                     "*/torch/utils/data/_utils/pin_memory.py *pin_memory*; * *THPVariable_pin_memory|*.pin_memory");
}

double loader_workers_of_rank(const struct node_evidence *seen)
{
    const struct critical_path *path = &seen->path;
    struct signs signs = signs_of(path, "@pt_data_worker; */torch/utils/data/_utils/worker.py _worker_loop");
    double most = 0;
    ARRAY_EACH (window, path->profile->windows.all) {
        double seconds = 0;
        WINDOW_EACH (count, path->profile, window) {
            const struct total_meaning *total = &path->totals[count->total];
            seconds += total->thread->tid == total->thread->pid && signs_in_total(&signs, total) ? count->seconds : 0;
        }
        most = fmax(most, seconds / window_seconds(window));
    }
    signs_free(&signs);
    return ceil(most / fmax((double)seen->ranks, 1) - 0.2);
}
