/* The check of a running job for a hang. A node that makes no progress leaves its stall among the launch's markers.
 * When every node has, the one with the lowest rank judges them all, so the message comes once. */
#include "analysis/hang/stall.h"
#include "analysis/hang/words.h"
#include "base/clock.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/output.h"
#include "base/scan.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/hang_watch.h"
#include "command/recording.h"
#include "model/object_io.h"
#include "model/ranks.h"
#include "store/markers.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

/* A node that has stalled is looked at again after this share of --hang-after, within these bounds. */
#define PAUSE_SHARE 0.05
#define SHORTEST_PAUSE_SECONDS 0.5
#define LONGEST_PAUSE_SECONDS 30.0
/* A stall that is this much older than its pause allows was left by a recorder that has died. */
#define STALE_SECONDS 10.0
/* A check shows all progress that is older than this. */
#define LONGEST_DELAY_SECONDS 600.0
#define STOP_LOOK_SECONDS 0.5
#define MOST_LISTED_WAITERS 12
#define MOST_RECORDED_HANGS 16

struct check {
    const struct plan *plan;
    const struct hang_question *question;
    double after, pause;
    char *prefix; /* The files of this round's stalls start with this. Their first rank and number of ranks follow. */
    char *own_path, *stop_path;
};

static void publish(const struct check *check, const struct stall *stall)
{
    struct buffer json = {0};
    object_append_json(&json, stall_type(), stall);
    output_save(check->own_path, buffer_text(&json), &(struct error){0});
    buffer_free(&json);
}

/* Lists the stalls of the other nodes. Returns whether those are all that still run, and this node is their first. */
static bool list_other_stalls(const struct check *check, struct name_list *paths)
{
    const struct run_folder *folder = check->plan->folder;
    struct name_list names = {0};
    uint64_t ranks = (uint64_t)markers_ranks_over(folder) + check->question->ranks, first, count;
    bool is_first = folder_list(folder->markers, &names);
    ARRAY_EACH (name, names) {
        const char *cursor = text_after_prefix(*name, check->prefix);
        if (!cursor || !scan_u64(&cursor, &first) || *cursor++ != '.' || !scan_u64(&cursor, &count) || *cursor ||
            first == (uint64_t)check->question->all->rank)
            continue;
        is_first &= first > (uint64_t)check->question->all->rank;
        ranks += count;
        *ARRAY_PUSH(*paths) = xformat("%s/%s", folder->markers, *name);
    }
    name_list_free(&names);
    int world_size = check->plan->launch.world_size;
    return is_first && (world_size == UNKNOWN_SIZE ? (int)paths->count + 1 >= markers_nodes_present(folder)
                                                   : ranks >= (uint64_t)world_size);
}

/* The files' times are all by the file server's clock. */
static bool join_other_stalls(const struct check *check, const struct name_list *paths, struct stall *stall)
{
    struct stat own, status;
    bool is_whole = stat(check->own_path, &own) == 0;
    for (size_t i = 0; is_whole && i < paths->count; i++) {
        struct stall other;
        is_whole = object_load_json(paths->items[i], stall_type(), &other) && other.stalled_nodes == 1 &&
                   stat(paths->items[i], &status) == 0 &&
                   (double)(own.st_mtime - status.st_mtime) <= check->pause + STALE_SECONDS;
        if (is_whole)
            stall_join(stall, &other);
        stall_free(&other);
    }
    return is_whole;
}

static void add_line(struct buffer *text, const char *start, struct buffer *line)
{
    text_make_printable(line->data);
    buffer_printf(text, "jobmeter: %s%s\n", start, buffer_text(line));
    buffer_truncate(line, 0);
}

static void describe(const struct check *check, const struct hang_record *hang, bool stops, struct buffer *text)
{
    struct buffer line = {0};
    buffer_printf(text, "jobmeter: the job %s: no thread has made progress for %s.\n",
                  hang->is_deadlock ? "hangs in a deadlock" : "hangs", format_duration(hang->seconds).text);
    if (hang_append_absent_ranks(&line, hang))
        add_line(text, "  ", &line);
    for (size_t i = 0; i < hang->waiters.count && i < MOST_LISTED_WAITERS; i++) {
        hang_append_waiter(&line, &hang->waiters.items[i]);
        add_line(text, "  ", &line);
    }
    if (stops) {
        buffer_add(&line, "stopping the job, as --on-hang asks.");
    } else {
        if (hang->doubt && hang_watch_stops_job(check->plan->settings) && check->question->all->kind == JOB_LAUNCHED)
            buffer_printf(&line, "it is not stopped, since %s. ", hang->doubt);
        else
            buffer_add(&line, "it runs on. ");
        buffer_add(&line, "For every stack, run: jobmeter stacks ");
        text_append_quoted(&line, check->plan->folder->destination);
    }
    add_line(text, "", &line);
    buffer_free(&line);
}

static struct hang_record *record_hang(struct hang_answer *answer, const struct hang_record *hang, const char *id)
{
    struct hang_record *record = RECORD_PUT(&answer->records, hang, id);
    hang_record_free(record);
    hang_record_copy(record, hang);
    text_set(&record->id, id);
    return record;
}

static void report(const struct check *check, const struct hang_record *hang, struct hang_answer *answer)
{
    const struct hang_question *question = check->question;
    char id[24];
    answer->stops = hang_watch_stops_job(check->plan->settings) && question->all->kind == JOB_LAUNCHED && !hang->doubt;
    if (question->ongoing->exists && !answer->stops)
        return;
    size_t number = question->earlier_hangs + !question->ongoing->exists;
    snprintf(id, sizeof(id), "%zu", number < MOST_RECORDED_HANGS ? number : MOST_RECORDED_HANGS);
    record_hang(answer, hang, id);
    describe(check, hang, answer->stops, &answer->text);
    /* The other nodes get a moment to stop by themselves, before a launcher kills them for this one's end. */
    if (answer->stops && check->stop_path && mkdir(check->stop_path, 0777) == 0)
        clock_poll(NULL, 0, clock_monotonic() + STOP_LOOK_SECONDS);
}

/* The hang ended between the last check and this one. */
static void report_progress(const struct check *check, struct hang_answer *answer)
{
    const struct hang_record *ongoing = check->question->ongoing;
    if (!ongoing->exists)
        return;
    struct hang_record *record = record_hang(answer, ongoing, ongoing->id);
    record->went_on = true;
    record->seconds = fmax(record->seconds, check->question->last_check_seconds - record->start_seconds);
    buffer_printf(&answer->text, "jobmeter: the job makes progress again, after about %s without.\n",
                  format_duration(record->seconds).text);
}

static void await_order_to_stop(const struct check *check, struct hang_answer *answer)
{
    double deadline = clock_monotonic() + check->pause;
    while (!(answer->stops = folder_exists(check->stop_path)) && clock_monotonic() < deadline)
        clock_poll(NULL, 0, fmin(clock_monotonic() + STOP_LOOK_SECONDS / 2, deadline));
    answer->pause_seconds = 0;
}

static void check_stalled_node(const struct check *check, struct stall *stall, struct hang_answer *answer)
{
    struct name_list paths = {0};
    bool sees_all = !check->own_path && (int)check->question->ranks >= check->plan->launch.world_size, is_judge = true;
    if (check->own_path) {
        publish(check, stall);
        is_judge = list_other_stalls(check, &paths);
        sees_all = is_judge && join_other_stalls(check, &paths, stall);
    }
    const struct hang_record *hang = sees_all ? stall_judge(stall) : NULL;
    if (hang)
        report(check, hang, answer);
    else if (!is_judge)
        report_progress(check, answer);
    if (!is_judge && hang_watch_stops_job(check->plan->settings))
        await_order_to_stop(check, answer);
    name_list_free(&paths);
}

static int rank_of_process(pid_t pid)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "RANK"};
    struct buffer variables = {0};
    const char *text = NULL;
    uint64_t rank = 0;
    if (environment_read(pid, &variables))
        for (size_t i = 0; i < COUNT_OF(names) && !text; i++)
            text = environment_find(&variables, names[i]);
    bool is_rank = text && scan_u64(&text, &rank) && !*text && rank < MAX_LAUNCH_RANKS;
    buffer_free(&variables);
    return is_rank ? (int)rank : -1;
}

/* After hours of a hang, its start lies before what a check reads, and so seems to move on. */
static bool has_gone_on(const struct hang_question *question, const struct hang_record *now)
{
    const struct hang_record *ongoing = question->ongoing;
    return ongoing->exists && now->start_seconds > ongoing->start_seconds + ongoing->seconds &&
           now->start_seconds > question->last_check_seconds - LONGEST_DELAY_SECONDS;
}

void recording_check_for_hang(const struct plan *plan, const struct hang_question *question, struct hang_answer *answer)
{
    struct check check = {plan, question, settings_number(plan->settings, SETTING_HANG_AFTER)};
    struct stall stall;
    check.pause = fmin(fmax(PAUSE_SHARE * check.after, SHORTEST_PAUSE_SECONDS), LONGEST_PAUSE_SECONDS);
    if (plan->folder->markers && !launch_is_on_one_node(&plan->launch)) {
        check.prefix = xformat(MARKERS_STALL_PREFIX "%d.", plan->round);
        check.own_path = markers_stall_path(plan->folder, plan->round, question->all->rank, question->ranks);
        check.stop_path = xformat("%s/stop", plan->folder->markers);
    }
    stall_of_recording(
        &stall, &(struct stall_source){question->recording, plan->host, question->start, INFINITY, rank_of_process});
    double quiet = stall.stalled_nodes ? stall.hang.seconds : 0;
    answer->pause_seconds = quiet >= check.after ? check.pause : fmax(check.after - quiet, SHORTEST_PAUSE_SECONDS);
    bool went_on = has_gone_on(question, &stall.hang);
    if (went_on)
        report_progress(&check, answer);
    if (quiet >= check.after && !went_on)
        check_stalled_node(&check, &stall, answer);
    else if (check.own_path)
        unlink(check.own_path);
    stall_free(&stall);
    free(check.prefix);
    free(check.own_path);
    free(check.stop_path);
}
