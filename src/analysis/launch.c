#include "analysis/launch.h"

#include "analysis/outcome.h"
#include "base/hostlist.h"
#include "base/json.h"
#include "base/listing.h"
#include "base/text.h"
#include "model/ranks.h"
#include "model/records.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define MAX_NAMED 4

static void note_name(json_t *names, const char *name)
{
    if (!name)
        return;
    char *first_part = xformat("%.*s", (int)strcspn(name, "."), name);
    json_object_set_nocheck(names, name, json_null());
    json_object_set_nocheck(names, first_part, json_null());
    free(first_part);
}

json_t *old_launch_hosts_not_in(const struct run *run, const char *list)
{
    json_t *seen = json_object(), *absent = json_array();
    ARRAY_EACH (node, run->nodes) {
        note_name(seen, node->host);
        note_name(seen, json_text_at(records_get(node->records, RECORD_RUN, ""), "scheduler/node_name", NULL));
    }
    struct name_list hosts = {0};
    if (list && hostlist_expand(list, &hosts, &(struct error){0}) == 0)
        ARRAY_EACH (host, hosts)
            if (!json_object_get(seen, *host))
                json_array_append_new(absent, json_text(*host));
    name_list_free(&hosts);
    json_decref(seen);
    return absent;
}

static int largest_promise(const struct run *run, const char *key)
{
    int largest = 0;
    ARRAY_EACH (node, run->nodes) {
        int promised = json_int_at(old_launch_of(node), key, 0);
        largest = promised > largest && promised <= MAX_LAUNCH_RANKS ? promised : largest;
    }
    return largest;
}

/* "ranks" is in order. */
static void list_missing_ranks(json_t *missing, const json_t *ranks, int world_size)
{
    size_t index = 0;
    for (int rank = 0; rank < world_size; rank++) {
        while (index < json_array_size(ranks) && json_int_at(json_array_get(ranks, index), "rank", 0) < rank)
            index++;
        if (json_int_at(json_array_get(ranks, index), "rank", -1) != rank)
            json_array_append_new(missing, json_integer(rank));
    }
}

/* The `key` of each interrupted entry. */
static json_t *interrupted_among(const json_t *entries, const char *key)
{
    json_t *found = json_array(), *entry;
    size_t index;
    json_array_foreach (entries, index, entry)
        if (strcmp(json_text_at(entry, "state", ""), run_state_name(RUN_INTERRUPTED)) == 0)
            json_array_append(found, json_object_get(entry, key));
    return found;
}

/* Ranks, and a number of nodes, which may have no names. */
struct members {
    const json_t *ranks;
    const char *joint;
    const json_t *hosts;
    size_t nodes;
};

/* "ranks 2-3, on node b", "rank 2, and 1 node". */
static void append_members(struct buffer *out, struct members members)
{
    const json_t *ranks = members.ranks, *hosts = members.hosts;
    size_t count = json_array_size(ranks), nodes = members.nodes;
    if (count) {
        buffer_add(out, count == 1 ? "rank " : "ranks ");
        old_listing_append_numbers(out, ranks, MAX_NAMED);
    }
    if (!nodes)
        return;
    buffer_add(out, count ? members.joint : "");
    if (json_array_size(hosts)) {
        buffer_add(out, json_array_size(hosts) == 1 ? "node " : "nodes ");
        old_listing_append_names(out, hosts, MAX_NAMED - 1);
    } else {
        buffer_printf(out, "%zu node%s", nodes, nodes == 1 ? "" : "s");
    }
}

static void warn_of(json_t *summary, const char *what, struct members members, const char *consequence)
{
    struct buffer names = {0};
    append_members(&names, members);
    if (names.size)
        summary_warn(summary, "%s: %s. %s", what, buffer_text(&names), consequence);
    buffer_free(&names);
}

static void warn_of_interruption(json_t *summary)
{
    const json_t *ranks = json_object_get(summary, "interrupted_ranks");
    const json_t *hosts = json_object_get(summary, "interrupted_nodes");
    size_t count = json_array_size(ranks);
    /* A node that only lacks some ranks is told of with the missing ones. */
    if (!count && json_array_size(json_object_get(summary, "missing_ranks")))
        return;
    bool kills_at_once =
        text_is_one_of(json_text_at(summary, "run/launcher", ""), (const char *[]){"mpich", "slurm", NULL});
    warn_of(summary, "Interrupted", (struct members){ranks, ", on ", hosts, json_array_size(hosts)},
            kills_at_once && count == json_array_size(json_object_get(summary, "ranks"))
                ? "The totals have them up to their last samples. This launcher kills all ranks at once after "
                  "MPI_Abort or when it is itself ended, so see its output for the cause."
                : "The totals have them up to their last samples.");
}

/* As on a login node, just after a job was killed. */
static void warn_of_silence(json_t *summary, const struct run *run)
{
    char consequence[160];
    json_t *hosts = json_array();
    ARRAY_EACH (node, run->nodes)
        if (node->is_silent)
            json_array_append_new(hosts, json_text(node->host));
    snprintf(consequence, sizeof(consequence),
             "Either the job was killed there, or the file system lags. After %.0f s of silence it counts as "
             "interrupted.",
             SILENCE_BEFORE_INTERRUPTED_SECONDS);
    warn_of(summary, "No new samples", (struct members){.hosts = hosts, .nodes = json_array_size(hosts)}, consequence);
    json_decref(hosts);
}

/* For a launch that lacks ranks, and whose launcher may count one host as several nodes. */
static void put_likely_node_count(struct section about, const struct run *run, size_t missing_ranks)
{
    double recorded = (double)run->nodes.count, most = largest_promise(run, "most_nodes");
    if (most < recorded)
        return;
    json_put_number(about.object, "node_count", fmin(most, recorded + (double)missing_ranks));
    if (most > recorded)
        section_qualify(about, "node_count", QUALITY_ESTIMATED, "Flux counts a host once for each broker on it");
}

struct figure launch_put(struct section root, const struct run *run)
{
    json_t *summary = root.summary, *about = json_child_object(summary, "run");
    const json_t *ranks = json_object_get(summary, "ranks"), *launch = old_launch_of(&run->nodes.items[0]);
    json_t *missing = json_child_array(summary, "missing_ranks");
    int world_size = largest_promise(run, "world_size");
    /* Without the launcher's count, only ranks below the highest can be known to be missing. */
    bool is_counted = launch && !world_size;
    if (is_counted)
        world_size = (int)fmin(json_int_at(json_array_get(ranks, json_array_size(ranks) - 1), "rank", 0) + 1.0,
                               MAX_LAUNCH_RANKS);
    list_missing_ranks(missing, ranks, world_size);
    size_t recorded = run->nodes.count, nodes = (size_t)largest_promise(run, "nodes");
    /* A name that matches no recording is only another name for one, unless some ranks are missing too. */
    json_t *absent = json_array_size(missing) && nodes != recorded
                         ? old_launch_hosts_not_in(run, json_text_at(launch, "hosts", NULL))
                         : json_array();
    size_t absent_count = nodes > recorded ? nodes - recorded : json_array_size(absent);
    json_put(summary, "missing_nodes", absent);
    json_put_text(about, "launcher", json_text_at(launch, "launcher", NULL));
    json_put_number(about, "world_size", fmax(fmax(world_size, (double)json_array_size(ranks)), 1));
    if (is_counted)
        section_qualify(section_child(root, "run"), "world_size", QUALITY_ESTIMATED,
                        "the launcher does not say how many ranks it started, so it is taken from the highest one");
    bool knows_nodes = absent_count || nodes || (!json_array_size(missing) && !is_counted);
    json_put_number(about, "node_count", knows_nodes ? (double)(recorded + absent_count) : NAN);
    if (!knows_nodes)
        put_likely_node_count(section_child(root, "run"), run, json_array_size(missing));
    int attempt = 0;
    ARRAY_EACH (node, run->nodes)
        attempt = (int)fmax(attempt, json_int_at(records_get(node->records, RECORD_RUN, ""), "attempt", 0));
    json_put_number(about, "attempt", attempt);

    json_put(summary, "interrupted_ranks", interrupted_among(ranks, "rank"));
    json_put(summary, "interrupted_nodes", interrupted_among(json_object_get(summary, "nodes"), "host"));
    bool lacks_some = json_array_size(missing) || absent_count;
    outcome_put(section_child(root, "run"), run, lacks_some);
    bool is_running = strcmp(json_text_at(about, "state", ""), run_state_name(RUN_RUNNING)) == 0;
    warn_of(summary, is_running ? "Not yet recorded" : "Missing",
            (struct members){missing, ", and ", absent, absent_count}, "The totals leave them out.");
    if (launch || recorded > 1)
        warn_of_interruption(summary);
    warn_of_silence(summary, run);
    if (!lacks_some)
        return figure_measured(0);
    return json_array_size(missing)
               ? figure_label(figure_measured(0), QUALITY_PARTIAL, "%zu of the %d ranks %s missing",
                              json_array_size(missing), world_size, json_array_size(missing) == 1 ? "is" : "are")
               : figure_label(figure_measured(0), QUALITY_PARTIAL, "%zu of the %zu nodes %s missing", absent_count,
                              nodes, absent_count == 1 ? "is" : "are");
}

/* BRIDGE */
struct name_list launch_hosts_not_in(const struct run *run, const char *list)
{
    struct name_list names = {0};
    json_t *hosts = old_launch_hosts_not_in(run, list);
    for (size_t i = 0; i < json_array_size(hosts); i++)
        name_list_add(&names, json_string_value(json_array_get(hosts, i)));
    json_decref(hosts);
    return names;
}
