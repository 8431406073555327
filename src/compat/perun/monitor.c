/* A program is an ordinary run. A script is run by the Python package, which has a session record its rounds, while
 * this process passes signals on and waits for the files, however the interpreter ends. */
#include "base/clock.h"
#include "base/environment.h"
#include "base/libexec.h"
#include "base/text.h"
#include "base/words.h"
#include "capture/supervisor.h"
#include "command/recording.h"
#include "compat/perun/host.h"
#include "compat/perun/log.h"
#include "compat/perun/plan.h"
#include "compat/perun/results.h"
#include "compat/perun/subcommands.h"
#include "model/object_json.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define USUAL_END_SECONDS 5.0

static int session_socket = -1;

/* The script may handle the signal and end with 0, so only this process knows. */
static void tell_of_request_to_end(void)
{
    send(session_socket, PERUN_ASKED_TO_END, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* The session learns how the interpreter ended. It closes its end once the files are written. */
static void wait_for_the_files(int socket, const struct job *job, double timeout_seconds)
{
    char status[16];
    send(socket, status, (size_t)snprintf(status, sizeof(status), "%d\n", job->wait_status), MSG_NOSIGNAL);
    clock_poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1,
               clock_monotonic() + timeout_seconds + USUAL_END_SECONDS);
}

/* Returns the descriptor of a file in memory, from which Python reads the plan, or -1. */
static int save_plan(const struct perun_plan *plan)
{
    int file = memfd_create("plan", 0);
    json_t *json = object_to_json(perun_plan_type(), plan, NULL);
    bool is_saved = file >= 0 && json_dumpfd(json, file, 0) == 0 && lseek(file, 0, SEEK_SET) == 0;
    json_decref(json);
    return is_saved ? file : -1;
}

static int supervise_script(struct invocation *invocation, const struct perun_plan *plan, const char *stand_in,
                            struct error *err)
{
    static struct job job;
    int sockets[2], plan_file = save_plan(plan);
    if (plan_file < 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) < 0 ||
        fcntl(sockets[0], F_SETFD, FD_CLOEXEC) < 0) {
        error_from_errno(err, "cannot hand the script to Python");
        return error_advise(err, OWN_FAILURE_STATUS, NULL);
    }
    struct name_list words = {0};
    const char *python = invocation_flag(invocation, "python");
    *ARRAY_PUSH(words) = python ? xstrdup(python) : perun_default_python();
    words_add(&words, "%s/perun.py", stand_in);
    words_add(&words, "%d", plan_file);
    words_add(&words, "%d", sockets[1]);
    words_add_all(&words, (const char *const *)invocation->operands);
    session_socket = sockets[0];
    /* It closes this process's copy of the script's socket, as of every other. */
    if (supervise(
            &(struct plan){words_argv(&words), &invocation->settings, .on_request_to_end = tell_of_request_to_end},
            &job, err) == 0) {
        wait_for_the_files(sockets[0], &job, plan->queue_timeout);
        supervisor_exit_like(&job);
    }
    name_list_free(&words);
    return error_advise(err, err->code, "Name the interpreter with --python.");
}

static int check_script(const char *path, struct error *err)
{
    char start[5];
    if (!file_read_short(path, start, sizeof(start)) && (!file_is_regular(path) || access(path, R_OK) < 0))
        error_from_errno(err, "cannot read the script %s", path);
    else if (text_equal(start, "\177ELF"))
        error_set(err, "%s is no Python script", path);
    return *err->message ? error_advise(err, 0, "To run another kind of program, put --binary before it.") : 0;
}

static int monitor_script(struct invocation *invocation, struct perun_plan *plan, const char *stand_in)
{
    struct error err = {0};
    ARRAY_EACH (given, invocation->flags) {
        if (!text_equal(given->flag->name, "live-callback-files"))
            continue;
        if (access(given->value, R_OK) < 0)
            return invocation_misuse(invocation, "--live-callback-files: cannot read %s: %m", given->value);
        name_list_add(&plan->live_callback_files, given->value);
    }
    if (check_script(invocation->operands[0], &err) < 0) {
        invocation_fail(invocation, &err);
        return USAGE_STATUS;
    }
    if (stand_in) {
        supervise_script(invocation, plan, stand_in, &err);
    } else {
        error_set(&err, "a script needs libexec/jobmeter/python, which is not installed beside this program");
        err.code = OWN_FAILURE_STATUS;
    }
    invocation_fail(invocation, &err);
    return err.code;
}

/* Any Python that the job starts may import perun. Gives the folder, or NULL. */
static char *offer_stand_in(void)
{
    char *folder = libexec_find("python/" PERUN_STAND_IN);
    const char *others = environment_text("PYTHONPATH");
    if (folder) {
        char *path = xformat("%s%s%s", folder, others ? ":" : "", others ? others : "");
        setenv("PYTHONPATH", path, 1);
        free(path);
    }
    return folder;
}

static int monitor_program(struct invocation *invocation, struct perun_results *results)
{
    struct report_hooks hooks = perun_report_hooks(results);
    return recording_run(invocation, invocation->operands, &hooks);
}

static int monitor(struct invocation *invocation, struct perun_config *config)
{
    if (!invocation->operand_count)
        return invocation_misuse(invocation, "monitor needs a script, as in: jobmeter perun monitor train.py");
    bool is_binary = invocation_flag(invocation, "binary");
    char *name = xstrdup(text_basename(invocation->operands[0])), *suffix = strrchr(name, '.');
    if (!is_binary && suffix && suffix > name)
        *suffix = '\0';
    struct perun_plan plan;
    perun_plan_make(&plan, config, name);
    free(name);
    struct error err = {0};
    char *stand_in = offer_stand_in();
    int status;
    supervisor_hold_standard_descriptors();
    if (is_binary && invocation_flag(invocation, "live-callback-files"))
        perun_log(LOG_WARNING, "as in perun, live callbacks are not called with --binary");
    if (perun_prepare_settings(invocation, config, &err) < 0 ||
        perun_plan_apply(&plan, config, &invocation->settings, &err) < 0)
        status = invocation_misuse(invocation, "%s", err.message);
    else if (is_binary)
        status = monitor_program(invocation, &(struct perun_results){&plan, config});
    else
        status = monitor_script(invocation, &plan, stand_in);
    free(stand_in);
    perun_plan_free(&plan);
    return status;
}

const struct perun_subcommand perun_monitor_subcommand = {
    {
        .name = "perun monitor",
        .operands = "SCRIPT [ARGUMENT...]",
        .summary = "record a Python script, or with --binary any program",
        .description = "Runs the script and adds its run to APP.hdf5 in the output folder, with one more file in the "
                       "format asked for. It ends as the script did. 'jobmeter perun showconf' gives the defaults.",
        .examples = "  jobmeter perun monitor --rounds 5 --format csv train.py --epochs 10\n"
                    "  mpirun -n 8 jobmeter perun monitor --binary ./simulate\n",
        .flags =
            (const struct flag[]){
                {"binary", 'b', NULL, "the job is a program, and no Python script"},
                {"python", 0, "PROGRAM", "the script's interpreter (default: python3)"},
                {"app-name", 'n', "NAME", "by default the script's or program's; SLURM is the job's"},
                {"name", 0, "NAME", "the same"},
                {"run-id", 'i', "ID", "by default the time; SLURM is the job's id"},
                {"format", 'f', "text|hdf5|json|pickle|csv|bench", "the file to write beside APP.hdf5"},
                {"data-out", 0, "DIR", "the output folder"},
                {"sampling-period", 0, "SECONDS", "time between samples"},
                {"sampling-rate", 0, "SECONDS", "the same"},
                {"queue-timeout", 0, "SECONDS", "the longest wait for the results"},
                {"include-sensors", 0, "PATTERNS", "regular expressions between blanks; none clears them"},
                {"exclude-sensors", 0, "PATTERNS", "the same, for those to leave out"},
                {"include-backends", 0, "PATTERNS", "the same, for sources such as nvml"},
                {"exclude-backends", 0, "PATTERNS", "the same, for sources not to read"},
                {"power-overhead", 0, "WATTS", "power a node draws that no meter shows"},
                {"pue", 0, "RATIO", "power usage effectiveness of the facility"},
                {"emissions-factor", 0, "G_PER_KWH", "CO2 of your electricity"},
                {"emission-factor", 0, "G_PER_KWH", "the same"},
                {"price-factor", 0, "PRICE", "price of a kWh"},
                {"price-unit", 0, "CURRENCY", "its currency"},
                {"rounds", 0, "N", "run it this many times; a script's rounds share one interpreter"},
                {"warmup-rounds", 0, "N", "rounds to run first, which the files leave out"},
                {"bench-metrics", 0, "METRICS", "those that the text and bench files show"},
                {"region-metrics", 0, "METRICS", "the same, for monitored functions"},
                {"live-callback-files", 0, "FILE...", "Python files that register live callbacks"},
                {NULL},
            },
    },
    monitor,
    .ends_flags_at_operand = true,
};
