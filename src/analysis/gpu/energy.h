/* A GPU's energy, from its counter or else its power. */
#pragma once

#include "analysis/gpu/device.h"

/* For an integrated GPU it is empty, and so adds nothing to a sum: the processor's meter covers it. */
struct figure gpu_joules(const struct node *node, const char *uuid);
/* Gives the mean over the time in which the GPU was read, or NAN without readings of its power. */
double gpu_mean_watts(const struct node *node, const char *uuid);
/* Gives the time that gpu_joules stands for, which lacks the gaps. Dividing by it gives the mean power. */
double gpu_metered_seconds(const struct node *node, const char *uuid);
