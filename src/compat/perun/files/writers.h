/* perun's formats, written from its tree. None checks `out` for errors. */
#pragma once

#include "compat/perun/files/tree.h"

#include <stdio.h>

/* These two hold all runs. */
void perun_write_json(const struct perun_node *app, FILE *out);
void perun_write_pickle(const struct perun_node *app, FILE *out);
void perun_write_text(const struct perun_node *app, const struct perun_node *run, FILE *out);
void perun_write_bench(const struct perun_node *app, const struct perun_node *run, FILE *out);
void perun_write_csv(const struct perun_node *app, const struct perun_node *run, FILE *out);
