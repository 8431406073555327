/* The table of the job's heaviest programs, and the processes that it left running. */
#pragma once

#include "model/run.h"
#include "model/summary.h"

/* It is empty when zeroed. */
struct program_rows {
    ARRAY(struct summary_program) all;
    struct text_index places;
};

void program_rows_of_node(struct program_rows *rows, const struct node *node);
void program_rows_join(struct program_rows *rows, const struct program_rows *more);
/* Lists the heaviest in the summary, which must have the job's CPU time. The rows can then only be freed. */
void program_rows_finish(struct program_rows *rows, struct summary *summary);
void program_rows_free(struct program_rows *rows);
void programs_list_left_running(struct summary *summary, const struct run *run);
