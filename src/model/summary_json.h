/* The summary as summary.json holds it. */
#pragma once

#include "model/summary.h"

#include <jansson.h>

json_t *summary_to_json(const struct summary *summary);
/* The caller checks the schema. */
struct summary *summary_from_json(const json_t *json);
