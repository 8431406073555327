/* The manual's reference tables in Markdown, each made from the program's own table. */
#pragma once

#include "base/buffer.h"

void reference_add_advice(struct buffer *page);
void reference_add_metrics(struct buffer *page);
void reference_add_variables(struct buffer *page);
void reference_add_settings(struct buffer *page);
