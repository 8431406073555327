#include "sensors/slurm/answer.h"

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
static void set_text(char **text, struct answer_text value)
{
    bool is_cut = strlen(value.text) == sizeof(value.text) - 1;
    if (!text_is_one_of(value.text, (const char *[]){"", "(null)", NULL}))
        text_setf(text, "%s%s", value.text, is_cut ? " ..." : "");
}

static double gpus_in(struct slurm_record *record, const char *list)
{
    struct tres_gpus gpus = tres_gpus(list);
    if (*gpus.type)
        text_set(&record->gpu_type, gpus.type);
    return gpus.count;
}

static void read_gpus(const char *text, struct answer_text allocated, struct slurm_record *record)
{
    record->tres.exists = true;
    set_text(&record->tres.per_job, field(text, "TresPerJob="));
    set_text(&record->tres.per_node, field(text, "TresPerNode="));
    set_text(&record->tres.per_socket, field(text, "TresPerSocket="));
    set_text(&record->tres.per_task, field(text, "TresPerTask="));
    set_text(&record->tres.cpus_per, field(text, "CpusPerTres="));
    set_text(&record->tres.memory_per, field(text, "MemPerTres="));
    gpus_in(record, record->tres.per_socket);
    double per_job = gpus_in(record, record->tres.per_job);
    double per_node = gpus_in(record, record->tres.per_node) * record->nodes;
    double per_task = gpus_in(record, record->tres.per_task) * record->tasks;
    /* Only a site that accounts for GPUs lists them as allocated. */
    double counted = count_of(value_in(allocated.text, "gres/gpu=", ","));
    record->gpus = isnan(counted) ? fmax(per_job, fmax(per_node, per_task)) : counted;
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

bool slurm_read_answer(const char *text, struct slurm_record *record)
{
    /* The first line has the job's name, which may hold anything. */
    text = strstr(text, "\n   UserId=");
    if (!text || !*field(text, "JobState=").text)
        return false;
    text_set(&record->state, field(text, "JobState=").text);
    text_set(&record->reason, field(text, "Reason=").text);
    struct answer_text preempted = field(text, "PreemptTime=");
    record->preempted = !text_is_one_of(preempted.text, (const char *[]){"", "None", NULL});
    record->exclusive = is_exclusive(text);
    record->oversubscribes = answer_of(text_equal(field(text, "OverSubscribe=").text, "YES"));
    record->run_seconds = seconds_of(field(text, "RunTime="));
    record->time_limit_seconds = seconds_of(field(text, "TimeLimit="));
    record->time_min_seconds = seconds_of(field(text, "TimeMin="));
    record->threads_per_core = part_of(field(text, "ReqB:S:C:T="), 3);
    record->tasks_per_node = part_of(field(text, "NtasksPerN:B:S:C="), 0);
    set_text(&record->required_hosts, field(text, "ReqNodeList="));
    set_text(&record->excluded_hosts, field(text, "ExcNodeList="));
    record->restarts = integer_of(count_of(field(text, "Restarts=")));
    record->nodes = count_of(field(text, "NumNodes="));
    record->tasks = count_of(field(text, "NumTasks="));
    record->cpus = count_of(field(text, "NumCPUs="));
    record->sockets_per_node = count_of(field(text, "Socks/Node="));
    record->cpus_per_task = count_of(field(text, "CPUs/Task="));
    struct answer_text allocated = field(text, "AllocTRES=");
    allocated = *allocated.text ? allocated : field(text, "TRES=");
    record->memory_bytes = bytes_of(value_in(allocated.text, "mem=", ","));
    record->memory_per_node_bytes = bytes_of(field(text, "MinMemoryNode="));
    record->memory_per_cpu_bytes = bytes_of(field(text, "MinMemoryCPU="));
    read_gpus(text, allocated, record);
    return true;
}

/* Slurm writes the lack of a limit as 0 or as a word. */
static double limit_of(double value)
{
    return value > 0 ? value : NAN;
}

bool slurm_read_partition(const char *text, struct slurm_record *record)
{
    if (!*field(text, "MaxTime=").text)
        return false;
    set_text(&record->partition, field(text, "PartitionName="));
    record->max_time_seconds = limit_of(seconds_of(field(text, "MaxTime=")));
    record->min_nodes = count_of(field(text, "MinNodes="));
    set_text(&record->hosts, field(text, "Nodes="));
    record->max_cpus_per_node = limit_of(count_of(field(text, "MaxCPUsPerNode=")));
    record->max_memory_per_node_bytes = limit_of(bytes_of(field(text, "MaxMemPerNode=")));
    record->max_memory_per_cpu_bytes = limit_of(bytes_of(field(text, "MaxMemPerCPU=")));
    return true;
}

bool slurm_read_node(const char *text, struct slurm_record *record)
{
    double memory = bytes_of(field(text, "RealMemory=")), cpus = count_of(field(text, "CPUEfctv="));
    if (isnan(memory))
        return false;
    record->node_memory_bytes = memory - fmax(bytes_of(field(text, "MemSpecLimit=")), 0);
    record->node_cpus = isnan(cpus) ? count_of(field(text, "CPUTot=")) : cpus;
    record->node_threads_per_core = count_of(field(text, "ThreadsPerCore="));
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

bool slurm_read_config(const char *text, struct slurm_record *record)
{
    if (!scan_after_key(text, "MaxMemPer"))
        return false;
    record->max_memory_per_node_bytes = configured_bytes(text, "MaxMemPerNode ");
    record->max_memory_per_cpu_bytes = configured_bytes(text, "MaxMemPerCPU ");
    return true;
}
