#include "base/process.h"
#include "base/scan.h"
#include "base/text.h"
#include "cli/input/input.h"
#include "cli/stacks/live.h"
#include "command/command.h"
#include "model/object_io.h"
#include "report/stacks/text.h"
#include "store/newest_runs.h"

static int stacks_of_run(struct stack_lister *lister, const struct invocation *invocation, struct error *err)
{
    struct input input;
    int status = input_read(&input, invocation->operands, invocation->operand_count, &invocation->settings, err);
    struct report report = input_report(&input);
    if (status == 0 && !report.run)
        status = error_set(err, "a summary holds no stacks; name the run's folder instead");
    ARRAY_EACH (warning, input.run.warnings)
        say("warning: %s", *warning);
    if (status == 0)
        status = stack_lister_add_run(lister, &report, err);
    input_free(&input);
    return status;
}

static bool names_a_run(const struct settings *settings, const char *word)
{
    char *path = runs_path_of(settings, word);
    bool exists = runs_folder_exists(path) || file_exists(path);
    free(path);
    return exists;
}

static int list_stacks(struct stack_lister *lister, const struct invocation *invocation, struct error *err)
{
    const char *word = invocation->operands[0], *cursor = word;
    uint64_t pid;
    if (!word || !text_is_digit(*word) || !scan_u64(&cursor, &pid) || *cursor)
        return stacks_of_run(lister, invocation, err);
    struct process_stat stat;
    int64_t unused;
    bool exists = pid && pid <= INT32_MAX && process_procfs_matches_namespace() &&
                  process_stat_read((pid_t)pid, &stat) && process_is_alive(&stat);
    /* The signal monitor shows the job's command, so a search for that finds it too. Its parent is the supervisor. */
    if (exists && text_equal(stat.name, "jm-witness"))
        pid = (uint64_t)stat.parent;
    if (exists && text_starts_with(stat.name, "jobmeter-"))
        return error_set(err, "process %s is jobmeter's own; give the job's PID or its name", word);
    if (exists && process_cpu_nanoseconds((pid_t)pid, &unused))
        return stacks_of_process(lister, (pid_t)pid, &invocation->settings, err);
    if (names_a_run(&invocation->settings, word))
        return stacks_of_run(lister, invocation, err);
    if (exists)
        return error_set(err, "%s is a thread; give the id of its process", word);
    return error_set(err, "there is no process %s that this user can see, and no run of that name", word);
}

static int stacks(struct invocation *invocation)
{
    if (invocation->operand_count > 1)
        return invocation_misuse(invocation, "stacks takes one run or one PID");
    struct stack_lister lister;
    struct error err = {0};
    struct buffer text = {0};
    stack_lister_init(&lister);
    int status = list_stacks(&lister, invocation, &err);
    stack_lister_finish(&lister);
    if (status == 0 && invocation_wants_json(invocation))
        object_print_json(stack_listing_type(), &lister.listing);
    else if (status == 0)
        stacks_append_text(&text, &lister.listing, invocation_flag(invocation, "all") != NULL);
    fputs(buffer_text(&text), stdout);
    buffer_free(&text);
    stack_listing_free(&lister.listing);
    return status < 0 ? invocation_fail(invocation, &err) : 0;
}

const struct command stacks_command = {
    .name = "stacks",
    .operands = "[RUN | PID]",
    .summary = "show what every thread and rank is doing, or did last",
    .description = "Shows each thread's latest stack and what it waits for, with equal stacks grouped. Your own code "
                   "and the stacks that few ranks share come first. RUN is a run's folder, a job's name or a "
                   "recording, in progress or ended; without one, it is the latest run. With a PID, it samples that "
                   "process and its descendants for about a second, and never stops or signals them. A number is a PID "
                   "if there is such a process, and otherwise a run.",
    .examples = "  jobmeter stacks\n"
                "  jobmeter stacks train --all\n"
                "  jobmeter stacks $(pgrep -of train.py)\n",
    .flags =
        (const struct flag[]){
            {"all", 'a', NULL, "show idle threads' stacks too, and every frame in full"},
            {"format", 'f', "text|json", "form of the list (default: text)"},
            {NULL},
        },
    .setting_groups = SETTINGS_FOLDER,
    .run = stacks,
};
