/* The generated parts of the Markdown pages. Each lies between two marker lines, and the rest of a page is kept. */
#pragma once

#include "base/error.h"

/* Rewrites each generated part of the pages in `folder`. A page that lacks its markers is an error. */
int generated_parts_renew(const char *folder, struct error *err);
