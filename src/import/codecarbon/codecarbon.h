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

/* These are the cells that describe the machine and the settings, which many rows share. An unknown number is NAN, and
 * an unknown text is NULL. */
struct codecarbon_setup {
    char *path;
    char *parent; /* This is the id of a task's run, or "" if the row is no task. */
    double cpu_count, gpu_count, pue;
    char *project_name, *experiment_id, *country_iso_code, *cpu_model, *gpu_model, *tracking_mode, *codecarbon_version;
};

/* An unknown number is NAN. */
struct codecarbon_row {
    char *id; /* This is the run's id, or the task's name. It is NULL if the row has neither. */
    const struct codecarbon_setup *setup;
    double end, seconds;
    double kwh[CODECARBON_PART_COUNT], kilograms; /* These include the PUE. */
    double ram_watts, gpu_percent;
    unsigned number;  /* The rows of a file are numbered from 1. */
    bool lost_its_id; /* The column is there, but the cell is empty. */
};

enum codecarbon_loss_kind {
    LOSS_OF_ANY_RUN,   /* It may be a later row of the run above it. */
    LOSS_OF_KNOWN_RUN, /* The run has other rows. */
    LOSS_OF_OTHER_RUN, /* The run is missing as a whole. */
};

/* A loss is a place where a file is cut off, or has zero bytes. */
struct codecarbon_loss {
    char *clause; /* It names the file, the damage and the line. */
    char *id;     /* The lost row has this run id. It is NULL if that does not show. */
    char *path;
    unsigned rows_above;            /* So many rows come before it in its file. */
    enum codecarbon_loss_kind kind; /* codecarbon_find_runs sets it. */
};

struct codecarbon_run {
    const struct codecarbon_row *row; /* This is the last row that has the run's energy. */
    double start, seconds;
    bool was_restarted, lacks_its_end;
    const struct codecarbon_loss *loss; /* It may have held a later row of the run. It is NULL if none may. */
};

/* This holds the rows of any number of files. A zeroed struct is empty. */
struct codecarbon_results {
    ARRAY(struct codecarbon_row) rows;
    ARRAY(struct codecarbon_run) runs; /* They are sorted by their ends, once codecarbon_find_runs has made them. */
    ARRAY(struct codecarbon_setup *) setups;
    ARRAY(struct codecarbon_loss) losses;
    size_t tasks_left_out;
};

bool codecarbon_owns(struct import_file *file);
/* Adds the file's rows, of which there is at least one. */
int codecarbon_read(struct codecarbon_results *results, struct import_file *file, struct error *err);
/* Moves the rows of `more` to `results`. */
void codecarbon_merge(struct codecarbon_results *results, struct codecarbon_results *more);
void codecarbon_free(struct codecarbon_results *results);

/* Joins the rows of each run. A task is left out if its whole run is there too. */
void codecarbon_find_runs(struct codecarbon_results *results);
/* `wanted` is an id or its start, a project (its latest run), PROJECT/ID, or NULL for the latest run. */
const struct codecarbon_run *codecarbon_choose(const struct codecarbon_results *results, const char *wanted,
                                               struct error *err);
/* Fails if a lost row may be of a later run than `run`, and `wanted` chose that by its place and not by its id. */
int codecarbon_check_choice(const struct codecarbon_results *results, const struct codecarbon_run *run,
                            const char *wanted, struct error *err);
/* Returns whether a run is surely missing as a whole. */
bool codecarbon_lacks_a_run(const struct codecarbon_results *results);

struct codecarbon_id {
    char text[256];
};

struct codecarbon_id codecarbon_id_of(const struct codecarbon_run *run);
const char *codecarbon_project_of(const struct codecarbon_run *run);
/* Gives the empty `run` its one node. */
void codecarbon_fill_run(struct run *run, const struct codecarbon_run *from);
