/* The records that describe a run and its job. docs/file-format.md lists their fields. */
#pragma once

#include "capture/plan.h"
#include "model/job.h"
#include "model/records.h"

void run_records_add_run(struct records *records, const struct plan *plan, const struct job *job);
/* Adds nothing if they are unknown. */
void run_records_add_variables(struct records *records, const struct tags *variables);
void run_records_add_recorder(struct records *records, const struct job *job);
void run_records_add_start(struct records *records, const struct job *job);
void run_records_add_end(struct records *records, const struct job *job);
void run_records_add_loss(struct records *records, const struct job *job);
void run_records_add_close(struct records *records, const struct job *job, double recorder_cpu_seconds);
