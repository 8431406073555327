/* One node's run as slices of equal length, each with every signal, so that rules can reason across signals.
 * A signal is NAN where it is unknown, and so fails every comparison: missing data raises no finding. */
#pragma once

#include "model/run.h"

#define BUSY_GPU_PERCENT 80

/* A signal is a mean over its slice. Bytes that move, faults, switches and requests are counted for each second. */
enum signal {
    SIGNAL_CORES, /* The job kept so many CPUs busy. */
    SIGNAL_USER_CORES,
    SIGNAL_WAITING, /* So many of its threads waited for a CPU. */
    SIGNAL_RUNNABLE,
    SIGNAL_BLOCKED,
    SIGNAL_BUSIEST_THREAD, /* It is in percent of a core. */
    SIGNAL_USABLE_CORES,
    SIGNAL_NETWORKED, /* So many of its processes had a connection. */
    SIGNAL_SWITCHES,
    SIGNAL_READ,
    SIGNAL_WRITTEN,
    SIGNAL_TOTAL_READ,
    SIGNAL_TOTAL_WRITTEN,
    SIGNAL_MAJOR_FAULTS,
    SIGNAL_MEMORY,
    SIGNAL_SWAPPED,
    SIGNAL_REFAULTED,     /* These bytes were dropped under the memory limit, and read again. */
    SIGNAL_RECLAIM_STALL, /* It is a share of the time. */
    SIGNAL_THROTTLED,     /* It is a share of the quota's periods. */
    SIGNAL_MACHINE_CORES,
    SIGNAL_STOLEN_CORES,
    SIGNAL_IO_STALL,  /* It is a share of the time. */
    SIGNAL_DISK_BUSY, /* The busiest disk worked for this share of the time. */
    SIGNAL_DISK_TRAFFIC,
    SIGNAL_SWAP_IN,
    SIGNAL_SWAP_OUT,
    SIGNAL_RECEIVED,
    SIGNAL_SENT,
    SIGNAL_LINK_LOAD,   /* The most loaded link ran at this share of its speed. */
    SIGNAL_RDMA_LOAD,   /* The most loaded RDMA port did. */
    SIGNAL_SERVER_READ, /* This is the machine's traffic with NFS and Lustre. */
    SIGNAL_SERVER_WRITTEN,
    SIGNAL_NFS_TRANSFERS, /* These NFS requests of the machine read or write. */
    SIGNAL_NFS_REQUESTS,  /* These NFS requests move no file data. */
    SIGNAL_NFS_WAIT,      /* So many of them were under way. */
    SIGNAL_AWAITING_NFS,  /* So many of the job's threads waited for one. */
    /* The rest describe the busiest GPU that the job worked on. */
    SIGNAL_GPU_USE,        /* This is the use of the GPU's busiest engine. */
    SIGNAL_GPU_KERNEL_USE, /* This leaves out the video engines. */
    SIGNAL_GPU_VIDEO_USE,
    SIGNAL_GPU_OTHERS_USE,
    SIGNAL_GPU_MEMORY_ACTIVITY,
    SIGNAL_GPU_SM_ACTIVITY,
    SIGNAL_GPU_BANDWIDTH,
    SIGNAL_GPU_WATTS,
    SIGNAL_GPU_WATTS_LIMIT,
    SIGNAL_GPU_THROTTLED,
    SIGNAL_COUNT,
};

struct slice {
    double from, to;
    double seconds; /* This is its length, less its gaps where the timeline leaves those out. */
    double of[SIGNAL_COUNT];
    enum phase_kind phase;
    bool gpu_is_unread; /* The job has a GPU that may have been busy, but its use was not read. */
};

struct timeline {
    const struct node *node;
    ARRAY(struct slice) slices;
    double slice_seconds;
    double seconds;                   /* Shares of the run are shares of this. It leaves out notable gaps in a log. */
    double quiet_level;               /* Below this the resource that decides the phases does not work. */
    ARRAY(const char *) working_gpus; /* These UUIDs were busy, and not known to be busy for someone else. */
    bool has_unread_gpu;              /* A GPU's use was not read for most of the run. */
};

/* Gives the most time that any series by which the node is judged covers. */
double covered_seconds(const struct node *node);
void timeline_make(struct timeline *timeline, const struct node *node);
void timeline_free(struct timeline *timeline);

/* A stretch is some of the slices, which need not be adjacent. */
struct stretch {
    double seconds;
    double from, to;
    double mean[SIGNAL_COUNT];
    const char *region; /* This region largely coincides with it. It is NULL if none does. */
};

typedef bool slice_test(const struct slice *slice, const void *context);
struct stretch timeline_where(const struct timeline *timeline, slice_test *test, const void *context);
/* Gives the mean of any series over the slices that pass the test, or NAN. */
double timeline_mean_where(const struct timeline *timeline, const struct series *series, slice_test *test,
                           const void *context);
/* Gives the value below which this share of the slices lie, or NAN. */
double timeline_quantile(const struct timeline *timeline, enum signal signal, double share);

/* Gives the largest mean and the largest maximum among the working GPUs, at the finer grain of their series. */
struct stats timeline_gpu_work_between(const struct timeline *timeline, double from, double to);
/* A reading this high is work, even if it is too brief to lift a mean above the quiet level. */
double timeline_burst_level(const struct timeline *timeline);

/* Gives each slice its phase. */
void timeline_split_into_phases(struct timeline *timeline);
