/* Puts the series that Prometheus has scraped from agents back together into their statuses. */
#pragma once

#include "base/text_index.h"
#include "fleet/worker.h"

/* A series has its labels here. The texts are borrowed, and only name, instance, job, uuid and slice are never NULL. */
struct scraped_series {
    const char *name;
    double value;
    const char *instance, *job;
    const char *host;     /* The scrape configuration may have set it. */
    const char *own_host; /* The agent has set it. */
    double gpu;
    const char *uuid, *slice, *state, *gpu_name, *vendor, *pci_bus_id;
    bool shares_system_memory;
    const char *peer_kind, *peer_pci_bus_id, *peer_uuid;
};

/* It is empty when zeroed. */
struct scrapes {
    ARRAY(struct target) targets;
    struct text_index places;
};

void scrapes_add(struct scrapes *scrapes, const struct scraped_series *series);
/* Adds a worker for each address, and frees `scrapes`. With NAN for `stale_after`, the agents' own limits hold. */
void scrapes_finish(struct scrapes *scrapes, double stale_after, struct workers *workers);
