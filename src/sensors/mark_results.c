#include "sensors/mark_results.h"

#include "sensors/mark_names.h"

#include <math.h>
#include <string.h>

/* Only the last value counts, so the earlier ones are written just in case the recorder is killed. A result that keeps
 * changing waits a little longer after each write, or a week's losses would outweigh all the samples. */
#define WAIT_FOR_EACH_WRITE_SECONDS 0.1
#define LONGEST_WAIT_SECONDS 60

static bool is_due(const struct recorded_result *recorded, double value, const struct sensing *sensing)
{
    /* A value that has diverged does not wait. */
    if (!recorded->writes || (isfinite(recorded->value) && !isfinite(value)))
        return true;
    bool has_changed = value != recorded->value && !(isnan(value) && isnan(recorded->value));
    return has_changed && (sensing->moment == MOMENT_FINAL || sensing->now >= recorded->next_write);
}

/* A caller that is held up while it names a result lets another give that name a later place, which no further call
 * finds. */
static bool is_first_of_its_name(const struct mark_results *results, size_t index, uint64_t key)
{
    for (size_t earlier = 0; earlier < index; earlier++)
        if (atomic_load(&results->keys[earlier]) == key)
            return false;
    return true;
}

static void write_result(const struct mark_results *results, size_t index, double value, struct sensing *sensing)
{
    char name[MARK_LONG_NAME_SIZE] = "";
    memcpy(name, results->names[index], MARK_LONG_NAME_SIZE - 1);
    char *id = mark_entity(name, MARK_LONGEST_NAME, atomic_load(&results->keys[index]), sensing);
    struct result_record *record = RECORD_PUT(&sensing->readings->records, result, id);
    record->value = isfinite(value) ? value : NAN;
    record->is_infinite = isinf(value);
    free(id);
}

void mark_results_read(struct recorded_results *recorded, const struct mark_results *results, struct sensing *sensing)
{
    for (size_t index = 0; index < MAX_RESULTS; index++) {
        uint64_t key = atomic_load(&results->keys[index]);
        if (!key)
            return;
        if (index == recorded->count)
            *ARRAY_PUSH(*recorded) = (struct recorded_result){0};
        struct recorded_result *result = &recorded->items[index];
        double value = mark_load_double(&results->values[index]);
        if (mark_kind_of(key) != MARK_RESULT || !is_due(result, value, sensing) ||
            !is_first_of_its_name(results, index, key))
            continue;
        write_result(results, index, value, sensing);
        result->value = value;
        result->next_write = sensing->now + fmin(result->writes++ * WAIT_FOR_EACH_WRITE_SECONDS, LONGEST_WAIT_SECONDS);
    }
}
