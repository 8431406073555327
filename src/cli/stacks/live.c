#include "cli/stacks/live.h"

#include "base/clock.h"
#include "base/text.h"
#include "capture/launch/launchers.h"
#include "capture/metadata.h"
#include "capture/profiler/client.h"
#include "cli/stacks/recordings.h"
#include "store/load.h"
#include "store/profile_decoder.h"

#include <unistd.h>

/* A running thread's native stack comes only after it has been seen running. */
#define WANTED_TICKS 4
#define LONGEST_WAIT_SECONDS 15.0
#define LOOK_SECONDS 0.25

static bool is_alive(pid_t pid)
{
    struct process_stat stat;
    return process_stat_read(pid, &stat) && process_is_alive(&stat);
}

static void take_block(void *context, const uint8_t *payload, size_t size)
{
    profile_decoder_take(context, payload, size);
}

static void sample(struct node *node, pid_t pid)
{
    struct job job = {JOB_ATTACHED, JOB_RUNNING, .supervisor = getpid(), .pid = pid, .started = clock_monotonic()};
    node->started_unix = clock_unix();
    struct profile_decoder *decoder = profile_decoder_new(&node->profile, job.started, NULL, NULL);
    struct profiler profiler;
    profiler_init(&profiler, PROFILE_FULL, (struct profiler_listener){.take_block = take_block, .context = decoder});
    while (node->profile.ticks < WANTED_TICKS && clock_monotonic() < job.started + LONGEST_WAIT_SECONDS &&
           !profiler.has_given_up && is_alive(pid)) {
        profiler_follow_ranks(&profiler, &job, 1);
        struct pollfd descriptor = profiler_descriptor(&profiler);
        clock_poll(&descriptor, 1, clock_monotonic() + LOOK_SECONDS);
        profiler_collect(&profiler);
    }
    profiler_finish(&profiler, clock_monotonic() + 1);
    profile_decoder_free(decoder);
    records_merge(&node->records, &profiler.records);
    records_free(&profiler.records);
}

static bool has_problem(const struct node *node)
{
    ARRAY_EACH (layer, node->records.of.profile_layer)
        if (layer->reason)
            return true;
    return false;
}

static bool is_better(const struct node *recorded, const struct node *sampled)
{
    ARRAY_EACH (layer, sampled->records.of.profile_layer) {
        const struct profile_layer_record *other = RECORD_GET(&recorded->records, profile_layer, layer->id);
        if (layer->reason && other->available && !text_equal(text_or(other->reason, ""), layer->reason))
            return recorded->profile.totals.count > 0;
    }
    return false;
}

static bool is_in_tree(void *context, pid_t pid)
{
    pid_t root = *(pid_t *)context;
    return pid == root || process_child_leading_to(root, pid);
}

/* Returns whether a recording has given any thread. */
static bool add_recording(struct stack_lister *lister, pid_t pid, const struct node *sampled,
                          const struct settings *settings)
{
    struct name_list paths = {0};
    struct stack_listing *listing = &lister->listing;
    recordings_in_progress_find(&paths, pid, &sampled->profile.dictionary, settings);
    for (size_t i = 0; i < paths.count && !listing->groups.count; i++) {
        struct run run;
        run_init(&run);
        if (load_recording(&run, paths.items[i], NULL, &(struct error){0}) == 0 &&
            run.nodes.items->state == RUN_RUNNING && is_better(run.nodes.items, sampled)) {
            const struct run_record *about = RECORD_ONLY(&run.nodes.items->records, run);
            stack_listing_free(listing);
            stack_lister_init(lister);
            lister->accepts = is_in_tree;
            lister->context = &pid;
            stack_lister_add_node(lister, run.nodes.items);
            lister->accepts = NULL;
            listing->name = text_duplicate(about->name);
            listing->id = text_duplicate(about->run_id);
            listing->directory = text_duplicate(about->directory);
        }
        run_free(&run);
    }
    name_list_free(&paths);
    return listing->groups.count > 0;
}

static void add_ranks(struct stack_listing *listing)
{
    ARRAY_EACH (group, listing->groups) {
        ARRAY_EACH (thread, group->threads) {
            int rank = launcher_rank_of_process(thread->pid);
            thread->rank = rank < 0 ? NO_INTEGER : rank;
        }
    }
}

static int fail_without_samples(const struct node *node, pid_t pid, struct error *err)
{
    const struct profile_layer_record *waits =
        RECORD_GET(&node->records, profile_layer, profile_layer_name(LAYER_WAITS));
    if (!is_alive(pid))
        return error_set(err, "process %d ended before it could be sampled", (int)pid);
    return error_set(err, "process %d could not be sampled: %s%s%s", (int)pid,
                     text_or(waits->reason, "no sample came in time"), waits->fix ? "; " : "", text_or(waits->fix, ""));
}

int stacks_of_process(struct stack_lister *lister, pid_t pid, const struct settings *settings, struct error *err)
{
    struct run run;
    run_init(&run);
    struct node *node = run_add_node(&run, metadata_host_name().text, "");
    node->state = RUN_RUNNING;
    sample(node, pid);
    if (!has_problem(node) || !add_recording(lister, pid, node, settings)) {
        char *link = xformat("/proc/%d/cwd", (int)pid);
        stack_listing_free(&lister->listing);
        stack_lister_init(lister);
        lister->listing.state = RUN_RUNNING;
        lister->listing.directory = realpath(link, NULL);
        stack_lister_add_node(lister, node);
        add_ranks(&lister->listing);
        free(link);
    }
    lister->listing.pid = (int)pid;
    lister->listing.state = RUN_RUNNING;
    int status = lister->listing.groups.count ? 0 : fail_without_samples(node, pid, err);
    run_free(&run);
    return status;
}
