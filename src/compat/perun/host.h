/* What perun says about a host, and the Python that runs its scripts. */
#pragma once

#include "base/json.h"
#include "base/settings.h"

json_t *perun_host_metadata(const struct settings *settings);
/* The interpreter for scripts, unless the user names one. The caller frees it. */
char *perun_default_python(void);
