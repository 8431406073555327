/* The checks of the file that -o names. */
#pragma once

#include "command/command.h"
#include "import/import.h"

/* Call it if the output is text for lack of a format. Warns if its name promises something else, as report.pdf does. */
void destination_warn_of_text(const struct invocation *invocation);
/* Refuses a file that holds measurements: a source, by whatever way it is read, a recording, a file of perun's with
 * several runs, or a run's summary unless the output is a summary too. Without -o it refuses a stdout that is a source.
 */
int destination_check(const struct invocation *invocation, const struct import_options *log_options, bool is_a_summary,
                      struct error *err);
