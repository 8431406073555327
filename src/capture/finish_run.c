#include "capture/finish_run.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/file_server.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/mpi_rounds.h"
#include "capture/spool_message.h"
#include "store/load.h"
#include "store/markers.h"
#include "store/restore.h"

#include <string.h>
#include <unistd.h>

/* By then the other nodes of the shortest job have made their files. */
#define LAUNCH_SECONDS 1.0
/* A rank that has not come by the end of so long a job is unlikely to. */
#define ABSENCE_SECONDS 2.0
#define LOOK_PAUSE_MICROSECONDS 20000

bool finish_has_next_round(const struct plan *plan, const struct rank_table *rank_table)
{
    return plan->has_more_rounds && !rank_table_has_failure(rank_table) && !rank_table->all.is_last_round;
}

static void append_report_command(struct buffer *text, const struct plan *plan, const char *command)
{
    buffer_printf(text, "%s ", command);
    text_append_quoted(text, plan->folder->destination);
    buffer_add(text, "\n");
}

struct notice_request {
    const struct run_folder *folder;
    bool is_ours;
};

static void ask_for_notice(void *data)
{
    struct notice_request *request = data;
    request->is_ours = markers_take_task(request->folder, TASK_NOTICE);
}

/* One rank of the launch gives a notice. While the server is silent, one of each node does. */
static bool take_notice(const struct plan *plan)
{
    static bool has_asked;
    struct notice_request request = {plan->folder, !has_asked};
    if (!plan->folder->is_spooled)
        ask_for_notice(&request);
    else if (!has_asked && !plan->folder->is_unclaimed)
        file_server_call(ask_for_notice, &request, sizeof(request));
    has_asked = true;
    return request.is_ours;
}

/* A launcher may now kill every rank, so that none prints the report. The first to fail says where it is. */
static void note_failure(const struct plan *plan, const struct job *rank, struct buffer *text)
{
    if (!job_exit_code(rank) || !plan->folder->markers || !take_notice(plan))
        return;
    int status = job_exit_code(rank);
    if (rank->stopped_for_hang)
        buffer_add(text, "jobmeter: the job was stopped because it hung. ");
    else if (rank->timed_out)
        buffer_add(text, "jobmeter: the job reached its timeout. ");
    else if (rank->was_asked_to_end || job_died_of_signal_sent(rank->last_signal, status, true))
        buffer_add(text, "jobmeter: the job is being ended by a signal. ");
    else
        buffer_printf(text, "jobmeter: rank %d on %s ended with status %d. ", rank->rank, plan->host, status);
    append_report_command(text, plan, "For all that was recorded, run: jobmeter report");
    if (plan->has_earlier_rounds && !rank->was_asked_to_end && !rank->timed_out && launch_serves_mpi(&plan->launch))
        buffer_add(text, "jobmeter: if the command uses MPI, the cause is that a rank can call MPI_Init only "
                         "once. " MPI_ROUNDS_ADVICE "\n");
}

static void release_rank(const struct plan *plan, struct rank_table *rank_table, size_t slot, struct buffer *text)
{
    rank_table_send_text(rank_table, slot, RECORDER_TEXT, buffer_text(text));
    if (plan->has_more_rounds && !finish_has_next_round(plan, rank_table))
        rank_table_send(rank_table, slot, RECORDER_LAST_ROUND);
    rank_table_release(rank_table, slot);
    buffer_free(text);
}

/* The recorder goes on waiting for absent ranks, but by then no rank is left to print a notice. */
static void note_absent_ranks(const struct plan *plan, const struct rank_table *rank_table, struct buffer *text)
{
    const struct job *all = &rank_table->all;
    if (text->size || !rank_table->is_count_known || rank_table->count == rank_table->expected || !job_is_over(all) ||
        all->ended - all->started < ABSENCE_SECONDS || !take_notice(plan))
        return;
    buffer_printf(text,
                  "jobmeter: only %zu of the %zu ranks on %s joined this run. Start each through jobmeter, with one "
                  "--name, or use --launcher none.\n",
                  rank_table->count, rank_table->expected, plan->host);
    append_report_command(text, plan, "jobmeter: for what was recorded, run: jobmeter report");
}

void finish_rank(const struct plan *plan, struct rank_table *rank_table, size_t slot)
{
    struct buffer text = {0};
    note_failure(plan, &rank_table->ranks[slot], &text);
    note_absent_ranks(plan, rank_table, &text);
    release_rank(plan, rank_table, slot, &text);
}

/* Reads through the descriptor if the file cannot be opened by its name. */
static int load_own_recording(const struct plan *plan, struct run *run, bool has_file, const struct buffer *unwritten,
                              struct error *err)
{
    char *own_copy = xformat("/proc/self/fd/%d", plan->folder->fd);
    run->folder = has_file ? xstrdup(plan->folder->path) : NULL;
    int status = load_recording(run, has_file ? plan->folder->recording : NULL, unwritten, err);
    if (status < 0 && has_file && (status = load_recording(run, own_copy, unwritten, &(struct error){0})) == 0) {
        run_warn(run, "The recording is no longer at %s, so no report was saved.", plan->folder->recording);
        free(run->folder);
        run->folder = NULL;
    }
    free(own_copy);
    return status;
}

static void report(const struct plan *plan, const struct rank_table *rank_table, bool has_file, const char *warning,
                   const struct buffer *unwritten, struct buffer *text)
{
    struct run run;
    struct error err;
    run_init(&run);
    bool has_other_files = has_file && (plan->round || !launch_is_on_one_node(&plan->launch));
    if (!has_other_files || plan->load_folder(plan, &run, &err) < 0) {
        run_free(&run);
        run_init(&run);
        if (load_own_recording(plan, &run, has_file, unwritten, &err) < 0)
            buffer_printf(text, "jobmeter: %s\n", err.message);
    }
    if (warning)
        run_warn(&run, "%s", warning);
    if (run.nodes.count)
        plan->conclude(plan, &rank_table->all, &run, text);
    run_free(&run);
}

static bool has_files_of_other_nodes(const struct plan *plan)
{
    struct name_list names = {0};
    bool found = false;
    size_t length = strlen(plan->host);
    if (folder_list(plan->folder->path, &names))
        ARRAY_EACH (name, names)
            found |= text_ends_with(*name, RECORDING_SUFFIX) &&
                     !(text_starts_with(*name, plan->host) && (*name)[length] == '.');
    name_list_free(&names);
    return found;
}

/* Without a shared file system no node is the last, so the first one prints a notice. */
static void note_if_alone(const struct plan *plan, const struct rank_table *rank_table, struct buffer *text)
{
    if (rank_table->all.rank != 0 || launch_is_on_one_node(&plan->launch) || rank_table_has_failure(rank_table))
        return;
    while (!has_files_of_other_nodes(plan)) {
        if (clock_monotonic() > rank_table->all.started + LAUNCH_SECONDS) {
            buffer_add(text,
                       "jobmeter: no other node has written to this folder, so the file system may not be shared.\n");
            if (plan->folder->path[0] != '/')
                buffer_add(text, "jobmeter: if the ranks only start in different folders, give an absolute "
                                 "--output-dir.\n");
            append_report_command(text, plan,
                                  "jobmeter: to collect their files, run under the same launcher: jobmeter gather");
            return;
        }
        usleep(LOOK_PAUSE_MICROSECONDS);
    }
}

/* Returns whether this recorder is to make the report. */
static bool mark_node_ended(const struct plan *plan, const struct rank_table *rank_table)
{
    const struct run_folder *folder = plan->folder;
    /* On NFS, closing any descriptor sends the file's data to the server. */
    int copy = dup(folder->fd);
    if (copy >= 0)
        close(copy);
    bool is_whole_job = (int)rank_table->count == plan->launch.world_size;
    bool knows_size = plan->launch.world_size != UNKNOWN_SIZE;
    if (!knows_size && !rank_table_has_failure(rank_table))
        clock_poll(NULL, 0, rank_table->all.started + LAUNCH_SECONDS);
    int over = markers_leave(folder, rank_table->all.rank, (int)rank_table->count, rank_table_has_failure(rank_table));
    bool is_last = knows_size ? over >= plan->launch.world_size : markers_all_have_left(folder);
    return (is_last && markers_take_task(folder, TASK_REPORT)) || is_whole_job;
}

static void note_others_go_on(const struct plan *plan, const struct rank_table *rank_table, size_t reporter,
                              struct buffer *text)
{
    note_failure(plan, &rank_table->ranks[reporter], text);
    if (text->size)
        return;
    if (rank_table->all.recorder_hung || (int)rank_table->count < plan->launch.local_size) {
        if (markers_take_task(plan->folder, TASK_NOTICE))
            append_report_command(text, plan,
                                  "jobmeter: the report may not come by itself. To see it, run: jobmeter report");
    } else if (plan->launch.launcher != LAUNCHER_MANUAL) {
        note_if_alone(plan, rank_table, text);
    } else if (!settings_switch(plan->settings, SETTING_QUIET)) {
        /* Each of these nodes has a log of its own. */
        append_report_command(text, plan,
                              "jobmeter: the last node to end prints the report. To see it here, run: jobmeter report");
    }
}

/* Of the ranks that are still connected, the one that ended last has the latest deadline for printing. */
static size_t choose_reporter(const struct rank_table *rank_table)
{
    size_t reporter = 0;
    for (size_t slot = 1; slot < rank_table->count; slot++)
        if (rank_table->peers[slot].socket >= 0 && (rank_table->peers[reporter].socket < 0 ||
                                                    rank_table->ranks[slot].ended > rank_table->ranks[reporter].ended))
            reporter = slot;
    return reporter;
}

/* Returns a warning for the report, to be freed, or NULL. */
static char *settle_folder(const struct plan *plan, const struct rank_table *rank_table, struct folder_watch *watch)
{
    const struct run_folder *folder = plan->folder;
    struct error err;
    if (folder_watch_finish(watch, &rank_table->all, !finish_has_next_round(plan, rank_table), &err) < 0)
        return run_folder_is_pending(folder)
                   ? xformat("The run stays in %s, where 'jobmeter report' finds it: %s.", folder->path, err.message)
               : folder->is_spooled ? xformat("The recording is not saved whole: %s.", err.message)
                                    : NULL;
    if (!folder->is_spooled && !text_equal(text_basename(folder->destination), folder->id))
        for (size_t slot = 0; slot < rank_table->count; slot++)
            rank_table_send_text(rank_table, slot, RECORDER_MOVED, folder->destination);
    return watch->was_deleted ? xstrdup("The recording was deleted or moved while the job ran, and has been restored.")
                              : NULL;
}

static void release_all_but_reporter(const struct plan *plan, struct rank_table *rank_table, size_t reporter,
                                     struct buffer *text)
{
    const struct job *all = &rank_table->all;
    for (size_t slot = 0; slot < rank_table->count; slot++)
        if (slot != reporter && rank_table->peers[slot].socket >= 0)
            finish_rank(plan, rank_table, slot);
    if (plan->round_label && all->rank == 0)
        buffer_printf(text, "jobmeter: %s %s %s\n", plan->round_label,
                      job_exit_code(all)      ? "failed after"
                      : all->was_asked_to_end ? "was interrupted after"
                                              : "took",
                      format_duration(all->ended - all->started).text);
}

void finish_tell_of_seal(const struct rank_table *rank_table)
{
    for (size_t slot = 0; slot < rank_table->count; slot++)
        rank_table_send(rank_table, slot, RECORDER_SEALED);
}

void finish_node(const struct plan *plan, struct rank_table *rank_table, struct folder_watch *watch,
                 const struct buffer *unwritten)
{
    bool has_file = watch != NULL;
    struct buffer text = {0};
    size_t reporter = choose_reporter(rank_table);
    bool is_shared = plan->launch.launcher != LAUNCHER_NONE && has_file;
    finish_tell_of_seal(rank_table);
    /* A rank that is released may start the next round, which needs the folder. */
    char *warning = has_file ? settle_folder(plan, rank_table, watch) : NULL;
    /* Any rank may start a later recorder, and a quicker one's job may delete this file before that rank opens it. */
    if (is_shared && !plan->folder->is_spooled && finish_has_next_round(plan, rank_table))
        for (size_t slot = 0; slot < rank_table->count; slot++)
            spool_message_send_file(rank_table->peers[slot].socket, plan->folder);
    release_all_but_reporter(plan, rank_table, reporter, &text);
    if (!finish_has_next_round(plan, rank_table)) {
        if (!is_shared || mark_node_ended(plan, rank_table)) {
            rank_table_send(rank_table, reporter, RECORDER_REPORTING);
            report(plan, rank_table, has_file, warning, unwritten, &text);
            /* The pending places may lie on a silent server, even where the run does not. */
            rank_table_send_text(rank_table, reporter, RECORDER_TEXT, buffer_text(&text));
            buffer_truncate(&text, 0);
            if (has_file && !run_folder_is_pending(plan->folder))
                restore_abandoned_runs(plan->folder);
        } else if (rank_table->peers[reporter].socket >= 0) {
            note_others_go_on(plan, rank_table, reporter, &text);
        }
    }
    release_rank(plan, rank_table, reporter, &text);
    free(warning);
    if (is_shared && !plan->folder->is_spooled)
        fdatasync(plan->folder->fd);
}

/* `local_copy` may be NULL, and then only this round is at hand. */
static void report_from_spool(const struct plan *plan, const struct rank_table *rank_table, const char *local_copy,
                              const char *warning, struct buffer *text)
{
    struct run run;
    struct error err;
    char *spool = xformat("/proc/self/fd/%d", plan->folder->fd);
    run_init(&run);
    /* Another tool's report goes to files, and a launch's needs the other nodes. */
    bool can_report =
        !plan->context && (int)rank_table->count == plan->launch.world_size && (local_copy || !plan->round);
    if (can_report &&
        (local_copy ? load_run_folder(&run, local_copy, &err) : load_recording(&run, spool, NULL, &err)) == 0) {
        free(run.folder);
        run.folder = NULL;
        run_warn(&run, "%s", warning);
        plan->conclude(plan, &rank_table->all, &run, text);
    } else {
        buffer_printf(text, "jobmeter: warning: %s\n", warning);
    }
    run_free(&run);
    free(spool);
}

static void report_silence(const struct plan *plan, struct rank_table *rank_table, const char *local_copy,
                           struct buffer *text)
{
    struct buffer warning = {0};
    buffer_printf(&warning,
                  "A file server does not answer, so the run is not saved in %s yet. A process on %s waits to do that.",
                  plan->folder->destination, plan->host);
    if (local_copy)
        buffer_printf(&warning, " Until then the recording is in %s.", local_copy);
    text_make_printable(warning.data);
    report_from_spool(plan, rank_table, local_copy, buffer_text(&warning), text);
    buffer_free(&warning);
}

void finish_spooled_node(const struct plan *plan, struct rank_table *rank_table, struct spool_copier *copier,
                         const struct buffer *unwritten)
{
    struct folder_watch watch;
    struct buffer text = {0};
    char *local_copy = NULL;
    bool is_last_round = !finish_has_next_round(plan, rank_table);
    finish_tell_of_seal(rank_table);
    bool is_silent = !spool_copier_finish(copier, &rank_table->all, is_last_round);
    for (size_t slot = 0; slot < rank_table->count; slot++)
        spool_message_send(rank_table->peers[slot].socket, plan->folder, is_silent);
    if (is_silent) {
        size_t reporter = choose_reporter(rank_table);
        file_server_set_silent(true);
        release_all_but_reporter(plan, rank_table, reporter, &text);
        if (is_last_round) {
            local_copy = restore_keep_locally(plan->folder);
            report_silence(plan, rank_table, local_copy, &text);
        }
        release_rank(plan, rank_table, reporter, &text);
        /* The next round's recorder has this round's spool too. */
        if (!is_last_round)
            return;
    }
    spool_copier_join(copier, &watch);
    if (local_copy)
        restore_drop_local_copy(plan->folder, local_copy);
    free(local_copy);
    finish_node(plan, rank_table, &watch, unwritten);
}
