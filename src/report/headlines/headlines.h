/* A summary in words: the lines that the text report, and every other that people read, starts with. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"
#include "model/figure.h"

#include <jansson.h>

struct headline {
    char label[24];
    struct buffer text;
    struct figure trust; /* The quality and reason of the least trusted figure in it. */
};

struct headlines {
    struct headline *items;
    size_t count, capacity;
};

/* "train finished in 2m 03s". */
void headline_outcome(struct buffer *out, const json_t *summary);
/* "64 ranks on 4 nodes, by Open MPI; 2 missing". False, and nothing, for a lone job. */
bool headline_launch(struct buffer *out, const json_t *summary);
/* "The charts and findings are those of round 2 of 3." False, and nothing, without several rounds. */
bool headline_shown_round(struct buffer *out, const json_t *summary);
/* CPU, memory, GPUs, I/O, energy and programs, as far as they are known. */
void headlines_make(struct headlines *lines, const json_t *summary);
void headlines_free(struct headlines *lines);

/* A log of a single moment has no means. Its peaks are its readings. */
bool summary_is_of_one_moment(const json_t *summary);
/* Whether another GPU of its host has the index of the one at this place in "gpus". */
bool gpu_shares_its_index(const json_t *summary, size_t place);

/* Each of a thousand nodes may have its own. */
#define MAX_WARNINGS_IN_FULL_REPORT 12
/* What must follow the mean power of "job" or "metered" where it is not of the whole run, or not the GPUs' own. */
const char *headline_power_basis(const json_t *summary, const char *kind);
