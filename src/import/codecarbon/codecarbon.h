/* CodeCarbon's results: emissions.csv and its files of tasks. A row holds totals, and no samples. */
#pragma once

#include "import/import.h"

enum codecarbon_part {
    CODECARBON_CPU,
    CODECARBON_GPU,
    CODECARBON_RAM,
    CODECARBON_ALL,
    CODECARBON_PART_COUNT,
};

/* An unknown number is NAN. */
struct codecarbon_row {
    char *id;            /* The run's, or the task's name. NULL if it has neither. */
    const char *parent;  /* The id of a task's run, or "" if it is no task. */
    const json_t *setup; /* The cells that describe the machine and the settings, by column, and the file's `path`. */
    double end, seconds;
    double kwh[CODECARBON_PART_COUNT], kilograms; /* These include the PUE. */
    double ram_watts, gpu_percent;
    unsigned number;  /* Its place among the rows, from 1. */
    bool lost_its_id; /* The column is there, but the cell is empty. */
};

struct codecarbon_run {
    const struct codecarbon_row *row; /* The last one that has its energy. */
    double start, seconds;
    bool was_restarted, lacks_its_end;
};

/* The rows of any number of files. A zeroed struct is empty. */
struct codecarbon_results {
    ARRAY(struct codecarbon_row) rows;
    ARRAY(struct codecarbon_run) runs; /* By their ends, once codecarbon_find_runs has made them. */
    json_t *setups;
    json_t *losses; /* A clause for each file that lacks rows. */
    size_t tasks_left_out;
};

bool codecarbon_owns(const struct import_file *file);
/* Adds the file's rows, of which there is at least one. */
int codecarbon_read(struct codecarbon_results *results, struct import_file *file, struct error *err);
/* Moves the rows of `more` to `results`. */
void codecarbon_take_over(struct codecarbon_results *results, struct codecarbon_results *more);
void codecarbon_free(struct codecarbon_results *results);

/* Joins the rows of each run. A task is left out if its whole run is there too. */
void codecarbon_find_runs(struct codecarbon_results *results);
/* `wanted` is an id or its start, a project (its latest run), PROJECT/ID, or NULL for the latest run. */
const struct codecarbon_run *codecarbon_choose(const struct codecarbon_results *results, const char *wanted,
                                               struct error *err);

struct codecarbon_id {
    char text[256];
};

struct codecarbon_id codecarbon_id_of(const struct codecarbon_run *run);
const char *codecarbon_project_of(const struct codecarbon_run *run);
/* Gives the empty `run` its one node. */
void codecarbon_fill_run(struct run *run, const struct codecarbon_run *from);
