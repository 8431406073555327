#include "capture/launch/slurm_task.h"

#include "base/environment.h"
#include "base/file.h"
#include "base/text.h"
#include "capture/ancestors.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Returns the pid of the process that Slurm started, or 0 if it is out of sight, as from a container. */
static pid_t find_task(struct process_stat *stat)
{
    pid_t task = environment_count("SLURM_TASK_PID", 0);
    struct buffer variables = {0};
    /* In another PID namespace, that number is another process's. */
    bool is_task = task > 0 && process_stat_read(task, stat) && environment_read(task, &variables) &&
                   text_equal(environment_find(&variables, "SLURM_TASK_PID"), getenv("SLURM_TASK_PID"));
    buffer_free(&variables);
    return is_task ? task : 0;
}

/* Slurm gives a batch script the number 0, and a terminal only to the first task. */
static bool is_first_task(void)
{
    return environment_count("SLURM_PROCID", -1) == 0;
}

bool slurm_task_is_batch_script(void)
{
    struct process_stat task;
    struct buffer text = {0};
    char cgroups[4096];
    if (!is_first_task())
        return false;
    /* The task's parent calls itself "slurmstepd: [21.batch]". Where /proc hides it, the step's cgroup may tell. */
    bool is_batch =
        find_task(&task) && process_words_read(task.parent, &text)
            ? text_starts_with(text.data, "slurmstepd") && strstr(text.data, ".batch")
            : file_read_short("/proc/self/cgroup", cgroups, sizeof(cgroups)) && strstr(cgroups, "/step_batch");
    buffer_free(&text);
    return is_batch;
}

/* A shell with job control ignores Ctrl-Z. Any other interpreter reads from the terminal when it has no script. */
static bool reads_commands(const struct ancestor *ancestor)
{
    struct buffer words = {0};
    bool has_operand = false;
    if (process_words_read(ancestor->pid, &words))
        for (size_t at = strlen(words.data) + 1; at < words.size; at += strlen(words.data + at) + 1)
            has_operand |= words.data[at] && words.data[at] != '-';
    buffer_free(&words);
    return !has_operand || (ancestor->stat.ignored_signals >> (SIGTSTP - 1) & 1);
}

bool slurm_task_is_interactive(void)
{
    struct process_stat stat;
    if (!getenv("SLURM_PTY_PORT") || !is_first_task())
        return false;
    pid_t task = find_task(&stat);
    /* A step that was started from that shell inherits the variable, but not the terminal. */
    if (!task)
        return !process_stat_read(getpid(), &stat) || stat.has_terminal;
    if (!stat.has_terminal || task == getpid())
        return false;
    for (struct ancestor ancestor = {0}; ancestor_next(&ancestor) && !reads_commands(&ancestor);)
        if (ancestor.pid == task)
            return false;
    return true;
}
