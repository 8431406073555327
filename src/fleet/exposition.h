/* A machine's latest values in Prometheus's text format. docs/fleets.md has the names. */
#pragma once

#include "base/buffer.h"
#include "fleet/latest_values.h"

void exposition_append(struct buffer *out, const struct latest_values *latest);
