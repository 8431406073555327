/* What a job needed of its memory. */
#pragma once

#include "analysis/rules/finding.h"

/* Gives the job's memory less its mapped files, which are cache that the kernel drops when it must. */
struct stats needed_between(const struct node_evidence *seen, double from, double to);
