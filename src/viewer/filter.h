/* The --filter terms. jobmeter itself tests those about a viewer's own fields; the rest are gcloud's expressions. */
#pragma once

#include "viewer/viewer.h"

int filters_check(const struct name_list *terms, struct error *err);
/* All must hold, but of several KEY=VALUE with one key, any will do. */
bool filters_match(const struct name_list *terms, const struct viewer *viewer);
/* Returns the terms that are left to gcloud, as one expression, or NULL. The caller frees it. */
char *filters_expression(const struct name_list *terms);
