/* The machine's memory, from the text of /proc/meminfo. */
#pragma once

/* The sizes are in bytes, and NAN where unknown. */
struct meminfo {
    double total, used;
    double swap_total, swap_used;
};

struct meminfo meminfo_read(const char *procfs);
