/* What a report says about the machine and the scheduler. The environment as a whole is never recorded. */
#pragma once

#include <jansson.h>

struct host_name {
    char text[256];
};

struct host_name metadata_host_name(void);
json_t *record_of_host(const char *procfs);
/* Its name and job id, or null outside a scheduler's job. */
json_t *metadata_scheduler(void);
