/* Pairs the findings of two runs by what they are about. */
#pragma once

#include <jansson.h>

/* Puts the lists "appeared", "gone", "kept" and "not_comparable" into `changes`. */
void compared_findings_put(json_t *changes, const json_t *baseline, const json_t *candidate);
