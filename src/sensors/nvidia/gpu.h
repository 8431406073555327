/* The types and functions that the NVIDIA sensor's files share. */
#pragma once

#include "base/memory.h"
#include "sensors/gpu_readings.h"
#include "sensors/nvidia/library.h"

struct gpu_process {
    pid_t pid;
    enum owner owner;
    int rank;
    double bytes; /* It is NAN if the driver does not say. */
    bool listed, is_mps_client, may_be_mps_server;
    double work_seconds, recorded_seconds; /* Another's process has worked this long beside the job. */
};

/* A part holds memory and processes. It is a MIG slice, or else the whole card. */
struct gpu_part {
    nvml_device device;
    struct gpu_series series; /* Only a slice has series of its own. */
    uint32_t instance;        /* Slices of one GPU instance share their memory and their counters. */
    double share;             /* This is its share of the card's multiprocessors, or NAN. */
    bool visible, is_listed;
    ARRAY(struct gpu_process) processes;
    nvml_sample older, newer;
    double sampled_at; /* It is 0 unless `older` holds a sample. */
};

struct link_traffic {
    double time, sent, received;
};

struct utilization_sums {
    double kernels, memory, count;
};

/* This is what is known of a card's other users. */
struct sharing {
    double old_unlisted_bytes;  /* Processes that the driver does not list have held this since before the job. */
    double unlisted_user_bytes; /* Such a process held this when it was seen to work. It is 0 if none was. */
    /* Others last worked at this time, before the job came onto the card. It is 0 if they did not. */
    double others_busy_at;
    double idle_others; /* So many others were there and idle when the job came. */
    double work_time;   /* The work was last split at this time, which is Unix time as the driver has it. */
    int neighbours;     /* So many other processes have a record. */
    bool tells_work;    /* The driver has given a process's use. */
};

struct xid {
    uint64_t number, count;
    double first_seen;
};

struct gpu {
    nvml_device device;
    unsigned index;
    struct gpu_series series; /* Their entity is the UUID. */
    bool visible;             /* The job can use it, by CUDA_VISIBLE_DEVICES or because it was seen there. */
    bool is_guessed;          /* It is visible only by an index, which CUDA may give to another card. */
    bool was_found;    /* It was hidden until the job was seen there, and has yet to take a guessed one's place. */
    bool had_job;      /* One of the job's processes was seen there. */
    bool had_unknown;  /* A process of unknown owner has come there. */
    bool may_be_meant; /* The cards differ, so an index may mean this one although it is hidden. */
    bool lost;
    double speed; /* CUDA's indexes go by this, highest first. It is 0 for all cards where they go by the bus. */
    bool is_sliced, shares_system_memory, memory_includes_reserve;
    ARRAY(struct gpu_part) parts;

    struct utilization_sums utilization_sums; /* They cover the time since the last sample. */
    struct sharing sharing;

    /* The rest is set up while the job runs. */
    bool prepared;
    bool has_profile, has_ecc, has_events, has_module_power;
    uint64_t active_links; /* Each active link has a bit. */
    bool has_links;        /* The driver knows of links, though none need be active. */
    ARRAY(struct nvlink_peer) peers;
    struct link_traffic link_traffic;
    double steady_due;
    struct pcie_watch *pcie_watch;
    ARRAY(struct xid) xids;
};

/* This holds what the queries of one GPU need. */
struct gpu_query {
    const struct nvml *nvml;
    struct gpu *gpu;
    struct sensing *sensing;
};

/* gpu.c defines the following. */

/* Notes a GPU that is lost. */
void query_note_failure(const struct gpu_query *query, int status);

static inline bool query_succeeded(const struct gpu_query *query, int status)
{
    if (status != NVML_OK)
        query_note_failure(query, status);
    return status == NVML_OK;
}

#define QUERY_DEVICE(query, device, function, ...) \
    (!(query)->gpu->lost && query_succeeded(query, NVML_CALL((query)->nvml, function, device, __VA_ARGS__)))
#define QUERY(query, function, ...) QUERY_DEVICE(query, (query)->gpu->device, function, __VA_ARGS__)
void query_publish(const struct gpu_query *query, enum metric_id metric, double value);
/* Writes the GPU's record, again whenever more is known. */
void gpu_describe(const struct gpu_query *query);
void gpu_free(struct gpu *gpu);

/* parts.c defines the following. */

void parts_find(const struct gpu_query *query);
/* Returns whether the part is visible, and the first visible one of its GPU instance. */
bool part_stands_for_instance(const struct gpu *gpu, const struct gpu_part *part);
void parts_describe(const struct gpu_query *query, struct gpu_record *record);
double part_used_bytes(const struct gpu_query *query, const struct gpu_part *part);
/* Lists the processes. A hidden part on which the job is found becomes visible. */
void parts_list(const struct gpu_query *query, bool watch_hidden);
/* Publishes the memory and users of a visible card, whose busiest engine is at `busy` percent. */
void parts_publish(const struct gpu_query *query, double busy, bool job_is_seen);

/* utilization.c defines the following. */

void utilization_read(const struct gpu_query *query);
/* Publishes the means since the last sample. Returns that of the busiest engine, or NAN. */
double utilization_publish(const struct gpu_query *query);

/* sharing.c defines the following. */

/* Notes who is on the card before the job starts. */
void sharing_note_start(const struct gpu_query *query);
void sharing_forget_start(struct gpu *gpu);
/* Splits the card's work, and adds to `users` those that the driver does not list. `job_is_seen` says that the
 * driver's pids can be matched with the job's. */
void sharing_publish(const struct gpu_query *query, struct gpu_users *users, double used, double busy,
                     bool job_is_seen);

/*
 * Marks the GPUs that a value of CUDA_VISIBLE_DEVICES leaves to the job. NULL leaves all. This and the next three are
 * in visible.c.
 */
void gpus_mark_visible(struct gpu *gpus, size_t count, const char *list);
/* Adds the GPUs in a further rank's list. Returns whether any was new. */
bool gpus_add_visible(struct gpu *gpus, size_t count, const char *list);
/* Returns whether the variables choose by indexes that CUDA gives fastest first, and not by the bus as NVML does. */
bool gpus_are_chosen_by_speed(void);
/* The job works on a card that its indexes did not seem to name. Hides one that they did, and returns it, or NULL. */
struct gpu *gpus_drop_guess(struct gpu *gpus, size_t count);

/* Brings the part's processes up to date, and returns the driver's status. It is in processes.c. */
int part_list_processes(const struct nvml *nvml, struct gpu_part *part, const struct sensing *sensing);

/* profile.c defines the following. */

void profile_prepare(const struct gpu_query *query);
/* Returns whether it gave the NVLinks' traffic. */
bool profile_read(const struct gpu_query *query);

/* nvlink.c defines the following. */

void nvlink_prepare(const struct gpu_query *query);
void nvlink_read(const struct gpu_query *query);

/* pcie.c defines the following. */

void pcie_prepare(const struct gpu_query *query);
void pcie_read(const struct gpu_query *query);

/* errors.c defines the following. */

/* `events` is shared by all GPUs, and starts as NULL. */
void errors_prepare(const struct gpu_query *query, nvml_events *events);
void errors_read_ecc(const struct gpu_query *query);
/* Takes the events that have arrived, without waiting. */
void errors_read_events(const struct nvml *nvml, nvml_events events, struct gpu *gpus, size_t count,
                        struct sensing *sensing);
