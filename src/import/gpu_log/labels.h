/* pdsh and srun --label write "node7: " or "3: " before each line, which shows where a log mixes several hosts. */
#pragma once

#include "import/gpu_log/rows.h"

struct log_label {
    char text[72]; /* It is empty where a line has none. */
};

/* Gives the label that `*text` starts with, and moves past it and one blank. Without one it changes nothing. */
struct log_label log_take_label(const char **text);
/* Returns the label that stands alone before `rest` in the line. */
struct log_label log_label_before(const char *line, const char *rest);
/* Keeps the first label in `first`, and fails at any other. */
int log_check_label(const struct log_rows *rows, struct log_label *first, const struct log_label *label,
                    struct error *err);
