/* The few large figures at the top of a page. */
#pragma once

#include "base/buffer.h"
#include "base/units.h"
#include "model/summary.h"

struct tile {
    const char *title;
    struct figure figure;
    struct quantity text;
    double share;         /* It is the part of what there was to use, or NAN. */
    struct buffer detail; /* It may have several lines. */
};

struct tiles {
    struct tile *items;
    size_t count, capacity;
};

struct tiles tiles_of(const struct summary *summary);
void tiles_free(struct tiles *tiles);
