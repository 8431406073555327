/* Shows the profile's hottest functions and longest waits, as tables. */
#pragma once

#include "report/view/table.h"

/* Adds neither where the samples are too few. */
void profile_tables_add(struct detail_tables *tables, const struct summary *summary);
/* Adds the table of who waits for whom, if the job hung. */
void profile_tables_add_hang(struct detail_tables *tables, const struct summary *summary);
