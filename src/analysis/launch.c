#include "analysis/launch.h"

#include "analysis/outcome.h"
#include "base/hostlist.h"
#include "base/listing.h"
#include "model/ranks.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define MAX_NAMED 4

static void note_name(struct text_index *names, const char *name)
{
    if (!name)
        return;
    char *first_part = xformat("%.*s", (int)strcspn(name, "."), name);
    text_index_add(names, name, 0);
    text_index_add(names, first_part, 0);
    free(first_part);
}

struct name_list launch_hosts_not_in(const struct run *run, const char *list)
{
    struct text_index seen = {0};
    ARRAY_EACH (node, run->nodes) {
        note_name(&seen, node->host);
        note_name(&seen, RECORD_ONLY(&node->records, run)->scheduler.node_name);
    }
    struct name_list hosts = {0}, absent = {0};
    if (list && hostlist_expand(list, &hosts, &(struct error){0}) == 0)
        ARRAY_EACH (host, hosts)
            if (!text_index_find(&seen, *host, NULL))
                name_list_add(&absent, *host);
    name_list_free(&hosts);
    text_index_free(&seen);
    return absent;
}

/* The largest counts that the launcher gave any node. One that it never gave is 0. */
struct launch_size {
    int ranks, nodes, most_nodes;
};

static int larger_count(int known, int stated)
{
    return stated > known && stated <= MAX_LAUNCH_RANKS ? stated : known;
}

static struct launch_size stated_size(const struct run *run)
{
    struct launch_size size = {0};
    ARRAY_EACH (node, run->nodes) {
        const struct launch_facts *launch = launch_of(node);
        size =
            (struct launch_size){larger_count(size.ranks, launch->world_size), larger_count(size.nodes, launch->nodes),
                                 larger_count(size.most_nodes, launch->most_nodes)};
    }
    return size;
}

static void list_missing_ranks(struct summary *summary, int world_size)
{
    size_t next = 0;
    for (int rank = 0; rank < world_size; rank++) {
        while (next < summary->ranks.count && summary->ranks.items[next].rank < rank)
            next++;
        if (next == summary->ranks.count || summary->ranks.items[next].rank != rank)
            *ARRAY_PUSH(summary->missing_ranks) = rank;
    }
}

static void list_interrupted(struct summary *summary)
{
    ARRAY_EACH (rank, summary->ranks)
        if (rank->state == RUN_INTERRUPTED)
            *ARRAY_PUSH(summary->interrupted_ranks) = rank->rank;
    ARRAY_EACH (node, summary->nodes)
        if (node->state == RUN_INTERRUPTED)
            name_list_add(&summary->interrupted_nodes, node->host);
}

/* Some ranks, and a number of nodes, which may have no names. */
struct members {
    struct integers ranks;
    const char *joint;
    struct name_list hosts;
    size_t nodes;
};

/* Writes "ranks 2-3, on node b", or "rank 2, and 1 node". */
static void append_members(struct buffer *out, struct members members)
{
    if (members.ranks.count) {
        buffer_add(out, members.ranks.count == 1 ? "rank " : "ranks ");
        listing_append_numbers(out, &members.ranks, MAX_NAMED);
    }
    if (!members.nodes)
        return;
    buffer_add(out, members.ranks.count ? members.joint : "");
    if (members.hosts.count) {
        buffer_add(out, members.hosts.count == 1 ? "node " : "nodes ");
        listing_append_names(out, &members.hosts, MAX_NAMED - 1);
    } else {
        buffer_printf(out, "%zu node%s", members.nodes, members.nodes == 1 ? "" : "s");
    }
}

static void warn_of(struct summary *summary, const char *what, struct members members, const char *consequence)
{
    struct buffer names = {0};
    append_members(&names, members);
    if (names.size)
        summary_add_warning(summary, "%s: %s. %s", what, buffer_text(&names), consequence);
    buffer_free(&names);
}

static void warn_of_interruption(struct summary *summary)
{
    struct integers ranks = summary->interrupted_ranks;
    struct name_list hosts = summary->interrupted_nodes;
    /* A node that only lacks some ranks is told of with the missing ones. */
    if (!ranks.count && summary->missing_ranks.count)
        return;
    bool kills_at_once = summary->run.launcher == LAUNCHER_MPICH || summary->run.launcher == LAUNCHER_SLURM;
    warn_of(summary, "Interrupted", (struct members){ranks, ", on ", hosts, hosts.count},
            kills_at_once && ranks.count == summary->ranks.count
                ? "The totals have them up to their last samples. This launcher kills all ranks at once after "
                  "MPI_Abort or when it is itself ended, so see its output for the cause."
                : "The totals have them up to their last samples.");
}

/* From a login node, a job that was just killed looks like one whose files are late. */
static void warn_of_silence(struct summary *summary, const struct run *run)
{
    char consequence[160];
    struct name_list hosts = {0};
    ARRAY_EACH (node, run->nodes)
        if (node->is_silent)
            name_list_add(&hosts, node->host);
    snprintf(consequence, sizeof(consequence),
             "Either the job was killed there, or the file system lags. After %.0f s of silence it counts as "
             "interrupted.",
             SILENCE_BEFORE_INTERRUPTED_SECONDS);
    warn_of(summary, "No new samples", (struct members){.hosts = hosts, .nodes = hosts.count}, consequence);
    name_list_free(&hosts);
}

/* Returns the number of ranks that were started, or 0 for a lone job. */
static int count_ranks(struct summary *summary, const struct launch_facts *launch, int stated)
{
    int world_size = stated;
    /* Without the launcher's count, only ranks below the highest can be known to be missing. */
    if (launch->exists && !stated) {
        int highest = summary->ranks.count ? summary->ranks.items[summary->ranks.count - 1].rank : 0;
        world_size = (int)fmin(highest + 1.0, MAX_LAUNCH_RANKS);
        summary->run.world_size_caveat =
            caveat_new(QUALITY_ESTIMATED,
                       "the launcher does not say how many ranks it started, so it is taken from the highest one");
    }
    list_missing_ranks(summary, world_size);
    summary->run.world_size = (int)fmax(fmax(world_size, (double)summary->ranks.count), 1);
    return world_size;
}

/* Returns the number of missing nodes, of which the summary may name none. */
static size_t count_nodes(struct summary *summary, const struct run *run, struct launch_size size)
{
    size_t recorded = run->nodes.count, stated = (size_t)size.nodes, missing_ranks = summary->missing_ranks.count;
    /* A name that matches no recording is only another name for one, unless some ranks are missing too. */
    if (missing_ranks && stated != recorded)
        summary->missing_nodes = launch_hosts_not_in(run, launch_of(run->nodes.items)->hosts);
    size_t missing = stated > recorded ? stated - recorded : summary->missing_nodes.count;
    if (missing || stated || (!missing_ranks && summary->run.world_size_caveat.quality == QUALITY_MEASURED)) {
        summary->run.node_count = (int)(recorded + missing);
    } else if ((size_t)size.most_nodes >= recorded) {
        summary->run.node_count = (int)fmin(size.most_nodes, (double)(recorded + missing_ranks));
        if ((size_t)size.most_nodes > recorded)
            summary->run.node_count_caveat =
                caveat_new(QUALITY_ESTIMATED, "Flux counts a host once for each broker on it");
    }
    return missing;
}

static struct figure partial_without(size_t missing, int all, const char *what)
{
    return figure_label(figure_measured(0), QUALITY_PARTIAL, "%zu of the %d %s %s missing", missing, all, what,
                        missing == 1 ? "is" : "are");
}

struct figure launch_describe(struct summary *summary, const struct run *run)
{
    const struct launch_facts *launch = launch_of(run->nodes.items);
    struct launch_size size = stated_size(run);
    int world_size = count_ranks(summary, launch, size.ranks);
    size_t missing_nodes = count_nodes(summary, run, size), missing_ranks = summary->missing_ranks.count;
    summary->run.launcher = launch->launcher;
    summary->run.attempt = 0;
    ARRAY_EACH (node, run->nodes)
        summary->run.attempt = (int)fmax(summary->run.attempt, RECORD_ONLY(&node->records, run)->attempt);
    list_interrupted(summary);
    outcome_set(&summary->run, run, missing_ranks || missing_nodes);

    warn_of(summary, summary->run.state == RUN_RUNNING ? "Not yet recorded" : "Missing",
            (struct members){summary->missing_ranks, ", and ", summary->missing_nodes, missing_nodes},
            "The totals leave them out.");
    if (launch->exists || run->nodes.count > 1)
        warn_of_interruption(summary);
    warn_of_silence(summary, run);
    if (missing_ranks)
        return partial_without(missing_ranks, world_size, "ranks");
    return missing_nodes ? partial_without(missing_nodes, size.nodes, "nodes") : figure_measured(0);
}
