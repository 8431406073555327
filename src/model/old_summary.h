/* OLD: this file goes when the last user of JSON summaries is ported. */
#pragma once

#include "base/error.h"
#include "model/figure.h"

#include <jansson.h>

/* An object in a summary, with the JSON pointer under which the quality of its figures is listed. */
struct section {
    json_t *summary;
    json_t *object;
    char pointer[96];
};

struct section section_root(json_t *summary);
struct section section_child(struct section parent, const char *key);
/* An object that is already in the array `key`. */
struct section section_at(struct section parent, const char *key, size_t index);
/* Appends an object to the array `key`. */
struct section section_append(struct section parent, const char *key);
/* Sets the number, and lists it under "quality" unless it is measured. */
void section_put(struct section section, const char *key, struct figure figure);
/* Lists a field that is no number under "quality". */
void section_qualify(struct section section, const char *key, enum quality quality, const char *reason);

/* Reads a number back, with its quality. The pointer has a leading slash: "/job/cpu_seconds". */
struct figure summary_figure(const json_t *summary, const char *pointer_format, ...) PRINTF_LIKE(2);
/* The same for a pointer that needs no formatting. */
struct figure summary_figure_at(const json_t *summary, const char *pointer);
/* The same from a number and its entry under "quality", which may be NULL. */
struct figure summary_labelled(double value, const json_t *entry);
/* Whether its run is known only by the totals that another program stated. */
bool summary_is_of_totals(const json_t *summary);
void summary_warn(json_t *summary, const char *format, ...) PRINTF_LIKE(2);

/* Appends the items of each list of `part`, with their quality. They are then shared. */
void summary_append_lists(json_t *summary, const json_t *part);
/* Moves each item of a list, with its quality, to its new index. */
void summary_reorder(json_t *summary, const char *list, const size_t *new_indexes);
