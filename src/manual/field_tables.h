/* The manual's tables of the summary's fields and of a finding's evidence, made from fields.def. */
#pragma once

#include "base/buffer.h"

void field_tables_add(struct buffer *page);
