#include "analysis/profile/spins.h"

#include "analysis/profile/patterns.h"
#include "model/built_in.h"

#define MPI_CALLS                                                                                                  \
    "*MPI_Wait*|*MPI_Test*|*MPI_Barrier|*MPI_Recv*|*MPI_Mrecv*|*MPI_Send|*MPI_Ssend|*MPI_Sendrecv*|*MPI_Probe|"    \
    "*MPI_Iprobe|*MPI_Mprobe|*MPI_Improbe|*MPI_Bcast*|*MPI_Reduce|*MPI_Reduce_scatter*|*MPI_Allreduce*|"           \
    "*MPI_Gather*|*MPI_Allgather*|*MPI_Scatter*|*MPI_Alltoall*|*MPI_Scan|*MPI_Exscan|*MPI_Neighbor_*|"             \
    "*MPI_Win_fence|*MPI_Win_wait|*MPI_Win_lock*|*MPI_Win_unlock*|*MPI_Win_flush*|*MPI_Comm_split*|*MPI_Comm_dup|" \
    "*MPI_Comm_create*|*MPI_Finalize"
#define MPI4PY_CALLS                                                                                             \
    "*ait|*aitall|*aitany|*aitsome|*arrier|*ecv|*.Send|*.send|*Ssend|*ssend|*robe|*cast|*educe|*educe_scatter*|" \
    "*ather|*atherv|*catter|*catterv|*lltoall*|*Fence"
#define TORCH_COLLECTIVES "all_*|barrier|monitored_barrier|broadcast*|reduce*|gather*|scatter*|send*|recv*"
#define MPI_LIBRARIES                                                                                   \
    "libmpi.*|libmpi_*|libmpich*|libmpifort*|libopen-*|mca_*|libmca_*|libpmi*|libucp*|libuct*|libucs*|" \
    "libucc*|libhcoll*|libfabric*|lib*-fi.so|libpsm*|libibverbs*|libmlx*|libefa*|libcxi*|libevent*"
#define GPU_LIBRARIES "libcuda.*|libcudart*|libamdhip*|libhsa-*"

/* The first row that matches counts. Of the rows that a stack meets, the outermost gives the target. */
static const struct spin_name names[] = {
    /* A runtime copies and reduces data, and runs the user's code, under the same calls in which it waits. */
    {"*memcpy*|*memmove*|*memset*|process_vm_*|ompi_op_*|opal_convertor_*|opal_datatype_*|opal_generic_simple_*|"
     "MPIR_SUM|MPIR_PROD|MPIR_MAXF|MPIR_MINF|*_Reduce_local*|MPIR_Localcopy*|MPIR_Typerep_*|yaks*|__kmp_invoke_*",
     NULL, SPIN_WORK},
    {NULL, "mca_op_*", SPIN_WORK},

    {MPI_CALLS, NULL, SPIN_WAITS, WAIT_SPIN, .is_for_ranks = true},
    /* Fortran's binding jumps here, and so leaves no frame with the call's own name. */
    {"ompi_mpi_finalize", NULL, SPIN_WAITS, WAIT_SPIN, "MPI_Finalize", true},
    {"opal_progress|ompi_request_default_wait*|ompi_sync_wait_mt|MPIR_Wait*|MPIC_Wait|MPID_Progress_*|"
     "MPIDI_*rogress*|ucp_worker_progress|ofi_cq_read*|psm2_poll|psm3_poll",
     NULL, SPIN_WAITS, WAIT_SPIN, "MPI", true},
    {"MPIR_*|MPID*|MPIC_*|ompi_*|opal_*|mca_*", NULL, SPIN_PART},
    {NULL, MPI_LIBRARIES, SPIN_PART},
    /* This tells even where there are no native stacks. */
    {MPI4PY_CALLS, MPI4PY_FILE, SPIN_LEAF, WAIT_SPIN, .is_for_ranks = true},

    /* PyTorch blocks while it waits for other ranks, so a thread that runs here works. */
    {TORCH_COLLECTIVES, "*/torch/distributed/distributed_c10d.py", SPIN_WORK, .is_for_ranks = true},
    {"c10d::Reducer::finalize_backward", NULL, SPIN_WORK, WAIT_NONE, "DistributedDataParallel's all-reduce", true},
    {"c10d::*Work::wait*", NULL, SPIN_WORK, WAIT_NONE, "torch.distributed", true},

    {"GOMP_critical_*|GOMP_atomic_*|__kmpc_critical*", NULL, SPIN_WAITS, WAIT_SPIN, "OpenMP critical section"},
    {"omp_set_lock*|omp_set_nest_lock*|__kmpc_set_lock", NULL, SPIN_WAITS, WAIT_SPIN, "OpenMP lock"},
    {"GOMP_ordered_start|__kmpc_ordered", NULL, SPIN_WAITS, WAIT_SPIN, "OpenMP ordered section"},
    {"GOMP_taskwait|GOMP_taskgroup_end|__kmpc_omp_taskwait*", NULL, SPIN_WAITS, WAIT_SPIN, "OpenMP tasks"},
    {"GOMP_barrier*|gomp_*barrier_wait*|__kmpc_barrier|*__kmp_wait_template*|*__kmp_*barrier*|kmp_flag_*::wait*", NULL,
     SPIN_WAITS, WAIT_SPIN, "OpenMP barrier"},
    /* GNU's library is shipped without the names of its inner functions. */
    {"", "libgomp*", SPIN_LEAF, WAIT_SPIN, "OpenMP barrier"},
    {"", "libomp.*|libomp-*|libiomp*", SPIN_LEAF, WAIT_SPIN, "OpenMP barrier"},
    {NULL, "libgomp*|libomp.*|libomp-*|libiomp*", SPIN_PART},

    {"blas_thread_server|exec_blas_async_wait", NULL, SPIN_LEAF, WAIT_SPIN, "OpenBLAS's threads"},
    {"*tbb::*receive_or_steal_task*|*tbb::*_backoff::pause*|*tbb::*::prolonged_pause*|*tbb::*::machine_pause*", NULL,
     SPIN_LEAF, WAIT_SPIN, "TBB's threads"},
    {"*pthread_spin_lock", NULL, SPIN_LEAF, WAIT_SPIN, "a spin lock"},
    {"ncclProxyProgress*", NULL, SPIN_WAITS, WAIT_SPIN, "NCCL"},
    {NULL, "libnccl*|librccl*", SPIN_PART},

    {"cuda*Synchronize*|cuCtxSynchronize*|cuStreamSynchronize*|cuEventSynchronize*|cudaMemcpy*|cuMemcpy*|"
     "hip*Synchronize|hipMemcpy*|hsa_signal_wait_*",
     NULL, SPIN_WAITS, WAIT_GPU},
    {"__cudart*|libcudart_*", NULL, SPIN_PART, WAIT_GPU},
    {NULL, GPU_LIBRARIES, SPIN_PART, WAIT_GPU},
    /* This tells even where there are no native stacks. */
    {"synchronize|*.synchronize", "*/torch/cuda/*.py", SPIN_WAITS, WAIT_GPU, "torch.cuda.synchronize"},

    {"sched_yield|__sched_yield|__GI_*sched_yield", NULL, SPIN_WAITS, WAIT_SPIN, "sched_yield"},
};

static const struct spin_name work = {.role = SPIN_WORK}, system_call = {.role = SPIN_PART};

const struct spin_name *spin_name_of(struct frame_names frame)
{
    const char *module = frame.is_python ? frame.file : text_basename(frame.module);
    for (const struct spin_name *name = names; name < names + COUNT_OF(names); name++)
        if (frame.is_python == (name->modules && matches_any(name->modules, "*.py|<*>")) &&
            (!name->modules || matches_any(module, name->modules)) &&
            (!name->functions || matches_any(frame.function, name->functions)))
            return name;
    /* A built-in is only the way into a runtime, so the Python frame beyond it may still tell. */
    return is_in_c_library(frame) || file_is_built_in(frame.file) ? &system_call : &work;
}

bool spin_name_is_system(const struct spin_name *name)
{
    return name == &system_call || text_equal(name->target, "sched_yield");
}

const char *spin_target(const struct spin_name *name, struct frame_names frame)
{
    /* Each MPI call has a second name for profilers to wrap, and a symbol table may give either. */
    return text_or(name->target, frame.function + text_starts_with(frame.function, "PMPI_"));
}
