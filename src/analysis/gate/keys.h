/* The names by which a check picks its figure. */
#pragma once

#include "analysis/compare/figures.h"
#include "base/buffer.h"

/* A region, a count and a result are each a kind of mark. */
struct mark_kind {
    const char *word;
    enum compared_place place;
    const struct compared_figure *shown;  /* The first is meant if the key names none. */
    const struct compared_figure *others; /* The table of the comparison leaves these out. */
};

/* It ends with a NULL word. */
extern const struct mark_kind mark_kinds[];

/* Sets `mark` to a name that the caller frees, or to NULL. Returns NULL if there is no such figure. */
const struct compared_figure *key_find(const char *key, char **mark, struct error *err);
void key_append_figures(struct buffer *out, const struct mark_kind *kind);
/* Says that the run lacks the mark, and which it has. Returns NULL if it has the mark. The caller frees it. */
char *key_missing_mark(const struct compared_figure *figure, const char *mark, const struct summary *run,
                       enum side side);
