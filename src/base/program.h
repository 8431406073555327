/* Runs other programs, always from a list of words and never through a shell. */
#pragma once

#include "base/words.h"

struct program_output {
    struct buffer out, complaints;
};

/* Runs a program to its end, and frees `words`. Without `output` it has the terminal, and all it prints goes to stderr.
 * Returns its exit status as a shell gives it, or -1 if it could not be run. */
int program_run(struct name_list *words, bool is_verbose, struct program_output *output, struct error *err);
void program_output_free(struct program_output *output);
/* Returns the last line that is not blank, and changes `text` to do so. */
const char *program_last_line(struct buffer *text);
