/* A summary's factors in words. */
#pragma once

#include "analysis/old_factor_words.h"
#include "base/buffer.h"
#include "model/summary.h"

/* Writes "PUE 1.2, 475 g CO2/kWh*, no price, linear model (* default)", or nothing without factors. */
void factors_append_briefly(struct buffer *out, const struct summary *summary);
/* Writes "a PUE of 1.2, 475 g of CO2 per kWh (the default: ...) and no price". */
void factors_append_fully(struct buffer *out, const struct summary *summary);
/* Writes "a linear model of 3.5 W per busy CPU ...", or nothing if no model was used. */
void factors_append_model(struct buffer *out, const struct summary *summary);
