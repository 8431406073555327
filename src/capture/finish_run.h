/* A recorder's work once ranks have ended: it releases them, and on the last node it makes the one report. */
#pragma once

#include "capture/folder_watch.h"
#include "capture/rank_table.h"
#include "capture/spool_copier.h"

bool finish_has_next_round(const struct plan *plan, const struct rank_table *rank_table);
/* Releases a rank whose end is recorded, while the others of its node may go on. */
void finish_rank(const struct plan *plan, struct rank_table *rank_table, size_t slot);
/* Tells every rank that its end is recorded. */
void finish_tell_of_seal(const struct rank_table *rank_table);
/*
 * Call this once the recording is closed. `unwritten` holds what would not go into the file. Without a `watch`, there
 * is no file.
 */
void finish_node(const struct plan *plan, struct rank_table *rank_table, struct folder_watch *watch,
                 const struct buffer *unwritten);
/* If the file server is silent, this releases the ranks first, and returns only when the server is back. */
void finish_spooled_node(const struct plan *plan, struct rank_table *rank_table, struct spool_copier *copier,
                         const struct buffer *unwritten);
