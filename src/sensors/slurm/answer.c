#include "sensors/slurm/answer.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/scan.h"
#include "base/text.h"
#include "base/units.h"
#include "model/tres.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

struct answer_text {
    char text[256];
};

/*
 * Returns what follows the first `key` that comes after one of the `separators`, up to the next. The value is empty if
 * there is none.
 */
static struct answer_text value_in(const char *text, const char *key, const char *separators)
{
    struct answer_text value = {""};
    const char *at = strstr(text, key);
    while (at && at > text && !strchr(separators, at[-1]))
        at = strstr(at + 1, key);
    if (at)
        snprintf(value.text, sizeof(value.text), "%.*s", (int)strcspn(at + strlen(key), separators), at + strlen(key));
    return value;
}

static struct answer_text field(const char *text, const char *key)
{
    return value_in(text, key, " \n");
}

static double count_of(struct answer_text value)
{
    double count;
    return parse_number(value.text, &count) && count >= 0 ? count : NAN;
}

/* Reads "500M", "1.50G", or a number of MiB without a letter. */
static double bytes_of(struct answer_text value)
{
    static const char units[] = "KMGTP";
    size_t length = strlen(value.text);
    const char *unit = length ? strchr(units, value.text[length - 1]) : NULL;
    if (unit)
        value.text[length - 1] = '\0';
    return count_of(value) * (unit ? pow(KIB, (double)(unit - units + 1)) : MIB);
}

/* Reads "[DAYS-]HH:MM:SS". Returns NAN for words such as UNLIMITED. */
static double seconds_of(struct answer_text value)
{
    const char *cursor = value.text;
    uint64_t days = 0, hours, minutes, seconds;
    if (strchr(cursor, '-') && !(scan_u64(&cursor, &days) && *cursor++ == '-'))
        return NAN;
    bool is_time = scan_u64(&cursor, &hours) && *cursor++ == ':' && scan_u64(&cursor, &minutes) && *cursor++ == ':' &&
                   scan_u64(&cursor, &seconds);
    return is_time ? 86400 * (double)days + 3600 * (double)hours + 60 * (double)minutes + (double)seconds : NAN;
}

/* A value that fills its room may have been cut, and so ends with "...". */
static void put_text(json_t *record, const char *key, struct answer_text value)
{
    bool is_cut = strlen(value.text) == sizeof(value.text) - 1;
    if (!text_is_one_of(value.text, (const char *[]){"", "(null)", NULL}))
        json_put(record, key, json_textf("%s%s", value.text, is_cut ? " ..." : ""));
}

static double gpus_in(json_t *record, const char *path)
{
    struct tres_gpus gpus = tres_gpus(json_text_at(record, path, NULL));
    if (*gpus.type)
        json_put_text(record, "gpu_type", gpus.type);
    return gpus.count;
}

static void put_gpus(const char *text, struct answer_text allocated, json_t *record)
{
    static const char *const lists[][2] = {{"per_job", "TresPerJob="},       {"per_node", "TresPerNode="},
                                           {"per_socket", "TresPerSocket="}, {"per_task", "TresPerTask="},
                                           {"cpus_per", "CpusPerTres="},     {"memory_per", "MemPerTres="}};
    json_t *tres = json_child_object(record, "tres");
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        put_text(tres, lists[i][0], field(text, lists[i][1]));
    gpus_in(record, "tres/per_socket");
    double per_job = gpus_in(record, "tres/per_job");
    double per_node = gpus_in(record, "tres/per_node") * json_number_at(record, "nodes");
    double per_task = gpus_in(record, "tres/per_task") * json_number_at(record, "tasks");
    /* Only a site that accounts for GPUs lists them as allocated. */
    double counted = count_of(value_in(allocated.text, "gres/gpu=", ","));
    json_put_number(record, "gpus", isnan(counted) ? fmax(per_job, fmax(per_node, per_task)) : counted);
}

/* From 26.05 on, OverSubscribe=NO is what an ordinary job has, and a field of its own tells of whole nodes. */
static bool is_exclusive(const char *text)
{
    struct answer_text exclusive = field(text, "Exclusive=");
    return *exclusive.text ? text_equal(exclusive.text, "NODE") : text_equal(field(text, "OverSubscribe=").text, "NO");
}

/* Returns one of the numbers in a field such as "0:0:*:1", counting from 0. */
static double part_of(struct answer_text value, int position)
{
    char *rest = value.text, *part = strsep(&rest, ":");
    while (part && position--)
        part = strsep(&rest, ":");
    double count;
    return part && parse_number(part, &count) && count > 0 ? count : NAN;
}

bool slurm_read_answer(const char *text, json_t *record)
{
    static const char *const counts[][2] = {{"restarts", "Restarts="},
                                            {"nodes", "NumNodes="},
                                            {"tasks", "NumTasks="},
                                            {"cpus", "NumCPUs="},
                                            {"sockets_per_node", "Socks/Node="},
                                            {"cpus_per_task", "CPUs/Task="}};
    /* The first line has the job's name, which may hold anything. */
    text = strstr(text, "\n   UserId=");
    if (!text || !*field(text, "JobState=").text)
        return false;
    json_put_text(record, "state", field(text, "JobState=").text);
    json_put_text(record, "reason", field(text, "Reason=").text);
    struct answer_text preempted = field(text, "PreemptTime=");
    json_put(record, "preempted", json_boolean(!text_is_one_of(preempted.text, (const char *[]){"", "None", NULL})));
    json_put(record, "exclusive", json_boolean(is_exclusive(text)));
    json_put(record, "oversubscribes", json_boolean(text_equal(field(text, "OverSubscribe=").text, "YES")));
    json_put_number(record, "run_seconds", seconds_of(field(text, "RunTime=")));
    json_put_number(record, "time_limit_seconds", seconds_of(field(text, "TimeLimit=")));
    json_put_number(record, "time_min_seconds", seconds_of(field(text, "TimeMin=")));
    json_put_number(record, "threads_per_core", part_of(field(text, "ReqB:S:C:T="), 3));
    json_put_number(record, "tasks_per_node", part_of(field(text, "NtasksPerN:B:S:C="), 0));
    put_text(record, "required_hosts", field(text, "ReqNodeList="));
    put_text(record, "excluded_hosts", field(text, "ExcNodeList="));
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        json_put_number(record, counts[i][0], count_of(field(text, counts[i][1])));
    struct answer_text allocated = field(text, "AllocTRES=");
    allocated = *allocated.text ? allocated : field(text, "TRES=");
    json_put_number(record, "memory_bytes", bytes_of(value_in(allocated.text, "mem=", ",")));
    json_put_number(record, "memory_per_node_bytes", bytes_of(field(text, "MinMemoryNode=")));
    json_put_number(record, "memory_per_cpu_bytes", bytes_of(field(text, "MinMemoryCPU=")));
    put_gpus(text, allocated, record);
    return true;
}

/* Slurm writes the lack of a limit as 0 or as a word. */
static double limit_of(double value)
{
    return value > 0 ? value : NAN;
}

bool slurm_read_partition(const char *text, json_t *record)
{
    if (!*field(text, "MaxTime=").text)
        return false;
    put_text(record, "partition", field(text, "PartitionName="));
    json_put_number(record, "max_time_seconds", limit_of(seconds_of(field(text, "MaxTime="))));
    json_put_number(record, "min_nodes", count_of(field(text, "MinNodes=")));
    put_text(record, "hosts", field(text, "Nodes="));
    json_put_number(record, "max_cpus_per_node", limit_of(count_of(field(text, "MaxCPUsPerNode="))));
    json_put_number(record, "max_memory_per_node_bytes", limit_of(bytes_of(field(text, "MaxMemPerNode="))));
    json_put_number(record, "max_memory_per_cpu_bytes", limit_of(bytes_of(field(text, "MaxMemPerCPU="))));
    return true;
}

bool slurm_read_node(const char *text, json_t *record)
{
    double memory = bytes_of(field(text, "RealMemory=")), cpus = count_of(field(text, "CPUEfctv="));
    if (isnan(memory))
        return false;
    json_put_number(record, "node_memory_bytes", memory - fmax(bytes_of(field(text, "MemSpecLimit=")), 0));
    json_put_number(record, "node_cpus", isnan(cpus) ? count_of(field(text, "CPUTot=")) : cpus);
    json_put_number(record, "node_threads_per_core", count_of(field(text, "ThreadsPerCore=")));
    return true;
}

/* Its lines are such as "MaxMemPerNode           = 64000". */
static double configured_bytes(const char *text, const char *name)
{
    const char *rest = scan_after_key(text, name);
    struct answer_text value = {""};
    if (rest) {
        scan_skip_words(&rest, 1);
        scan_word(&rest, value.text, sizeof(value.text));
    }
    return limit_of(bytes_of(value));
}

bool slurm_read_config(const char *text, json_t *record)
{
    if (!scan_after_key(text, "MaxMemPer"))
        return false;
    json_put_number(record, "max_memory_per_node_bytes", configured_bytes(text, "MaxMemPerNode "));
    json_put_number(record, "max_memory_per_cpu_bytes", configured_bytes(text, "MaxMemPerCPU "));
    return true;
}
