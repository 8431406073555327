#include "analysis/rules/neighbours.h"

#include "base/text.h"

#include <math.h>

#define NOTABLE_SHARE 0.2
#define LONGEST_NAME_BYTES 40

static void name_neighbour(struct finding *finding, const struct neighbour_record *neighbour, const char *amount)
{
    struct buffer words = {0};
    int more = integer_or(neighbour->processes, 1) - 1;
    buffer_printf(&words, "%.*s (pid %d", TEXT_AT_MOST(LONGEST_NAME_BYTES, neighbour->program), neighbour->pid);
    if (more > 0)
        buffer_printf(&words, " and %d more", more);
    if (neighbour->user)
        buffer_printf(&words, ", user %.*s", TEXT_AT_MOST(LONGEST_NAME_BYTES, neighbour->user));
    finding_say(finding, "The busiest was %s)%s.", buffer_text(&words), amount);
    buffer_free(&words);
    text_set(&finding->evidence.neighbour_program, neighbour->program);
    text_set(&finding->evidence.neighbour_user, neighbour->user);
    finding->evidence.neighbour_pid = neighbour->pid;
}

static bool has_names(const struct neighbour_record *neighbour)
{
    return neighbour->program && integer_or(neighbour->pid, 0) > 0;
}

const struct neighbour_record *finding_add_cpu_neighbour(struct finding *finding, const struct node_evidence *seen,
                                                         double cores_of_others)
{
    const struct neighbour_record *busiest = NULL;
    double watched = RECORD_GET(&seen->node->records, neighbour, NEIGHBOURS_OF_CPUS)->watched_seconds;
    /* What others do on the rest of a large machine is no loss to the job. */
    double least = NOTABLE_SHARE * fmin(cores_of_others, seen->affinity_cores) * watched;
    if (!(watched > 0))
        return NULL;
    ARRAY_EACH (neighbour, seen->node->records.of.neighbour)
        if (has_names(neighbour) && neighbour->cpu_seconds > (busiest ? busiest->cpu_seconds : least))
            busiest = neighbour;
    if (!busiest) {
        finding_say(finding, "No one program was seen to take much of that; they may be short-lived or hidden.");
        return NULL;
    }
    char *amount = xformat(", with %.1f cores", fmin(busiest->cpu_seconds / watched, cores_of_others));
    name_neighbour(finding, busiest, amount);
    free(amount);
    return busiest;
}

const struct neighbour_record *finding_add_gpu_neighbour(struct finding *finding, const struct node_evidence *seen,
                                                         double seconds_of_others)
{
    const struct neighbour_record *busiest = NULL;
    ARRAY_EACH (neighbour, seen->node->records.of.neighbour)
        ARRAY_EACH (gpu, seen->timeline.working_gpus)
            if (has_names(neighbour) && text_equal(neighbour->gpu, *gpu) &&
                neighbour->gpu_seconds > (busiest ? busiest->gpu_seconds : NOTABLE_SHARE * seconds_of_others))
                busiest = neighbour;
    if (busiest)
        name_neighbour(finding, busiest, "");
    return busiest;
}
