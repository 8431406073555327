#include "analysis/compare/findings.h"

#include "analysis/compare/comparable.h"
#include "analysis/rules/finding.h"
#include "base/json.h"
#include "base/text.h"

/* One run's side of a part of the subject, such as the GPUs. The sets are objects, whose keys are the members. */
struct pairing {
    json_t *named;     /* By the finding. Empty if it does not say. */
    json_t *available; /* In the run. */
};

static void add_member(json_t *set, const json_t *value)
{
    struct buffer key = {0};
    if (!value || json_is_null(value))
        return;
    json_append_compact(&key, value);
    json_put(set, buffer_text(&key), NULL);
    buffer_free(&key);
}

/* The set of the items of a list, or with a `path` of what lies there in each. */
static json_t *set_of(const json_t *list, const char *path)
{
    json_t *set = json_object();
    for (size_t i = 0; i < json_array_size(list); i++)
        add_member(set, json_at(json_array_get(list, i), path));
    return set;
}

static bool overlap(json_t *a, const json_t *b)
{
    const char *member;
    json_t *unused;
    json_object_foreach (a, member, unused)
        if (json_object_get(b, member))
            return true;
    return false;
}

static struct pairing nodes_of(const json_t *finding, const json_t *summary)
{
    /* Which rank has the most work is no part of what this one is about. */
    bool is_of_all = text_equal(json_text_at(finding, "id", ""), "rank_imbalance");
    return (struct pairing){set_of(is_of_all ? NULL : json_object_get(finding, "hosts"), ""),
                            set_of(json_object_get(summary, "nodes"), "host")};
}

static struct pairing gpus_of(const json_t *finding, const json_t *summary)
{
    /* These name the fullest GPU, which among equals is a matter of chance. */
    bool is_of_all = text_starts_with(json_text_at(finding, "id", ""), "gpu_memory_");
    json_t *indexes = is_of_all ? NULL : old_finding_gpu_indexes(json_object_get(finding, "evidence"));
    struct pairing choice = {set_of(indexes, ""), set_of(json_object_get(summary, "gpus"), "index")};
    json_decref(indexes);
    return choice;
}

static struct pairing error_codes_of(const json_t *finding, const json_t *summary)
{
    struct pairing choice = {json_object(), json_object()};
    if (!text_equal(json_text_at(finding, "id", ""), "gpu_errors"))
        return choice;
    size_t index;
    json_t *gpu;
    json_array_foreach (json_object_get(summary, "gpus"), index, gpu)
        for (size_t i = 0; i < json_array_size(json_object_get(gpu, "xids")); i++)
            add_member(choice.named, json_at(json_array_get(json_object_get(gpu, "xids"), i), "xid"));
    if (json_number_at(finding, "evidence/corrected_errors") > 0)
        json_put(choice.named, "corrected", NULL);
    if (json_number_at(finding, "evidence/uncorrected_errors") > 0)
        json_put(choice.named, "uncorrected", NULL);
    return choice;
}

/* A scheduler gives each run other nodes and GPUs, and a container another host name. So two places tell findings apart
 * only if one of the runs could have named the other's. Frees the sets. */
static bool choices_differ(struct pairing a, struct pairing b)
{
    bool had_the_choice =
        !json_object_size(a.available) || overlap(a.named, b.available) || overlap(b.named, a.available);
    bool differ =
        json_object_size(a.named) && json_object_size(b.named) && !overlap(a.named, b.named) && had_the_choice;
    json_decref(a.named);
    json_decref(a.available);
    json_decref(b.named);
    json_decref(b.available);
    return differ;
}

static bool have_same_subject(const json_t *a, const json_t *b, const json_t *const summaries[2])
{
    static const char *const words[] = {"id", "evidence/phase", "evidence/region", "evidence/metric"};
    static struct pairing (*const parts[])(const json_t *, const json_t *) = {nodes_of, gpus_of, error_codes_of};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (json_at(a, words[i]) && json_at(b, words[i]) && !json_equal(json_at(a, words[i]), json_at(b, words[i])))
            return false;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (choices_differ(parts[i](a, summaries[0]), parts[i](b, summaries[1])))
            return false;
    return true;
}

/* `side` is 0 for a finding that only A has, and 1 for one that only B has. */
static void put_unpaired(json_t *changes, json_t *finding, const json_t *const summaries[2], int side)
{
    json_t *obstacle = comparable_finding_obstacle(finding, summaries, !side), *entry = json_copy(finding);
    if (obstacle) {
        json_put_text(entry, "only_in", side ? "candidate" : "baseline");
        json_put(entry, "reason", obstacle);
    }
    json_array_append_new(json_object_get(changes, obstacle ? "not_comparable" : side ? "appeared" : "gone"), entry);
}

void compared_findings_put(json_t *changes, const json_t *baseline, const json_t *candidate)
{
    static const char *const lists[] = {"appeared", "gone", "kept", "not_comparable"};
    const json_t *const summaries[] = {baseline, candidate};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        json_child_array(changes, lists[i]);
    json_t *unpaired = json_array(), *finding;
    size_t index;
    json_array_extend(unpaired, json_object_get(baseline, "findings"));
    json_array_foreach (json_object_get(candidate, "findings"), index, finding) {
        size_t partner = 0;
        while (partner < json_array_size(unpaired) &&
               !have_same_subject(json_array_get(unpaired, partner), finding, summaries))
            partner++;
        if (partner == json_array_size(unpaired)) {
            put_unpaired(changes, finding, summaries, 1);
            continue;
        }
        json_t *both = json_copy(finding);
        json_object_set(both, "baseline", json_array_get(unpaired, partner));
        json_array_append_new(json_object_get(changes, "kept"), both);
        json_array_remove(unpaired, partner);
    }
    json_array_foreach (unpaired, index, finding)
        put_unpaired(changes, finding, summaries, 0);
    json_decref(unpaired);
}
