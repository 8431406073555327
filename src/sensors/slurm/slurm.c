/* What only Slurm's controller knows: the job's whole request, and why the job was signalled. One controller serves the
 * whole cluster, so only the node of rank 0 asks, and only after the job's first second and after a signal. */
#include "base/environment.h"
#include "base/text.h"
#include "model/names.h"
#include "model/records.h"
#include "sensors/sensor.h"
#include "sensors/slurm/answer.h"
#include "sensors/slurm/client.h"
#include "sensors/slurm/limits.h"
#include "sensors/slurm/script.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#define FIRST_QUERY_SECONDS 1.0
/* The two together are less than the recorder waits for its last readings. */
#define TICK_WAIT_SECONDS 0.1
#define FINAL_WAIT_SECONDS 0.35
/* This pause comes before a signal of the same number is asked about again. It doubles each time. */
#define FIRST_PAUSE_SECONDS 30.0

struct slurm {
    char job[64];
    struct client client;
    struct slurm_record record; /* It belongs to the latest query, and does not exist before the first. */
    bool asks_for_hosts;
    struct limit_queries limits;
    int signal; /* This signal was the last to be examined. */
    double signal_time;
    struct {
        double until, seconds;
    } pauses[NSIG];
};

static bool is_number(const char *text)
{
    return text && *text && !text[strspn(text, "0123456789")];
}

static bool slurm_detect(const struct sensing *sensing, struct error *err)
{
    (void)sensing;
    return is_number(getenv("SLURM_JOB_ID")) || sensor_absent(err, "this is no Slurm job");
}

static void *slurm_open(struct sensing *sensing, struct error *err)
{
    if (!slurm_detect(sensing, err))
        return NULL;
    struct slurm *slurm = xcalloc(1, sizeof(*slurm));
    slurm_record_init(&slurm->record);
    limit_queries_init(&slurm->limits);
    /* One task of an array has the array's id, for which scontrol would list them all. */
    const char *array = getenv("SLURM_ARRAY_JOB_ID"), *task = getenv("SLURM_ARRAY_TASK_ID");
    if (is_number(array) && is_number(task))
        snprintf(slurm->job, sizeof(slurm->job), "%s_%s", array, task);
    else
        text_copy(slurm->job, sizeof(slurm->job), getenv("SLURM_JOB_ID"));
    return slurm;
}

static void publish(const struct slurm *slurm, struct sensing *sensing)
{
    records_copy_in(&sensing->readings->records, RECORD_KIND(slurm), &slurm->record);
}

static void ask(struct slurm *slurm, struct sensing *sensing, int signal)
{
    slurm_record_free(&slurm->record);
    slurm->record.exists = true;
    text_set(&slurm->record.id, signal ? SLURM_AFTER_SIGNAL : SLURM_AT_START);
    slurm->asks_for_hosts = false;
    slurm->record.monotonic = sensing->now;
    slurm->record.signal = signal ? signal : NO_INTEGER;
    text_set(&slurm->record.problem, "scontrol did not answer in time");
    publish(slurm, sensing);
    client_start(&slurm->client, (const char *[]){"scontrol", "show", "job", slurm->job, NULL});
}

/* Returns a new signal that is worth a query, or 0. */
static int new_signal(struct slurm *slurm, const struct sensing *sensing)
{
    const struct job *job = sensing->job;
    int signal = job_ending_signal(job->last_signal, job_exit_code(job));
    bool is_new = signal != slurm->signal || job->last_signal_time != slurm->signal_time;
    slurm->signal = signal;
    slurm->signal_time = job->last_signal_time;
    if (!signal || !is_new || sensing->now < slurm->pauses[signal].until)
        return 0;
    slurm->pauses[signal].seconds = fmax(2 * slurm->pauses[signal].seconds, FIRST_PAUSE_SECONDS);
    slurm->pauses[signal].until = sensing->now + slurm->pauses[signal].seconds;
    return signal;
}

/* A job that is requeued for a failed node looks like one that is requeued by hand, but for that node. */
static void ask_for_failed_hosts(struct slurm *slurm)
{
    const char *hosts = environment_text("SLURM_JOB_NODELIST");
    slurm->asks_for_hosts = hosts && (slurm->record.restarts > environment_count("SLURM_RESTART_COUNT", 0) ||
                                      text_equal(slurm->record.reason, "NodeDown"));
    if (slurm->asks_for_hosts)
        client_start(&slurm->client,
                     (const char *[]){"sinfo", "--noheader", "--states=down", "--format=%N", "--nodes", hosts, NULL});
}

static void take_answer(struct slurm *slurm)
{
    const char *text = buffer_text(&slurm->client.text);
    int first_line = (int)fmin((double)strcspn(text, "\n"), 200);
    if (slurm->asks_for_hosts) {
        if (slurm->client.succeeded && first_line)
            text_setf(&slurm->record.down_hosts, "%.*s", first_line, text);
    } else if (slurm->client.succeeded && slurm_read_answer(text, &slurm->record)) {
        text_set(&slurm->record.problem, NULL);
        slurm_read_script(text, &slurm->record);
        ask_for_failed_hosts(slurm);
    } else if (first_line) {
        text_setf(&slurm->record.problem, "scontrol gave no answer (%.*s)", first_line, text);
    }
}

static void slurm_read(void *state, struct sensing *sensing)
{
    struct slurm *slurm = state;
    const struct job *job = sensing->job;
    if (job->rank != 0 || job->kind == JOB_MACHINE || job->stage == JOB_PENDING)
        return;
    bool is_final = sensing->moment == MOMENT_FINAL;
    int signal = new_signal(slurm, sensing);
    if (signal)
        ask(slurm, sensing, signal);
    else if (!slurm->record.exists && sensing->now - job->started >= FIRST_QUERY_SECONDS)
        ask(slurm, sensing, 0);
    double deadline = sensing->now + (is_final ? FINAL_WAIT_SECONDS : TICK_WAIT_SECONDS);
    while (client_finish(&slurm->client, deadline)) {
        take_answer(slurm);
        publish(slurm, sensing);
    }
    /* A controller that has not answered gets no further query. */
    if (!slurm->record.problem)
        limit_queries_ask(&slurm->limits, sensing, &slurm->record, deadline);
    if (is_final) {
        client_stop(&slurm->client);
        client_stop(&slurm->limits.client);
    }
}

static void slurm_close(void *state)
{
    struct slurm *slurm = state;
    client_stop(&slurm->client);
    slurm_record_free(&slurm->record);
    limit_queries_free(&slurm->limits);
    free(slurm);
}

const struct sensor slurm_sensor = {
    .name = SENSOR_NAME_SLURM,
    .help = "the job's request and limits, and why it was signalled, from scontrol",
    .may_block = true,
    .is_rare = true,
    .detect = slurm_detect,
    .open = slurm_open,
    .read = slurm_read,
    .close = slurm_close,
};
