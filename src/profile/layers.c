#include "profile/layers.h"

#include "base/text.h"

static struct profile_layer_record *edit(struct layers *layers, enum profile_layer layer)
{
    layers->has_changed = true;
    return RECORD_EDIT(&layers->records, profile_layer, profile_layer_name(layer));
}

void layers_note_success(struct layers *layers, enum profile_layer layer)
{
    if (layers->has_worked[layer])
        return;
    layers->has_worked[layer] = true;
    edit(layers, layer)->available = true;
}

void layers_note_problem(struct layers *layers, enum profile_layer layer, const char *reason, const char *fix)
{
    if (layers->has_problem[layer])
        return;
    layers->has_problem[layer] = true;
    struct profile_layer_record *record = edit(layers, layer);
    text_set(&record->reason, reason);
    text_set(&record->fix, fix);
}

void layers_note_refusal(struct layers *layers, enum profile_layer layer, pid_t pid)
{
    (void)pid;
    layers_note_problem(layers, layer, "the kernel refuses to show the job's memory", NULL);
}
