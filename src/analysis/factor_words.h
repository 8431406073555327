/* A summary's factors in words. */
#pragma once

#include "analysis/old_factor_words.h"
#include "base/buffer.h"
#include "model/summary.h"

/* "PUE 1.2, 475 g CO2/kWh*, no price, linear model (* default)". Empty if the summary has no factors. */
void factors_append_briefly(struct buffer *out, const struct summary *summary);
/* "a PUE of 1.2, 475 g of CO2 per kWh (the default: ...) and no price". */
void factors_append_fully(struct buffer *out, const struct summary *summary);
/* "a linear model of 3.5 W per busy CPU ...". Empty if no model was used. */
void factors_append_model(struct buffer *out, const struct summary *summary);
