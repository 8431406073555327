/* "jobmeter report" on many runs. */
#pragma once

#include "command/command.h"
#include "import/codecarbon/codecarbon.h"
#include "report/format.h"

/* Returns whether a flag asks for the table. */
bool report_many_is_asked_for(const struct invocation *invocation);
/* Returns whether a flag or a folder of runs asks for it. Sources that turn out to be different runs do too. */
bool report_many_is_wanted(const struct invocation *invocation);
/* Returns the status to exit with. */
/* `results` is NULL, or else all that the sources hold, which are then not read again. */
int report_many(const struct invocation *invocation, const struct format *format,
                const struct import_options *log_options, struct codecarbon_results *results);
