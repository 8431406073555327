/* How a run ended, in one line. */
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "model/summary.h"
#include "report/field_words.h"
#include "report/headlines/parts.h"
#include "report/slurm_words.h"

#include <signal.h>

void headline_append_signal(struct buffer *out, int number)
{
    static const char *const names[] = {
        [SIGHUP] = "HUP",   [SIGINT] = "INT",   [SIGQUIT] = "QUIT", [SIGILL] = "ILL",   [SIGTRAP] = "TRAP",
        [SIGABRT] = "ABRT", [SIGBUS] = "BUS",   [SIGFPE] = "FPE",   [SIGKILL] = "KILL", [SIGUSR1] = "USR1",
        [SIGSEGV] = "SEGV", [SIGUSR2] = "USR2", [SIGPIPE] = "PIPE", [SIGALRM] = "ALRM", [SIGTERM] = "TERM",
        [SIGXCPU] = "XCPU", [SIGXFSZ] = "XFSZ", [SIGSYS] = "SYS",
    };
    if (number > 0 && (size_t)number < COUNT_OF(names) && names[number])
        buffer_printf(out, "SIG%s", names[number]);
    else
        buffer_printf(out, "signal %d", number);
}

static void append_interruption(struct buffer *out, const json_t *summary, const char *wall)
{
    const json_t *run = json_object_get(summary, "run");
    bool only_lacks =
        json_array_size(json_at(summary, "missing_ranks")) && !json_array_size(json_at(summary, "interrupted_ranks"));
    /* The time is partial wherever a recording is missing, or ends before its job did. */
    if (summary_figure(summary, "/run/wall_seconds").quality != QUALITY_MEASURED)
        buffer_printf(out, " %s; its recording covers %s", only_lacks ? "lacks some ranks" : "was interrupted", wall);
    else if (field_run_failed(run))
        buffer_printf(out, " failed with status %d after %s", json_int_at(run, "exit_code", 0), wall);
    else
        buffer_printf(out, " was interrupted after %s", wall);
}

void headline_outcome(struct buffer *out, const json_t *summary)
{
    const char *state = json_text_at(summary, "run/state", ""), *source = json_text_at(summary, "run/source", NULL);
    struct quantity wall = format_duration(json_number_at(summary, "run/wall_seconds"));
    int status = json_int_at(summary, "run/exit_code", 0), signal = json_int_at(summary, "run/signal", 0);
    size_t rounds = json_array_size(json_object_get(summary, "rounds"));
    buffer_add(out, json_text_at(summary, "run/name", "the job"));
    if (source) {
        buffer_printf(out, " (%s) covers %s", source, wall.text);
    } else if (text_equal(state, "running")) {
        buffer_printf(out, " is still running, after %s", wall.text);
    } else if (!text_equal(state, "complete") && !json_is_number(json_at(summary, "run/failed_rank"))) {
        append_interruption(out, summary, wall.text);
    } else if (!text_equal(json_text_at(summary, "run/mode", "run"), "run")) {
        buffer_printf(out, " was recorded for %s", wall.text);
    } else if (json_true_at(summary, "run/timed_out")) {
        buffer_printf(out, " reached its timeout and was ended after %s", wall.text);
    } else if (signal) {
        buffer_add(out, " was killed by ");
        headline_append_signal(out, signal);
        buffer_printf(out, " after %s", wall.text);
    } else if (status) {
        buffer_printf(out, " failed with status %d after %s", status, wall.text);
    } else if (rounds > 1) {
        buffer_printf(out, " finished %zu rounds in %s", rounds, wall.text);
    } else {
        buffer_printf(out, " finished in %s", wall.text);
    }
    headline_failed_rank(out, summary);
    slurm_append_cause(out, summary);
}
