#include "analysis/troubles.h"

#include "analysis/quality.h"
#include "base/listing.h"
#include "base/text.h"
#include "base/units.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define MAX_HOSTS_NAMED 3
#define UNKNOWN_REASON "a sensor failed"

/* Finds the trouble with this one's reason, or else adds a copy that has no hosts yet. */
static struct trouble *find_or_add(struct troubles *troubles, struct trouble like)
{
    size_t place = text_index_add(&troubles->places, like.reason, troubles->all.count);
    if (place == troubles->all.count)
        *ARRAY_PUSH(troubles->all) =
            (struct trouble){xstrdup(like.reason), like.starts_with_name, text_duplicate(like.advice), like.seconds};
    return &troubles->all.items[place];
}

/* A recording does not say which reasons start with the name of a process, but it does name the job's programs. */
static bool starts_with_program(const struct node *node, const char *reason)
{
    size_t cursor = 0;
    for (const struct series *program; (program = node_next_series(node, METRIC_PROGRAM_CPU, &cursor));) {
        const char *name = entity_name(program->entity);
        if (text_starts_with(reason, name) && reason[strlen(name)] == ' ')
            return true;
    }
    return false;
}

void troubles_of_node(struct troubles *troubles, const struct node *node)
{
    const char *elsewhere = quality_why_elsewhere(node);
    /* Only the record about the job's script does not start with the launcher's name. */
    bool names_launcher = elsewhere != RECORD_GET(&node->records, elsewhere, ELSEWHERE_BY_SCRIPT)->reason;
    if (elsewhere)
        find_or_add(troubles,
                    (struct trouble){(char *)elsewhere, names_launcher, "The totals cover only what ran here.", NAN});
    ARRAY_EACH (record, node->records.of.trouble) {
        char *reason = record->reason ? record->reason : UNKNOWN_REASON;
        double seconds = record->monotonic - node->origin;
        find_or_add(troubles, (struct trouble){reason, starts_with_program(node, reason), NULL,
                                               seconds > 0 && seconds < node->seconds ? seconds : NAN});
    }
    /* Absent hardware is normal, and so are energy counters that only root may read. */
    ARRAY_EACH (sensor, node->records.of.sensor)
        if (sensor->state == SENSOR_FAILED)
            find_or_add(troubles,
                        (struct trouble){sensor->reason ? sensor->reason : UNKNOWN_REASON, false, sensor->fix, NAN});
    ARRAY_EACH (trouble, troubles->all)
        name_list_add(&trouble->hosts, node->host);
}

void troubles_join(struct troubles *troubles, const struct troubles *more)
{
    ARRAY_EACH (trouble, more->all)
        name_list_extend(&find_or_add(troubles, *trouble)->hosts, &trouble->hosts);
}

void troubles_warn(const struct troubles *troubles, struct summary *summary)
{
    ARRAY_EACH (trouble, troubles->all) {
        struct buffer words = {0};
        if (summary->nodes.count > 1) {
            buffer_add(&words, "On ");
            if (trouble->hosts.count == summary->nodes.count)
                buffer_add(&words, "every node");
            else
                listing_append_names(&words, &trouble->hosts, MAX_HOSTS_NAMED);
            buffer_add(&words, ", ");
        }
        buffer_printf(&words, "%s.", trouble->reason);
        if (!trouble->starts_with_name)
            words.data[0] = (char)toupper((unsigned char)words.data[0]);
        if (*text_or(trouble->advice, ""))
            buffer_printf(&words, " %s", trouble->advice);
        if (trouble->hosts.count == 1 && !isnan(trouble->seconds))
            buffer_printf(&words, " This was %s into the run.", format_duration(trouble->seconds).text);
        summary_add_warning(summary, "%s", buffer_text(&words));
        buffer_free(&words);
    }
}

void troubles_free(struct troubles *troubles)
{
    ARRAY_EACH (trouble, troubles->all) {
        free(trouble->reason);
        free(trouble->advice);
        name_list_free(&trouble->hosts);
    }
    free(troubles->all.items);
    text_index_free(&troubles->places);
}
