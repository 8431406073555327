#include "analysis/hang/wait_signs.h"

#include "analysis/profile/origin.h"
#include "analysis/profile/patterns.h"
#include "analysis/profile/spins.h"
#include "base/text.h"

/* A name has at most 15 characters. */
#define RANK_THREADS "gloo_tcp_loop|pt_gloo_*|pt_nccl_*|pt_tcpstore*|NCCL *"
#define BACKGROUND_THREADS RANK_THREADS "|cuda-Evt*|cuda0*|jemalloc_bg_thd"
#define BACKGROUND_PROGRAMS \
    "mpirun*|mpiexec*|orterun|orted|prterun|prte|prted|hydra_*|torchrun|pt_elastic|wandb*|gpu_stats|nvidia-smi"
#define HEARTBEATS "*eartbeat*|*eart_beat*|*eartBeat*|*keepalive*|*keep_alive*|*eepAlive*|*atchdog*"
#define REMOTE_CLIENTS "ssh|rsh|srun|salloc|sbatch|qrsh|blaunch|pdsh|aprun|jsrun|docker|podman|kubectl"
/* An idle worker of these functions looks for its parent from time to time. */
#define WORKER_LOOPS "_worker_loop|_process_worker|*do_one_step"

#define TWO_SIDED_CALLS \
    "*Wait*|*.wait*|*Test*|*endrecv*|*MPI_I*probe|*.Iprobe|*.iprobe|*MPI_Win_*|MPI|torch.distributed"
#define SENDING_CALLS "*Send*|*send*"
#define RECEIVING_CALLS "*Recv*|*recv*|*robe"

/* The first row that matches counts. A NULL pattern matches all. */
static const struct sign_name {
    enum sign_kind kind;
    const char *functions, *files; /* The file of native code is its module. */
    const char *callers;
} names[] = {
    {SIGN_JOINS_RANKS, "MPI_Init*|PMPI_Init*|init_process_group"},
    {SIGN_BACKGROUND, NULL,
     "*/tqdm/_monitor.py|*/rich/live.py|*/multiprocessing/resource_tracker.py|*/multiprocessing/forkserver.py|"
     "*/multiprocessing/resource_sharer.py|*/loky/backend/resource_tracker.py|*/torch/distributed/elastic/agent/*|*/"
     "torch/_inductor/compile_worker/*|"
     "*/wandb/sdk/internal/*|*/wandb/sdk/interface/router*|*/tensorboard*/event_file_writer.py|*/sentry_sdk/monitor.py|"
     "*/pymongo/periodic_executor.py|*/prometheus_client/exposition.py"},
    {SIGN_BACKGROUND, "get|*.get", "*/queue.py|*/multiprocessing/queues.py", WORKER_LOOPS},
    {SIGN_RUNTIME, "gloo::*|c10d::*"},
    {SIGN_RUNTIME, NULL, "*/libpmix*|*/libopen-*|*/libucs.*|*/libfabric*|*/libpsm*|*/libcuda.*|*/libnccl*|*/librccl*"},
    {SIGN_AWAITS_WORKERS, "join|*.join", "*/threading.py|*/multiprocessing/*.py"},
    {SIGN_AWAITS_WORKERS, "*wait|*communicate", "*/subprocess.py"},
    {SIGN_AWAITS_WORKERS, "*result|wait|as_completed", "*/concurrent/futures/_base.py"},
    {SIGN_AWAITS_WORKERS, "*get|*wait|*next", "*/multiprocessing/pool.py"},
    {SIGN_AWAITS_WORKERS, "*retrieve|*_try_get_data", "*/joblib/parallel.py|*/torch/utils/data/dataloader.py"},
};

struct frame_sign {
    const struct sign_name *name;
    const char *rank_call;
    bool is_known, starts_worker, is_own_python;
};

static struct frame_sign sign_of_frame(struct wait_signs *signs, const struct profile_dictionary *dictionary,
                                       profile_id id)
{
    ARRAY_RESERVE(signs->frames, id + 1);
    struct frame_sign *sign = &signs->frames.items[id];
    if (sign->is_known)
        return *sign;
    struct frame_names frame = frame_names(dictionary, id);
    const struct spin_name *spin = spin_name_of(frame);
    *sign = (struct frame_sign){NULL, spin->is_for_ranks ? spin_target(spin, frame) : NULL, true, starts_worker(frame),
                                frame.is_python && origin_is_own(origin_of(frame, &(struct name_list){0}))};
    for (const struct sign_name *name = names; !sign->name && name < names + COUNT_OF(names); name++)
        if ((!name->functions || matches_any(frame.function, name->functions)) &&
            (!name->files || matches_any(frame.is_python ? frame.file : frame.module, name->files)))
            sign->name = name;
    return *sign;
}

/* The outermost sign counts, until the user's own code is called from under it. */
static struct stack_sign enter(struct wait_signs *signs, const struct profile_dictionary *dictionary, profile_id id)
{
    const struct profile_stack *stack = profile_stack(dictionary, id);
    struct stack_sign outer = signs->stacks.items[stack->caller];
    struct frame_sign frame = sign_of_frame(signs, dictionary, stack->frame);
    if (frame.starts_worker || frame.is_own_python)
        outer = (struct stack_sign){0};
    if (frame.rank_call && (outer.kind == SIGN_NONE || outer.kind == SIGN_RUNTIME))
        return (struct stack_sign){SIGN_RANK_CALL, frame.rank_call, stack->caller};
    if (!frame.name || outer.kind != SIGN_NONE)
        return outer;
    const char *caller = frame_names(dictionary, profile_stack(dictionary, stack->caller)->frame).function;
    return !frame.name->callers || matches_any(caller, frame.name->callers) ? (struct stack_sign){frame.name->kind}
                                                                            : outer;
}

struct stack_sign wait_signs_of_stack(struct wait_signs *signs, const struct profile_dictionary *dictionary,
                                      profile_id stack)
{
    ARRAY_RESERVE(signs->stacks, stack + 1);
    for (; signs->stacks.count <= stack; signs->stacks.count++)
        if (signs->stacks.count)
            signs->stacks.items[signs->stacks.count] = enter(signs, dictionary, (profile_id)signs->stacks.count);
    return signs->stacks.items[stack];
}

void wait_signs_free(struct wait_signs *signs)
{
    free(signs->stacks.items);
    free(signs->frames.items);
    *signs = (struct wait_signs){0};
}

bool thread_is_background(const struct profile_dictionary *dictionary, profile_id thread)
{
    const struct profile_thread *item = profile_thread(dictionary, thread);
    return matches_any(profile_text(dictionary, item->program), BACKGROUND_PROGRAMS) ||
           (item->tid != item->pid && matches_any(profile_text(dictionary, item->name), BACKGROUND_THREADS));
}

bool function_is_heartbeat(const char *function)
{
    return matches_any(function, HEARTBEATS);
}

bool thread_serves_ranks(const struct profile_dictionary *dictionary, profile_id thread)
{
    return matches_any(profile_text(dictionary, profile_thread(dictionary, thread)->name), RANK_THREADS);
}

bool thread_is_remote_client(const struct profile_dictionary *dictionary, profile_id thread)
{
    return matches_any(profile_text(dictionary, profile_thread(dictionary, thread)->program), REMOTE_CLIENTS);
}

unsigned rank_call_sides(const char *call)
{
    if (matches_any(call, TWO_SIDED_CALLS))
        return CALL_SENDS | CALL_RECEIVES;
    return matches_any(call, SENDING_CALLS) ? CALL_SENDS : matches_any(call, RECEIVING_CALLS) ? CALL_RECEIVES : 0;
}
