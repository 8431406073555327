/* "jobmeter report" on many runs. */
#pragma once

#include "cli/command.h"
#include "import/import.h"

/* Whether the flags or a folder of runs ask for the table. Sources that turn out to be different runs do too. */
bool report_many_is_wanted(const struct invocation *invocation);
/* Returns the status to exit with. */
int report_many(const struct invocation *invocation, const char *format_name, const struct import_options *log_options);
