/* Which layers of the profile have worked, and what stood in the way of the rest. */
#pragma once

#include "model/records.h"
#include "profile/refusal.h"

struct refused_process {
    pid_t pid;
    struct refusal refusal;
    double since;
    bool affects[LAYER_UNKNOWN];
};

/* It is empty when zeroed. */
struct layers {
    struct records records; /* There is one profile_layer record for each layer that anything is known of. */
    bool has_worked[LAYER_UNKNOWN];
    unsigned noted_causes[LAYER_UNKNOWN]; /* Each cause of refusal has a bit. */
    bool has_changed;                     /* Whoever stores the records clears this. */

    ARRAY(struct refused_process) refused;
    struct refusal brief_refusals[LAYER_UNKNOWN]; /* Each is the layer's latest one that was too short to be noted. */
};

/* The layer has given a result. */
void layers_note_success(struct layers *layers, enum profile_layer layer);
/* The layer lacks all or a part of its results. Every different reason is kept, so the caller bounds their number.
 * Neither text starts with a capital or ends with a stop. `fix` says what would allow the layer, and may be NULL. */
void layers_note_problem(struct layers *layers, enum profile_layer layer, const char *reason, const char *fix);
/* The layer has work in process `pid`, whose memory is refused (its address space's `memory` is -1). This notes why,
 * and what would allow it. Call it once or at every tick. A process that ends at once leaves no note. */
void layers_note_refusal(struct layers *layers, enum profile_layer layer, pid_t pid);

/* Notes a refusal at once. The layer keeps the first of each cause. */
void layers_note_lasting_refusal(struct layers *layers, enum profile_layer layer, const struct refusal *refusal);
/* Process `pid` is refused from now on. It affects the layers for which layers_note_refusal is called. */
void layers_begin_refusal(struct layers *layers, pid_t pid, const struct refusal *refusal);
void layers_end_refusal(struct layers *layers, pid_t pid);
/* Notes the refusals that have lasted. A job that calls sudo once has lost nothing to speak of. */
void layers_follow_refusals(struct layers *layers, double now);
/* Call this at the end. Then even a brief refusal explains a layer that has never worked. */
void layers_conclude(struct layers *layers);
