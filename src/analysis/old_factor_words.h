/* OLD: this file goes with its last caller. */
/* A summary's factors in words. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

/* "PUE 1.2, 475 g CO2/kWh*, no price, linear model (* default)". Empty if the summary has no factors. */
void old_factors_append_briefly(struct buffer *out, const json_t *summary);
/* "a PUE of 1.2, 475 g of CO2 per kWh (the default: ...) and no price". */
void old_factors_append_fully(struct buffer *out, const json_t *summary);
/* "a linear model of 3.5 W per busy CPU ...". Empty if no model was used. */
void old_factors_append_model(struct buffer *out, const json_t *summary);
