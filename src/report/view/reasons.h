/* Why figures are not measured. The figures that share a reason stand in one row. */
#pragma once

#include "model/summary.h"

struct reason_row {
    enum quality quality;
    const char *text;
    const char *fix;          /* It may be NULL. */
    struct name_list figures; /* A figure has one name whichever node, rank or GPU it is of. */
    bool is_rare_device;      /* Few machines have the device, so its lack goes without saying. */
};

/* The gravest come first. They borrow from their summary. */
struct reason_rows {
    struct reason_row *items;
    size_t count, capacity;
    bool is_cut_short;
};

struct reason_rows reason_rows_of(const struct summary *summary);
void reason_rows_free(struct reason_rows *rows);
