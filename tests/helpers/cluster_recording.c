/* Usage: cluster_recording FOLDER NODES SECONDS GPUS RANKS [profiled]. Writes a made-up launch through the real writer,
 * flushing each second as a recorder does. GPUS and RANKS are for each node. With "profiled", each node's first rank
 * has the profile of long_profile.h.
 *
 * It has the series of a real training job: what is noisy there is noisy here, and what is constant is constant. All
 * idle through the first 5%, and pause at 50%. Node 1 (the second) has twice the others' work, and they wait for it. */
#include "base/json.h"
#include "base/parallel.h"
#include "base/units.h"
#include "long_profile.h"
#include "model/records_json.h"
#include "store/writer.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define STARTED_UNIX 1772355600
#define CORES 128
#define CORE_PACE 16

struct launch {
    const char *folder;
    int nodes, seconds, gpus, ranks;
    bool is_profiled;
};

/* A level, or a counter's rate, is idle + work * (how hard the node works) + noise * (0 to 1). */
static const struct signal {
    enum metric_id metric;
    double idle, work, noise;
    const char *name; /* It ends the entity, after any rank. */
} signals[] = {
    {METRIC_JOB_CPU, 0.9, 0, 0.1},
    {METRIC_JOB_USER, 0.8, 0, 0.1},
    {METRIC_JOB_SYSTEM, 0.05, 0, 0.05},
    {METRIC_JOB_MINOR_FAULTS, 100, 0, 3000},
    {METRIC_JOB_MAJOR_FAULTS},
    {METRIC_JOB_READ, 0, 2 * MIB, MIB},
    {METRIC_JOB_WRITTEN},
    {METRIC_JOB_TOTAL_READ, 0, 2 * MIB, MIB},
    {METRIC_JOB_TOTAL_WRITTEN, 100, 0, 100},
    {METRIC_JOB_CPU_WAIT, 0, 0, 0.004},
    {METRIC_JOB_SWITCHES, 200, 0, 300},
    {METRIC_JOB_BUSIEST_THREAD, 88, 0, 4},
    {METRIC_JOB_PROCESSES, 1},
    {METRIC_JOB_THREADS, 12},
    {METRIC_JOB_RUNNABLE, 1},
    {METRIC_JOB_BLOCKED},
    {METRIC_JOB_STOPPED},
    {METRIC_JOB_USABLE_CORES, CORES},
    {METRIC_JOB_NETWORKED, 1},
    {METRIC_JOB_MAPPED_FILES},
    {METRIC_JOB_MEMORY, 2 * GIB, 0, 4 * MIB},
    {METRIC_JOB_VERIFIED_MEMORY, 2 * GIB},
    {METRIC_CGROUP_OOM_KILLS},
    {METRIC_PROGRAM_CPU, 0.9, 0, 0.1, "python3"},
    {METRIC_PROGRAM_MEMORY, 2 * GIB, 0, 0, "python3"},
    {METRIC_PROGRAM_PROCESSES, 1, 0, 0, "python3"},
    {METRIC_REGION_SECONDS, 0, 0.9, 0.02, "compute"},
    {METRIC_REGION_CALLS, 2, 0, 1, "compute"},
    {METRIC_REGION_OPEN, 1, 0, 0, "compute"},
    {METRIC_REGION_NEVER_CLOSED, 0, 0, 0, "compute"},
    {METRIC_NODE_JOB_MEMORY, 260 * GIB, 0, 40 * MIB},
    {METRIC_NODE_JOB_VERIFIED_MEMORY, 260 * GIB},
    {METRIC_CPU_BUSY, 8, 0, 1},
    {METRIC_CPU_IOWAIT, 0, 0, 0.02},
    {METRIC_CPU_STEAL},
    {METRIC_CPU_CLOCK, 3e9, 0, 2e8},
    {METRIC_CORE_BUSY, 0, 0, 0.1},
    {METRIC_MEMORY_USED, 280 * GIB, 0, 50 * MIB},
    {METRIC_SWAP_USED},
    {METRIC_SWAP_IN},
    {METRIC_SWAP_OUT},
    {METRIC_OOM_KILLS},
    {METRIC_DISK_READ, 0, 16 * MIB, 8 * MIB, "nvme0n1"},
    {METRIC_DISK_WRITTEN, 0, 0, 64 * KIB, "nvme0n1"},
    {METRIC_DISK_BUSY, 0, 0, 0.02, "nvme0n1"},
    {METRIC_NETWORK_RECEIVED, 0, 0, 9000, "eth0"},
    {METRIC_NETWORK_SENT, 0, 0, 9000, "eth0"},
    {METRIC_INFINIBAND_RECEIVED, GIB, 0, GIB, "mlx5_0/1"},
    {METRIC_INFINIBAND_SENT, GIB, 0, GIB, "mlx5_0/1"},
    {METRIC_STALL_CPU, 0, 0, 0.005},
    {METRIC_STALL_MEMORY},
    {METRIC_STALL_MEMORY_FULL},
    {METRIC_STALL_IO, 0, 0, 0.005},
    {METRIC_STALL_IO_FULL, 0, 0, 0.005},
    {METRIC_CPU_ENERGY, 300, 50, 20, "package-0"},
    {METRIC_DRAM_ENERGY, 30, 5, 3, "dram-0"},
    {METRIC_GPU_UTILIZATION, 0, 97, 3},
    {METRIC_GPU_MEMORY_ACTIVITY, 0, 50, 8},
    {METRIC_GPU_MEMORY, 62 * GIB},
    {METRIC_GPU_POWER, 100, 550, 30},
    {METRIC_GPU_POWER_LIMIT, 700},
    {METRIC_GPU_ENERGY, 100, 550, 30},
    {METRIC_GPU_TEMPERATURE, 35, 35, 1.5},
    {METRIC_GPU_CLOCK, 1.9e9, 0, 6e7},
    {METRIC_GPU_MEMORY_CLOCK, 2.6e9},
    {METRIC_GPU_POWER_THROTTLED},
    {METRIC_GPU_THERMAL_THROTTLED},
    {METRIC_GPU_HARDWARE_THROTTLED},
    {METRIC_GPU_JOB_MEMORY, 61 * GIB},
    {METRIC_GPU_JOB_PROCESSES, 1},
    {METRIC_GPU_OTHER_PROCESSES},
    {METRIC_GPU_UNKNOWN_PROCESSES},
    {METRIC_GPU_SM_ACTIVITY, 0, 85, 5},
    {METRIC_GPU_SM_OCCUPANCY, 0, 30, 3},
    {METRIC_GPU_TENSOR_ACTIVITY, 0, 45, 5},
    {METRIC_GPU_BANDWIDTH, 0, 35, 5},
    {METRIC_GPU_PCIE_SENT, 0, 50 * MIB, 10 * MIB},
    {METRIC_GPU_PCIE_RECEIVED, 0, 200 * MIB, 50 * MIB},
    {METRIC_GPU_NVLINK_SENT, 0, 20 * GIB, 2 * GIB},
    {METRIC_GPU_NVLINK_RECEIVED, 0, 20 * GIB, 2 * GIB},
    {METRIC_GPU_CORRECTED_ERRORS},
    {METRIC_GPU_UNCORRECTED_ERRORS},
    {METRIC_GPU_XID_ERRORS},
    {METRIC_RANK_GPU_MEMORY, 61 * GIB},
};

struct made_node {
    const struct launch *launch;
    int number;
    struct writer *writer;
    struct readings readings;
    ARRAY(const struct signal *) signals; /* Each series has one. */
    uint64_t random;
};

static struct quantity gpu_name(const struct made_node *node, int index)
{
    struct quantity name;
    snprintf(name.text, sizeof(name.text), "GPU-%08x-0000-4000-8000-%012x", node->number, index);
    return name;
}

static void add_series(struct made_node *node, const struct signal *signal)
{
    const struct launch *launch = node->launch;
    enum metric_scope scope = metric_table[signal->metric].scope;
    bool is_of_rank = scope == SCOPE_RANK || scope == SCOPE_PROGRAM || scope == SCOPE_MARK;
    int count = is_of_rank ? launch->ranks : scope == SCOPE_GPU ? launch->gpus : scope == SCOPE_CORE ? CORES : 1;
    if (scope == SCOPE_RANK_GPU)
        count = launch->gpus ? launch->ranks : 0;
    for (int i = 0; i < count; i++) {
        int rank = node->number * launch->ranks + i;
        char entity[80] = "";
        if (scope == SCOPE_RANK || scope == SCOPE_CORE)
            snprintf(entity, sizeof(entity), "%d", scope == SCOPE_RANK ? rank : i);
        else if (is_of_rank || scope == SCOPE_RANK_GPU)
            snprintf(entity, sizeof(entity), "%d/%s", rank,
                     is_of_rank ? signal->name : gpu_name(node, i % launch->gpus).text);
        else if (scope != SCOPE_NODE)
            snprintf(entity, sizeof(entity), "%s", scope == SCOPE_GPU ? gpu_name(node, i).text : signal->name);
        readings_series(&node->readings, signal->metric, entity);
        *ARRAY_PUSH(node->signals) = signal;
    }
}

static void take_sample(struct made_node *node, int second)
{
    double progress = (double)second / node->launch->seconds;
    double work = progress < 0.05 || (progress > 0.5 && progress < 0.53) ? 0 : node->number == 1 ? 1 : 0.5;
    for (size_t i = 0; i < node->signals.count; i++) {
        const struct signal *signal = node->signals.items[i];
        if (signal->metric == METRIC_CORE_BUSY && second % CORE_PACE)
            continue;
        node->random = node->random * 6364136223846793005U + 1442695040888963407U;
        /* A GPU that waits spins. */
        double level = signal->idle + signal->work * (signal->metric == METRIC_GPU_UTILIZATION ? work > 0 : work) +
                       signal->noise * (double)(node->random >> 40) / (1 << 24);
        if (metric_table[signal->metric].kind == METRIC_COUNTER)
            level = second ? node->readings.series.items[i].value + level : 0;
        readings_set(&node->readings, (int)i, level);
    }
    writer_add_readings(node->writer, &node->readings, second, true);
    writer_flush(node->writer, second);
}

static void add_record(const struct made_node *node, const char *kind, const char *id, json_t *fields)
{
    struct records records = {0};
    json_put_text(fields, "record", kind);
    json_put_text(fields, "id", id);
    records_take_json(&records, fields);
    json_decref(fields);
    writer_take_records(node->writer, &records);
}

static void add_for_each_rank(const struct made_node *node, const char *kind, json_t *fields)
{
    for (int i = 0; i < node->launch->ranks; i++) {
        char rank[16];
        snprintf(rank, sizeof(rank), "%d", node->number * node->launch->ranks + i);
        add_record(node, kind, rank, json_deep_copy(fields));
    }
    json_decref(fields);
}

static void add_opening_records(const struct made_node *node, const char *host)
{
    const struct launch *launch = node->launch;
    add_record(node, "run", "",
               json_pack("{ss ss ss s[ss] si si si s{ss ss si si si so}}", "name", "train", "run_id", "1", "host", host,
                         "command", "python3", "train.py", "unix", STARTED_UNIX, "monotonic", 0, "interval_seconds", 1,
                         "launch", "launcher", "slurm", "key", "1", "world_size", launch->nodes * launch->ranks,
                         "local_size", launch->ranks, "nodes", launch->nodes, "hosts",
                         json_textf("node-[0000-%04d]", launch->nodes - 1)));
    add_record(node, "host", "", json_pack("{si sf}", "cpu_count", CORES, "memory_total_bytes", 512 * GIB));
    writer_flush(node->writer, 0);
    add_for_each_rank(node, "start", json_pack("{si}", "monotonic", 0));
    add_for_each_rank(
        node, "allocation",
        json_pack("{ss si sf}", "affinity", "0-127", "affinity_cores", CORES, "machine_memory_bytes", 512 * GIB));
    for (int i = 0; i < launch->gpus; i++)
        add_record(node, "gpu", gpu_name(node, i).text,
                   json_pack("{si ss ss sb sf}", "index", i, "name", "NVIDIA H100 80GB HBM3", "sensor", "nvidia",
                             "visible", 1, "memory_total_bytes", 80 * GIB));
}

static void *write_node(void *launch, size_t number)
{
    struct made_node node = {launch, (int)number, .random = number * 977};
    char host[32], path[4096];
    snprintf(host, sizeof(host), "node-%04zu", number);
    snprintf(path, sizeof(path), "%s/%s.jmr", node.launch->folder, host);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    /* It is made in memory first, or the writer would sync it for every 30 made-up seconds. */
    int draft = memfd_create("recording", MFD_CLOEXEC);
    node.writer = writer_new(draft);
    add_opening_records(&node, host);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        add_series(&node, &signals[i]);
    for (int second = 0; second <= node.launch->seconds; second++)
        take_sample(&node, second);
    if (node.launch->is_profiled) {
        long_profile_begin_again((unsigned)(node.number * node.launch->ranks));
        long_profile_add_until(node.writer, node.launch->seconds, false);
    }
    add_for_each_rank(&node, "end",
                      json_pack("{si si si sb s{}}", "started", 0, "monotonic", node.launch->seconds, "exit_code", 0,
                                "has_total_io", 1, "reaped"));
    add_for_each_rank(&node, "remainder", json_pack("{s{sf}}", "total", "cpu_seconds", 0.95 * node.launch->seconds));
    add_record(&node, "close", "", json_pack("{si}", "cpu_seconds", 1));
    writer_flush(node.writer, node.launch->seconds);
    off_t size = lseek(draft, 0, SEEK_END), sent = 0;
    if (fd < 0 || writer_error(node.writer) || sendfile(fd, draft, &sent, (size_t)size) != size) {
        perror(path);
        _exit(1);
    }
    writer_free(node.writer);
    readings_free(&node.readings);
    free((void *)node.signals.items);
    close(draft);
    close(fd);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 6 && argc != 7) {
        fputs("Usage: cluster_recording FOLDER NODES SECONDS GPUS RANKS [profiled]\n", stderr);
        return 2;
    }
    struct launch launch = {argv[1],
                            (int)strtol(argv[2], NULL, 10),
                            (int)strtol(argv[3], NULL, 10),
                            (int)strtol(argv[4], NULL, 10),
                            (int)strtol(argv[5], NULL, 10),
                            argc == 7};
    /* The made-up profile has one state for the whole program. */
    parallel_run(&(struct parallel_tasks){(size_t)launch.nodes, write_node, NULL, &launch},
                 launch.is_profiled ? 1 : CORES);
    return 0;
}
