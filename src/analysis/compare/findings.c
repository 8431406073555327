#include "analysis/compare/findings.h"

#include "analysis/compare/comparable.h"
#include "analysis/rules/rule.h"
#include "base/text.h"

#include <stdio.h>

/* This is one run's side of a part of the subject, such as the GPUs. */
struct subject_part {
    struct name_list named;      /* It is empty if the finding does not say. */
    struct text_index available; /* It has those that the run had, and so could have named. */
    bool has_available;
};

static void add_named_number(struct subject_part *part, int number)
{
    if (number != NO_INTEGER)
        *ARRAY_PUSH(part->named) = xformat("%d", number);
}

static void add_available(struct subject_part *part, const char *name)
{
    text_index_add(&part->available, name, 0);
    part->has_available = true;
}

static struct subject_part nodes_of(const struct summary_finding *finding, const struct summary *summary)
{
    struct subject_part part = {0};
    if (!rule_of(finding)->names_host_by_chance)
        name_list_extend(&part.named, &finding->hosts);
    ARRAY_EACH (node, summary->nodes)
        if (node->host)
            add_available(&part, node->host);
    return part;
}

static struct subject_part gpus_of(const struct summary_finding *finding, const struct summary *summary)
{
    struct subject_part part = {0};
    if (rule_of(finding)->names_gpu_by_chance)
        return part;
    struct integers indexes = finding_gpu_indexes(&finding->evidence);
    ARRAY_EACH (index, indexes)
        add_named_number(&part, *index);
    free(indexes.items);
    ARRAY_EACH (gpu, summary->gpus) {
        char name[16];
        snprintf(name, sizeof(name), "%d", gpu->index);
        if (gpu->index != NO_INTEGER)
            add_available(&part, name);
    }
    return part;
}

static struct subject_part error_codes_of(const struct summary_finding *finding, const struct summary *summary)
{
    struct subject_part part = {0};
    if (rule_of(finding)->id != RULE_GPU_ERRORS)
        return part;
    ARRAY_EACH (gpu, summary->gpus)
        ARRAY_EACH (xid, gpu->xids)
            add_named_number(&part, xid->xid);
    if (finding->evidence.corrected_errors > 0)
        name_list_add(&part.named, "corrected");
    if (finding->evidence.uncorrected_errors > 0)
        name_list_add(&part.named, "uncorrected");
    return part;
}

static bool overlap(const struct name_list *names, const struct text_index *set)
{
    ARRAY_EACH (name, *names)
        if (text_index_find(set, *name, NULL))
            return true;
    return false;
}

/* A scheduler gives each run other nodes and GPUs, and a container another host name. So two places tell findings apart
 * only if one of the runs could have named the other's. This frees both parts. */
static bool parts_differ(struct subject_part a, struct subject_part b)
{
    struct text_index named_by_b = {0};
    ARRAY_EACH (name, b.named)
        text_index_add(&named_by_b, *name, 0);
    bool had_the_choice = !a.has_available || overlap(&a.named, &b.available) || overlap(&b.named, &a.available);
    bool differ = a.named.count && b.named.count && !overlap(&a.named, &named_by_b) && had_the_choice;
    text_index_free(&named_by_b);
    name_list_free(&a.named);
    name_list_free(&b.named);
    text_index_free(&a.available);
    text_index_free(&b.available);
    return differ;
}

bool findings_blame_other_code(const struct summary_finding *a, const struct summary_finding *b)
{
    if (!rule_of(a)->is_about_code || !a->code.count || !b->code.count)
        return false;
    /* An edit moves the lines, and another checkout the folder. */
    const struct summary_code *left = a->code.items, *right = b->code.items;
    return !text_equal(left->function, right->function) ||
           (left->file && right->file && !text_equal(text_basename(left->file), text_basename(right->file)));
}

static bool have_same_subject(const struct summary_finding *a, const struct summary_finding *b,
                              const struct summary *const runs[2])
{
    static const size_t words[] = {
        offsetof(struct summary_finding, id),
        offsetof(struct summary_finding, evidence.phase),
        offsetof(struct summary_finding, evidence.region),
        offsetof(struct summary_finding, evidence.metric),
    };
    static struct subject_part (*const parts[])(const struct summary_finding *,
                                                const struct summary *) = {nodes_of, gpus_of, error_codes_of};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        struct value in_a = value_at(summary_finding_type(), a, words[i]);
        struct value in_b = value_at(summary_finding_type(), b, words[i]);
        if (value_is_known(in_a) && value_is_known(in_b) && !value_equal(in_a, in_b))
            return false;
    }
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts_differ(parts[i](a, runs[SIDE_BASELINE]), parts[i](b, runs[SIDE_CANDIDATE])))
            return false;
    /* A job has to spend its time somewhere, so a note that says where has only moved. */
    return !findings_blame_other_code(a, b) || (!finding_asks_for_change(a) && !finding_asks_for_change(b));
}

static struct compared_finding *start_entry(struct compared_finding *entry, const struct summary_finding *finding)
{
    summary_finding_copy(&compared_finding_init(entry)->finding, finding);
    return entry;
}

static void add_unpaired(struct compared_findings *changes, const struct summary_finding *finding,
                         const struct summary *const runs[2], enum side side)
{
    char *obstacle = comparable_finding_obstacle(finding, runs, !side);
    if (!obstacle) {
        start_entry(side == SIDE_BASELINE ? ARRAY_PUSH(changes->gone) : ARRAY_PUSH(changes->appeared), finding);
        return;
    }
    struct compared_finding *entry = start_entry(ARRAY_PUSH(changes->not_comparable), finding);
    entry->only_in = side;
    entry->reason = obstacle;
}

void compared_findings_fill(struct compared_findings *changes, const struct summary *const runs[2])
{
    const struct summary_finding *earlier = runs[SIDE_BASELINE]->findings.items;
    size_t count = runs[SIDE_BASELINE]->findings.count;
    bool *is_paired = xcalloc(count + 1, sizeof(bool));
    ARRAY_EACH (finding, runs[SIDE_CANDIDATE]->findings) {
        size_t partner = 0;
        while (partner < count && (is_paired[partner] || !have_same_subject(&earlier[partner], finding, runs)))
            partner++;
        if (partner == count) {
            add_unpaired(changes, finding, runs, SIDE_CANDIDATE);
            continue;
        }
        struct compared_finding *both = start_entry(ARRAY_PUSH(changes->kept), finding);
        both->baseline.exists = is_paired[partner] = true;
        summary_finding_copy(&both->baseline.finding, &earlier[partner]);
    }
    for (size_t i = 0; i < count; i++)
        if (!is_paired[i])
            add_unpaired(changes, &earlier[i], runs, SIDE_BASELINE);
    free(is_paired);
}
