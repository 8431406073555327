/* The methods paragraph of a paper: the hardware, the meters, the factors, and what was estimated. */
#pragma once

#include "analysis/totals/amounts.h"

/* It gathers what the paragraph needs, one run at a time. */
struct methods;

struct methods *methods_new(void);
void methods_add(struct methods *methods, const struct summary *summary);
/* Gives a static text that completes "The energy is". */
const char *methods_energy_words(const struct methods *methods);
/* The caller frees the paragraph. */
char *methods_paragraph(const struct methods *methods, const struct totals_sum *total);
void methods_free(struct methods *methods);
