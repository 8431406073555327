/* Which layers of the profile have worked, and what stood in the way of the rest. */
#pragma once

#include "model/records.h"

#include <sys/types.h>

/* It is empty when zeroed. */
struct layers {
    struct records records; /* There is one profile_layer record for each layer that anything is known of. */
    bool has_worked[LAYER_UNKNOWN], has_problem[LAYER_UNKNOWN];
    bool has_changed; /* Whoever stores the records clears this. */
};

/* The layer has given a result. */
void layers_note_success(struct layers *layers, enum profile_layer layer);
/* The layer lacks all or a part of its results. The first problem is kept. Neither text starts with a capital or ends
 * with a stop. `fix` says what would allow the layer, and may be NULL. */
void layers_note_problem(struct layers *layers, enum profile_layer layer, const char *reason, const char *fix);
/* The layer has work in process `pid`, whose memory is refused (its address space's `memory` is -1). This notes why,
 * and what would allow it. Call it once or at every tick. A process that ends at once leaves no note. */
void layers_note_refusal(struct layers *layers, enum profile_layer layer, pid_t pid);
