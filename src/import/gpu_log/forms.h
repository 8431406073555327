/* The forms of GPU logs that can be read. */
#pragma once

#include "import/gpu_log/rows.h"

/* More rows than this that cannot be used are a part of the log, and no accident. */
#define LOG_MOST_STRAY_ROWS 8

extern const struct log_form log_pmon_form;
extern const struct log_form log_screens_form;
extern const struct log_form log_dcgmi_form;
extern const struct log_form log_tegrastats_form;
extern const struct log_form log_table_form;
extern const struct log_form log_named_cells_form;

/* Returns the form that reads the file, or NULL if none owns it. */
const struct log_form *log_form_of(const struct import_file *file);
/* Returns how many rows with readings the form finds in the file's head. */
long log_count_rows_in_head(const struct log_form *form, const struct import_file *file);
