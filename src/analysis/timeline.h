/* One node's run as slices of equal length, each with every signal, so that rules can reason across signals.
 * A signal is NAN where it is unknown, and so fails every comparison: missing data raises no finding. */
#pragma once

#include "model/run.h"

#define BUSY_GPU_PERCENT 80

enum signal {
    SIGNAL_CORES, /* CPUs that the job kept busy. */
    SIGNAL_USER_CORES,
    SIGNAL_WAITING, /* Its threads that waited for a CPU. */
    SIGNAL_RUNNABLE,
    SIGNAL_BLOCKED,
    SIGNAL_BUSIEST_THREAD, /* Percent. */
    SIGNAL_USABLE_CORES,
    SIGNAL_NETWORKED, /* Its processes that have a connection. */
    SIGNAL_SWITCHES,  /* A second, as are the bytes and faults below. */
    SIGNAL_READ,
    SIGNAL_WRITTEN,
    SIGNAL_TOTAL_READ,
    SIGNAL_TOTAL_WRITTEN,
    SIGNAL_MAJOR_FAULTS,
    SIGNAL_MEMORY,
    SIGNAL_SWAPPED,
    SIGNAL_REFAULTED,     /* Under the memory limit. */
    SIGNAL_RECLAIM_STALL, /* Share of time. */
    SIGNAL_THROTTLED,     /* Share of the quota's periods. */
    SIGNAL_MACHINE_CORES,
    SIGNAL_STOLEN_CORES,
    SIGNAL_IO_STALL,  /* Share of time. */
    SIGNAL_DISK_BUSY, /* Of the busiest disk. */
    SIGNAL_DISK_TRAFFIC,
    SIGNAL_SWAP_IN,
    SIGNAL_SWAP_OUT,
    SIGNAL_RECEIVED,
    SIGNAL_SENT,
    SIGNAL_LINK_LOAD,   /* Share of its speed, on the most loaded link. */
    SIGNAL_RDMA_LOAD,   /* The same, of the RDMA ports alone. */
    SIGNAL_SERVER_READ, /* The machine's traffic with NFS and Lustre. */
    SIGNAL_SERVER_WRITTEN,
    SIGNAL_NFS_TRANSFERS, /* The machine's requests that read or write, a second. */
    SIGNAL_NFS_REQUESTS,  /* These NFS requests move no file data. */
    SIGNAL_NFS_WAIT,      /* How many of them were under way. */
    SIGNAL_AWAITING_NFS,  /* The job's threads that waited for one. */
    /* Of the busiest GPU that the job worked on. */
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
    double seconds; /* Its length, less its gaps where the timeline leaves those out. */
    double of[SIGNAL_COUNT];
    enum phase_kind phase;
    bool gpu_is_unread; /* The job has a GPU that may have been busy, but its use was not read. */
};

struct timeline {
    const struct node *node;
    ARRAY(struct slice) slices;
    double slice_seconds;
    double seconds;                   /* See judged_seconds. */
    double quiet_level;               /* Below this the resource that decides the phases does not work. */
    ARRAY(const char *) working_gpus; /* By UUID: those that were busy, and not known to be busy for someone else. */
    bool has_unread_gpu;              /* For most of the run. */
};

/* The time that shares are of: the whole run, or for a log with notable gaps the time that has readings. */
double judged_seconds(const struct node *node);
/* The most that any series by which the node is judged covers. */
double covered_seconds(const struct node *node);
void timeline_make(struct timeline *timeline, const struct node *node);
void timeline_free(struct timeline *timeline);

/* Some of the slices, not necessarily adjacent. */
struct stretch {
    double seconds;
    double from, to;
    double mean[SIGNAL_COUNT];
    const char *region; /* The one that largely coincides with it, or NULL. */
};

typedef bool slice_test(const struct slice *slice, const void *context);
struct stretch timeline_where(const struct timeline *timeline, slice_test *test, const void *context);
/* The value below which this share of the slices lie, or NAN. */
double timeline_quantile(const struct timeline *timeline, enum signal signal, double share);

/* The largest mean and the largest maximum among the working GPUs, at the finer grain of their series. */
struct stats timeline_gpu_work_between(const struct timeline *timeline, double from, double to);
/* A reading this high is work, even if it is too brief to lift a mean above the quiet level. */
double timeline_burst_level(const struct timeline *timeline);

/* Gives each slice its phase. */
void timeline_split_into_phases(struct timeline *timeline);
