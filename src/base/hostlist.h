/* Slurm's compressed lists of hosts, such as "gpu[01-03,7],login" and "rack[1-2]n[1-4]". */
#pragma once

#include "base/error.h"
#include "base/file.h"

#define MAX_HOSTS 131072

/* Appends the names in the list's order. A malformed list, or one of over MAX_HOSTS, is an error and adds nothing. */
int hostlist_expand(const char *list, struct name_list *hosts, struct error *err);
