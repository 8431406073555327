/* What perun says about a host, and the Python that runs its scripts. */
#pragma once

#include "base/lists.h"
#include "base/settings.h"

#include <jansson.h>

/* Returns the object that `perun metadata` prints for this host. What only Python knows is null. */
json_t *perun_host_metadata(const struct settings *settings);
/* Returns the same as the texts that a round stores, without the unknown ones. Python's versions are added from both
 * lists, of which the second counts. The caller frees the result. */
struct tags perun_host_texts(const struct settings *settings, const struct tags *versions,
                             const struct tags *later_versions);
/* Returns the interpreter for scripts, unless the user names one. The caller frees it. */
char *perun_default_python(void);
