/* The headlines about a run of several ranks or nodes. */
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "model/summary.h"
#include "report/headlines/parts.h"

static const char *launcher_words(const char *launcher)
{
    static const char *const words[][2] = {{"openmpi", "Open MPI"},    {"mpich", "MPICH"}, {"slurm", "srun"},
                                           {"deepspeed", "DeepSpeed"}, {"flux", "Flux"},   {"pals", "PALS"},
                                           {"pmix", "PMIx"},           {"manual", NULL}};
    return text_look_up(launcher, words, COUNT_OF(words), launcher);
}

bool headline_launch(struct buffer *out, const json_t *summary)
{
    int ranks = json_int_at(summary, "run/world_size", 1), attempt = json_int_at(summary, "run/attempt", 0);
    size_t recorded = json_array_size(json_object_get(summary, "nodes"));
    int nodes = json_int_at(summary, "run/node_count", 0);
    const char *launcher = launcher_words(json_text_at(summary, "run/launcher", NULL));
    if ((ranks < 2 && attempt == 0) || json_text_at(summary, "run/source", NULL))
        return false;
    buffer_printf(out, "%d rank%s on ", ranks, PLURAL(ranks));
    if (nodes)
        buffer_printf(out, "%d node%s", nodes, PLURAL(nodes));
    else
        buffer_printf(out, "%zu or more nodes", recorded);
    if (launcher)
        buffer_printf(out, ", by %s", launcher);
    if (attempt)
        buffer_printf(out, ", attempt %d", attempt);
    static const char *const gaps[][2] = {{"missing_ranks", "missing"}, {"interrupted_ranks", "interrupted"}};
    for (size_t i = 0; i < COUNT_OF(gaps); i++)
        if (json_array_size(json_object_get(summary, gaps[i][0])))
            buffer_printf(out, "; %zu %s", json_array_size(json_object_get(summary, gaps[i][0])), gaps[i][1]);
    return true;
}

void headline_failed_rank(struct buffer *out, const json_t *summary)
{
    int rank = json_int_at(summary, "run/failed_rank", -1);
    if (rank >= 0)
        buffer_printf(out, ", first in rank %d on %s", rank, json_text_at(summary, "run/failed_host", "?"));
}

void headlines_add_ranks(struct headlines *lines, const json_t *summary)
{
    static const char *const kinds[][2] = {{"ranks", "ranks"}, {"gpus", "GPUs"}, {"nodes", "nodes"}};
    struct buffer launch = {0};
    if (!headline_launch(&launch, summary))
        return;
    headlines_add(lines, "Ranks")->text = launch;
    struct headline *line = NULL;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct figure balance = summary_figure(summary, "/load_balance/%s", kinds[i][0]);
        if (!figure_known(balance))
            continue;
        line = line ? line : headlines_add(lines, "Balance");
        buffer_printf(&line->text, "%s%.2f across %s", line->text.size ? ", " : "", headline_show(line, balance),
                      kinds[i][1]);
    }
    if (line)
        buffer_add(&line->text, " (mean / max)");
}
