/* Reads a log's rows ahead in blocks, which is how those that do not name their GPU get its number. */
#pragma once

#include "import/gpu_log/sample_state.h"

/* Replaces the block with the next rows. */
int log_read_block(struct log_samples *log, struct error *err);
/* Numbers the block's rows by their place in each turn. A turn that lacks a row does not show whose, and is skipped. */
void log_number_by_turn(struct log_samples *log);
/* Gives the next row, from the block while it lasts. Returns 1, 0 at the end, or -1. */
int log_next_row(struct log_samples *log, struct log_row *row, struct error *err);
