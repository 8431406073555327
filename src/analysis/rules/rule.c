#include "analysis/rules/rule.h"

#include "base/text.h"

#define GPU(member) offsetof(struct summary_gpu, member)
#define ROW(constant, id_text, ...) [constant] = {constant, id_text, __VA_ARGS__},
#define GPU_RULE(constant, id, function, ...) ROW(constant, id, function, NULL, NULL, __VA_ARGS__)
#define NODE_RULE(constant, id, function, ...) ROW(constant, id, NULL, function, NULL, __VA_ARGS__)
#define RUN_RULE(constant, id, function, ...) ROW(constant, id, NULL, NULL, function, __VA_ARGS__)

const struct rule rule_table[RULE_COUNT] = {
#include "analysis/rules/rules.def"
};

const struct rule *rule_of(const struct summary_finding *finding)
{
    RULE_EACH (rule)
        if (text_equal(rule->name, finding->id))
            return rule;
    return &rule_table[RULE_UNKNOWN];
}

bool rule_explains(const struct rule *cause, const struct rule *symptom)
{
    for (size_t i = 0; i < COUNT_OF(cause->explains) && cause->explains[i]; i++)
        if (cause->explains[i] == symptom->id)
            return true;
    return false;
}

bool rule_is_about_gpus(const struct rule *rule)
{
    return rule->gpu_figures[0] != 0;
}

bool rule_has_gpu_figures(const struct rule *rule, const struct summary *summary)
{
    ARRAY_EACH (gpu, summary->gpus)
        for (size_t i = 0; i < COUNT_OF(rule->gpu_figures) && rule->gpu_figures[i]; i++)
            if (value_is_known(value_at(summary_gpu_type(), gpu, rule->gpu_figures[i])))
                return true;
    return false;
}

bool rule_reads_processes(const struct rule *rule)
{
    return rule->also_reads_processes || !rule_is_about_gpus(rule);
}

const struct summary_finding *summary_finding_of(const struct summary *summary, enum rule_id id)
{
    ARRAY_EACH (finding, summary->findings)
        if (rule_of(finding)->id == id)
            return finding;
    return NULL;
}

bool finding_asks_for_change(const struct summary_finding *finding)
{
    return finding->severity != SEVERITY_INFO || *text_or(finding->advice, "");
}

struct integers finding_gpu_indexes(const struct evidence *evidence)
{
    struct integers indexes = {0};
    ARRAY_EACH (index, evidence->gpu_indexes)
        *ARRAY_PUSH(indexes) = *index;
    if (!indexes.count && evidence->gpu_index != NO_INTEGER && integer_or(evidence->cases, 1) == 1)
        *ARRAY_PUSH(indexes) = evidence->gpu_index;
    return indexes;
}
