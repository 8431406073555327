/* Tells which runs the lost rows of a file belong to. */
#pragma once

#include "import/codecarbon/codecarbon.h"

/* Sets the kind of each loss, and the loss of each run. */
void codecarbon_place_losses(struct codecarbon_results *results);
