/* Text inside a URL. */
#pragma once

#include "base/buffer.h"

/* Appends the text with percent signs for all bytes but ASCII's letters and digits, and those in `plain`. */
void url_append_encoded(struct buffer *out, const char *text, const char *plain);
