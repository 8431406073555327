#include "report/view/headlines/headlines.h"

#include "report/view/headlines/parts.h"

void headlines_make(struct headlines *lines, const struct summary *summary)
{
    *lines = (struct headlines){0};
    if (summary->run.mode == MODE_TOTALS) {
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
