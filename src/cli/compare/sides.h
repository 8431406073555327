/* Reads the two runs of a comparison, A and B, from what the user named. */
#pragma once

#include "analysis/compare/types.h"
#include "command/command.h"
#include "import/import.h"

struct side_request {
    char *sources[2]; /* A lone operand is in both. */
    const char *run_ids[2];
    size_t run_id_count;
    struct import_options log_options;
    bool needs_runs;
};

struct sides {
    struct summary *summaries[2];
    struct run *runs[2]; /* Each is NULL unless it was asked for, and its source has more than a summary. */
    char *names[2];      /* `jobmeter report` takes each. */
    char *folders[2];    /* Each is NULL unless the source led to a run's folder. */
    struct compared_choice choice;
    struct name_list notes;
    size_t chosen_by_id;
    bool lacks_a_run; /* The only source is of a kind that holds one run. */
};

/* Free the sides after a failure too. */
int sides_read(struct sides *sides, struct invocation *invocation, const struct side_request *request,
               struct error *err);
int sides_refuse_count(const struct invocation *invocation, struct error *err);
void sides_free(struct sides *sides);
