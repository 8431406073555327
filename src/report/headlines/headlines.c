#include "report/headlines/headlines.h"

#include "base/text.h"
#include "model/summary.h"
#include "report/headlines/parts.h"
#include "report/slurm_words.h"

struct headline *headlines_add(struct headlines *lines, const char *label)
{
    struct headline *line = ARRAY_PUSH(*lines);
    text_copy(line->label, sizeof(line->label), label);
    return line;
}

double headline_show(struct headline *line, struct figure figure)
{
    if (figure_known(figure))
        line->trust = figure_label(line->trust, figure.quality, "%s", figure_reason(figure));
    return figure.value;
}

void headline_separate(struct headline *line)
{
    buffer_add(&line->text, line->text.size ? ", " : "");
}

void headlines_make(struct headlines *lines, const json_t *summary)
{
    *lines = (struct headlines){0};
    if (summary_is_of_totals(summary)) {
        headlines_add_stated_totals(lines, summary);
        return;
    }
    headlines_add_ranks(lines, summary);
    headlines_add_rounds(lines, summary);
    headlines_add_machine(lines, summary);
    headlines_add_cpu(lines, summary);
    headlines_add_memory(lines, summary);
    headlines_add_gpus(lines, summary);
    headlines_add_io(lines, summary);
    headlines_add_cluster_traffic(lines, summary);
    headlines_add_energy(lines, summary);
    headlines_add_marks(lines, summary);
    headlines_add_programs(lines, summary);
    headlines_add_left_running(lines, summary);
    headlines_add_slurm(lines, summary);
}

void headlines_free(struct headlines *lines)
{
    ARRAY_EACH (line, *lines)
        buffer_free(&line->text);
    free(lines->items);
}
