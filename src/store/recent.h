/* Finds the last minutes of a recording, and reads little else for that. */
#pragma once

#include <sys/types.h>

struct recent_part {
    off_t offset; /* The blocks from here on hold all that those minutes need. */
    double from;  /* They start at this time on the recording's clock. It is NAN without samples. */
};

/* Gives the whole of a file that cannot be read. */
struct recent_part recent_part_find(const char *path);
/* Gives the length of the last minutes of a recording with this interval. */
double recent_seconds(double interval);
