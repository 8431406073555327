/* Numbers as programs and spreadsheets of any locale write them. */
#pragma once

#include <stdbool.h>

struct cell_number {
    double value;     /* NAN if the text does not start with a number. */
    const char *rest; /* What follows it and any spaces, such as a unit. */
    /* It is spelled like 1,234, which is read as a fraction but may be a thousand times as much. */
    bool may_be_thousands;
};

/* The table's separator tells what a comma or a point can mean. */
struct cell_number cell_read_number(const char *cell, char separator);
