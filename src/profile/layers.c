#include "profile/layers.h"

#include "base/clock.h"
#include "base/text.h"

#define LASTING_SECONDS 1.0

void layers_note_success(struct layers *layers, enum profile_layer layer)
{
    if (layers->has_worked[layer])
        return;
    layers->has_worked[layer] = layers->has_changed = true;
    RECORD_EDIT(&layers->records, profile_layer, profile_layer_name(layer))->available = true;
}

void layers_note_problem(struct layers *layers, enum profile_layer layer, const char *reason, const char *fix)
{
    struct profile_layer_record *record = RECORD_EDIT(&layers->records, profile_layer, profile_layer_name(layer));
    layers->has_changed |= text_add_clauses(&record->reason, reason);
    layers->has_changed |= text_add_clauses(&record->fix, fix);
}

void layers_note_lasting_refusal(struct layers *layers, enum profile_layer layer, const struct refusal *refusal)
{
    if (layers->noted_causes[layer] >> refusal->cause & 1)
        return;
    layers->noted_causes[layer] |= 1U << refusal->cause;
    char *reason = refusal_reason(refusal, layer);
    layers_note_problem(layers, layer, reason, refusal_fix(refusal));
    free(reason);
}

static struct refused_process *find_refused(const struct layers *layers, pid_t pid)
{
    ARRAY_EACH (process, layers->refused)
        if (process->pid == pid)
            return process;
    return NULL;
}

void layers_note_refusal(struct layers *layers, enum profile_layer layer, pid_t pid)
{
    struct refused_process *process = find_refused(layers, pid);
    if (!process)
        return;
    process->affects[layer] = true;
    layers->brief_refusals[layer] = process->refusal;
    /* These would refuse any other process too. */
    if (process->refusal.cause == REFUSAL_YAMA_ADMINISTRATORS_ONLY || process->refusal.cause == REFUSAL_YAMA_NOBODY)
        layers_note_lasting_refusal(layers, layer, &process->refusal);
}

void layers_begin_refusal(struct layers *layers, pid_t pid, const struct refusal *refusal)
{
    struct refused_process *process = find_refused(layers, pid);
    if (!process)
        *(process = ARRAY_PUSH(layers->refused)) = (struct refused_process){pid, .since = clock_monotonic()};
    process->refusal = *refusal;
}

void layers_end_refusal(struct layers *layers, pid_t pid)
{
    struct refused_process *process = find_refused(layers, pid);
    if (process)
        *process = layers->refused.items[--layers->refused.count];
}

void layers_follow_refusals(struct layers *layers, double now)
{
    ARRAY_EACH (process, layers->refused)
        for (enum profile_layer layer = 0; layer < LAYER_UNKNOWN; layer++)
            if (process->affects[layer] && now - process->since >= LASTING_SECONDS)
                layers_note_lasting_refusal(layers, layer, &process->refusal);
}

void layers_conclude(struct layers *layers)
{
    layers_follow_refusals(layers, clock_monotonic());
    for (enum profile_layer layer = 0; layer < LAYER_UNKNOWN; layer++)
        if (!layers->has_worked[layer] && !layers->noted_causes[layer] && layers->brief_refusals[layer].cause)
            layers_note_lasting_refusal(layers, layer, &layers->brief_refusals[layer]);
}
