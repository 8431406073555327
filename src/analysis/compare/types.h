/* The structs of a comparison. People see its baseline as A, and its candidate as B. */
#pragma once

#include "model/summary.h"

#define FIELDS "analysis/compare/comparison.def"
#include "model/declare.h"

static inline char side_letter(enum side side)
{
    return side == SIDE_BASELINE ? 'A' : 'B';
}
