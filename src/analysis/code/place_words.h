/* Puts a place in the code into words, for the sentences of findings. */
#pragma once

#include "analysis/code/places.h"

/* A phrase is returned by value, so that several can go into one printf. */
struct phrase {
    char text[240];
};

/* Gives "load (train.py:8)", or "the program xz" where the user's own code is on no stack. */
struct phrase place_name(const struct code_place *place);
/* Gives ", in PIL's Image.resize" or ", mostly in imports", or nothing if no one call has much of the time. */
struct phrase place_call(const struct code_place *place);
/* Gives "a pipe (gzip)" for a place that waits. */
struct phrase place_awaited(const struct code_place *place);
/* Gives the name and then the call, or ", waiting for a pipe (gzip)". */
struct phrase place_activity(const struct code_place *place);
