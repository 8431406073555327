/* The order of a run's findings. */
#pragma once

#include "analysis/rules/finding.h"

/* Puts the most valuable first, and each cause before its symptoms, whose severity it takes on. */
void findings_rank(struct findings *findings);
