/* The headlines about ranks, nodes and Slurm's allocation. */
#include "report/field_words.h"
#include "report/view/headlines/parts.h"
#include "report/view/outcome.h"
#include "report/view/slurm.h"

void headlines_add_ranks(struct headlines *lines, const struct summary *summary)
{
    const struct summary_balance *balance = &summary->load_balance;
    const struct {
        struct figure balance;
        const char *members;
    } kinds[] = {{balance->ranks, "ranks"}, {balance->gpus, "GPUs"}, {balance->nodes, "nodes"}};
    struct buffer launch = {0};
    if (!outcome_append_launch(&launch, summary))
        return;
    headlines_add(lines, "Ranks", DROP_NEVER)->text = launch;
    struct headline *line = NULL;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!figure_known(kinds[i].balance))
            continue;
        line = line ? line : headlines_add(lines, "Balance", DROP_NEVER);
        headline_separate(line);
        buffer_printf(&line->text, "%s across %s",
                      unit_quantity(UNIT_BALANCE, headline_show(line, kinds[i].balance), NULL).text, kinds[i].members);
    }
    if (line)
        buffer_add(&line->text, " (mean / max)");
}

void headlines_add_slurm(struct headlines *lines, const struct summary *summary)
{
    struct slurm_uses uses = slurm_uses_of(summary);
    struct headline *line = NULL;
    for (const struct slurm_use *use = uses.items; use < uses.items + uses.count; use++) {
        if (!figure_known(use->figure))
            continue;
        line = line ? line : headlines_add(lines, "Slurm", DROP_NEVER);
        headline_show(line, use->figure);
        buffer_printf(&line->text, "%s%s of %s%s", line->text.size ? ", " : "used ",
                      unit_quantity(use->unit, use->figure.value, NULL).text,
                      unit_quantity(use->unit, use->requested, NULL).text, use->noun);
    }
}
