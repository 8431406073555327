/* What a recorder does once ranks have ended: it lets them go, and on the last node it makes the one report. */
#pragma once

#include "capture/delivery.h"
#include "capture/folder_watch.h"
#include "capture/rank_table.h"

bool finish_has_next_round(const struct plan *plan, const struct rank_table *rank_table);
/* For a rank whose end is recorded, while others of its node may go on. */
void finish_rank(const struct plan *plan, struct rank_table *rank_table, size_t place);
/* For a recording that is closed. `unwritten` is what would not go into the file. Without a `watch`, there is no file.
 */
void finish_node(const struct plan *plan, struct rank_table *rank_table, struct folder_watch *watch,
                 const struct buffer *unwritten);
/* If the file server is silent, this lets the ranks go first, and returns only when the server is back. */
void finish_spooled_node(const struct plan *plan, struct rank_table *rank_table, struct delivery *delivery,
                         const struct buffer *unwritten);
