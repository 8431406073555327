/* A worker of a fleet: its status, and the row that sums it up. */
#pragma once

#include "fleet/status.h"

/* The search for NVLink pools takes time with the square of this. */
#define WORKER_MAX_GPUS 256

struct worker {
    struct worker_row row;
    struct machine_status status; /* It is empty unless the worker has readings. */
    /* Only fleet/worker_json.c looks at this. It passes an agent's gpus[] on, with the fields of later versions. */
    struct json_t *sent_gpus;
};

struct workers {
    struct worker *items;
    size_t count, capacity;
};

/* Takes over `status`. One that has no sample, or is older than `stale_after`, gives a stale worker without readings.
 */
struct worker worker_of(struct machine_status *status, const char *address, bool has_sample, double stale_after);
/* `host` and `reason` may be NULL. */
struct worker worker_without_status(const char *host, const char *address, enum worker_state state, const char *reason);
/* These two give the workers whose answers cannot be used. */
struct worker worker_that_is_no_agent(const char *host, const char *address);
struct worker worker_with_too_many_gpus(const char *host, const char *address);
void worker_free(struct worker *worker);
bool worker_has_readings(const struct worker *worker);
/* Orders by host and then address, with node2 before node10. */
int worker_compare_names(const char *host, const char *address, const char *other_host, const char *other_address);

/* Gives the workers that have gone silent the names that they had among the `earlier` ones. */
void workers_keep_names(struct workers *workers, const struct workers *earlier);
void workers_free(struct workers *workers);

/* Returns for each GPU the place of the first card that NVLink joins it to, or else its own. The caller frees it. */
size_t *status_nvlink_pools(const struct machine_status *status);
