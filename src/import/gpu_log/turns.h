/* Tells how many GPUs take turns in rows that do not name them, from the log's first rows. */
#pragma once

#include "import/gpu_log/rows.h"

enum turn_sign {
    TURNS_GIVEN,
    TURNS_BY_PAUSES, /* nvidia-smi writes a row for each GPU, and then pauses or repeats its header. */
    TURNS_BY_READINGS,
};

struct log_turns {
    int gpus;
    enum turn_sign sign;
    double pause_seconds; /* A longer step starts a turn. It is NAN where a header does. */
};

/* `resolution` is that of the rows' times. Fails where one GPU and several are both likely. */
int log_find_turns(struct log_turns *turns, const struct log_row *rows, size_t count, double resolution,
                   const struct import_file *file, struct error *err);
bool log_starts_turn(const struct log_turns *turns, const struct log_row *row, double time_before);
/* GPUs that are all idle at first look like one. This fails where later rows of a log without times show several. */
int log_check_later_rows(const struct log_row *rows, size_t count, const struct import_file *file, struct error *err);
