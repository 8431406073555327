/* Records the rounds of the Python process that has started it. After the plan, they talk in lines:
 *
 *   begin                           {"folder", "destination", "rank", "leads_host", "ptracer"}   once it is recorded
 *   WAIT_STATUS HAS_MORE WAS_ASKED  {"goes_on", "is_saved"}   once it is saved, after the last one with perun's files
 *
 * Unless "ptracer" is 0, the script must name that process with PR_SET_PTRACER.
 * While a file server is silent, "folder" is null and "is_saved" is false.
 * The second line goes on with the signals that the script has handled, as capture/group_signals.h describes.
 */
#include "base/clock.h"
#include "base/environment.h"
#include "base/json.h"
#include "base/scan.h"
#include "base/text.h"
#include "capture/attaching.h"
#include "capture/command_words.h"
#include "capture/group_signals.h"
#include "capture/job_variables.h"
#include "capture/launch/detect.h"
#include "capture/metadata.h"
#include "capture/observer.h"
#include "capture/prepare_folder.h"
#include "capture/supervisor.h"
#include "compat/perun/log.h"
#include "compat/perun/plan.h"
#include "compat/perun/results.h"
#include "compat/perun/subcommands.h"

#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define LOOK_SECONDS 0.2
/* monitor gets this long after the end of the interpreter to reap it. */
#define STATUS_WAIT_SECONDS 1.0

static int monitor_socket = -1;
static pid_t ptracer;

static void answer(json_t *object)
{
    json_dumpf(object, stdout, JSON_COMPACT);
    putchar('\n');
    fflush(stdout);
    json_decref(object);
}

static void announce(const struct plan *plan)
{
    const char *folder = recording_is_out_of_reach(plan) ? NULL : plan->folder->path;
    answer(json_pack("{sososisbsi}", "folder", json_text(folder), "destination", json_text(plan->folder->destination),
                     "rank", plan->launch.rank, "leads_host", plan->joined < 0, "ptracer", (int)ptracer));
}

static bool is_readable(int fd, double seconds)
{
    return fd >= 0 && clock_poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, clock_monotonic() + seconds) > 0;
}

static bool take_request_to_end(void)
{
    char letter;
    return recv(monitor_socket, &letter, 1, MSG_PEEK | MSG_DONTWAIT) == 1 && letter == *PERUN_ASKED_TO_END &&
           recv(monitor_socket, &letter, 1, 0) == 1;
}

/* A script that dies says nothing, and then only monitor knows how. */
static void learn_outcome(struct job *job)
{
    char line[OUTCOME_LINE_SIZE] = "";
    const char *cursor = line;
    uint64_t numbers[3] = {0};
    bool has_word = is_readable(STDIN_FILENO, 0), was_asked = take_request_to_end();
    if (!(has_word && fgets(line, sizeof(line), stdin)) && (has_word || job->vanished)) {
        was_asked |= is_readable(monitor_socket, STATUS_WAIT_SECONDS) && take_request_to_end();
        if (is_readable(monitor_socket, STATUS_WAIT_SECONDS) && read(monitor_socket, line, sizeof(line) - 1) < 0)
            *line = '\0';
    }
    job->told_its_status = scan_u64s(&cursor, numbers, COUNT_OF(numbers)) > 0;
    job->wait_status = (int)(numbers[0] & 0xffff);
    job->is_last_round = !numbers[1];
    job->was_asked_to_end = was_asked || numbers[2] || group_signals_asked_to_end(job, cursor);
    job->is_unfinished = !job->told_its_status;
}

/* Returns false if the interpreter is gone. A child that it has forked may still hold the pipe. */
static bool await_begin(pid_t pid)
{
    char line[32];
    while (!is_readable(STDIN_FILENO, LOOK_SECONDS))
        if (kill(pid, 0) < 0)
            return false;
    return fgets(line, sizeof(line), stdin) != NULL;
}

static int record_rounds(struct plan *plan, pid_t pid, struct error *err)
{
    const struct observer_hooks hooks = {announce, STDIN_FILENO, learn_outcome};
    /* Where it dies between rounds, the next one records that. */
    for (int position = 0; await_begin(pid) || position; position++) {
        char *stem = recording_plan_round(plan, position);
        struct job job = observer_job(plan, pid);
        int status = recording_prepare(plan, &job, stem, err);
        free(stem);
        job.rank = plan->launch.rank;
        ptracer = attaching_needs_ptracer(plan->settings, pid) ? getpid() : 0;
        if (status < 0 || observe_round(plan, &job, &hooks, err) < 0)
            return -1;
        bool goes_on = recording_goes_on(plan, &job);
        answer(json_pack("{sbsb}", "goes_on", goes_on, "is_saved", !recording_is_out_of_reach(plan)));
        if (!goes_on)
            break;
    }
    return 0;
}

/* Returns the command without the words by which monitor has the script run. */
static char **command_as_meant(pid_t pid)
{
    char **words = attaching_command_of(pid, "python"), **runner = words;
    while (monitor_socket >= 0 && *runner && !text_ends_with(*runner, PERUN_STAND_IN "/perun.py"))
        runner++;
    for (int dropped = 0; monitor_socket >= 0 && *runner && dropped < PERUN_RUNNER_WORDS; dropped++) {
        free(*runner);
        for (char **word = runner; *word; word++)
            word[0] = word[1];
    }
    return words;
}

static int session(struct invocation *invocation, struct perun_config *config)
{
    struct error err = {0};
    pid_t pid = getppid();
    supervisor_hold_standard_descriptors();
    struct perun_plan received;
    if (perun_plan_receive(&received, invocation, config, &err) < 0)
        return invocation_fail(invocation, &err);
    perun_log_open(perun_config_text(config, CONFIG_LOG_LVL), perun_config_text(config, CONFIG_LOG_FILE));
    monitor_socket = integer_or(received.monitor_socket, -1);
    struct perun_results results = {&received, config};
    struct report_hooks hooks = perun_report_hooks(&results);
    struct host_name host = metadata_host_name();
    struct run_folder folder = {.fd = -1};
    struct plan plan = {command_as_meant(pid),
                        &invocation->settings,
                        &folder,
                        host.text,
                        .variables = job_variables_of_process(pid),
                        .shares_working_folder = true,
                        .conclude = recording_conclude,
                        .check_for_hang = recording_check_for_hang,
                        .load_folder = recording_load_folder,
                        .context = &hooks,
                        .extra_report_seconds = hooks.extra_seconds};
    bool asks_launcher = text_equal(settings_text(plan.settings, SETTING_LAUNCHER), "auto");
    int status = launch_detect(&plan.launch, plan.settings, plan.command, asks_launcher, &err);
    /* These launchers learn of a rank's end when this closes. */
    if (plan.launch.launcher == LAUNCHER_MPICH || plan.launch.launcher == LAUNCHER_FLUX)
        close(environment_count("PMI_FD", -1));
    if (status < 0 || attaching_detach(NULL, pid, &err) < 0 || record_rounds(&plan, pid, &err) < 0)
        status = invocation_fail(invocation, &err);
    group_signals_stop();
    run_folder_free(&folder);
    command_free(plan.command);
    tags_free(&plan.variables);
    perun_plan_free(&received);
    return status;
}

const struct perun_subcommand perun_session_subcommand = {
    {
        .name = "perun session",
        .description = "A part of monitor and @perun.perun: records the rounds of a Python process.",
        .examples = "",
        .ignores_settings = true,
    },
    session,
    .is_internal = true,
};
