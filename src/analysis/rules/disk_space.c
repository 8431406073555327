/* The finding about a file system that the job almost filled. */
#include "analysis/rules/finding.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>

#define NEARLY_FULL_SHARE 0.05
#define AMPLE_FREE_BYTES (100 * GIB)

static void check_filesystem(struct node_evidence *seen, const struct series *free_space)
{
    const struct series *used = node_series(seen->node, METRIC_FILESYSTEM_USED, free_space->entity);
    double least = free_space->minimum, size = series_total(used) + free_space->last_value,
           taken = free_space->first_value - least;
    double written = fmax(seen->job->written_bytes.value, seen->job->total_written_bytes.value);
    /* A full disk that the job does not write to is not its problem. */
    if (!(taken > 0.1 * least) || !(written >= taken / 2) ||
        !(least < fmin(NEARLY_FULL_SHARE * size, AMPLE_FREE_BYTES) || least < taken / 2))
        return;
    struct finding *finding =
        finding_add(seen, "The file system of %.*s was down to %s free of %s, after %s went in during the run.",
                    TEXT_AT_MOST(150, free_space->entity), format_bytes(least).text, format_bytes(size).text,
                    format_bytes(taken).text);
    finding->severity = least < 0.05 * taken ? SEVERITY_CRITICAL : SEVERITY_WARNING;
    finding->priority = 0.6;
    text_set(&finding->evidence.folder, free_space->entity);
    finding->evidence.least_free_bytes = least;
    finding->evidence.size_bytes = size;
    finding->evidence.taken_bytes = taken;
    finding_advise(
        finding,
        "Have at least %s free there before the next run, or write elsewhere (TMPDIR=FOLDER moves temporary files).",
        format_bytes(2 * taken).text);
}

void find_nearly_full_disks(struct node_evidence *seen)
{
    size_t cursor = 0;
    for (const struct series *free_space; (free_space = node_next_series(seen->node, METRIC_FILESYSTEM_FREE, &cursor));)
        check_filesystem(seen, free_space);
}
