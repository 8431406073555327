/* The methods paragraph of a paper: the hardware, the meters, the factors, and what was estimated. */
#pragma once

#include <jansson.h>

/* Adds what the paragraph needs of one run to `notes`, which starts as an empty object. */
void methods_note(json_t *notes, const json_t *summary);
/* Completes "The energy is". Static text. */
const char *methods_energy_words(const json_t *notes);
/* `table` has its total. */
json_t *methods_paragraph(const json_t *notes, const json_t *table, size_t runs);
