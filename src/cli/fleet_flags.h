/* The flags that name the workers for `fleet` and `fit`. */
#pragma once

#include "command/command.h"
#include "fleet/selection.h"
#include "fleet/source.h"

// clang-format off
#define FLEET_FLAGS \
    {"hosts", 0, "A:PORT,B,...", "ask these agents; node[01-20] is a range"}, \
    {"hosts-file", 0, "FILE", "ask the agents in this list or table"}, \
    {"prometheus", 0, "URL", "ask this Prometheus instead"}, \
    {"selector", 0, "MATCHERS", "only its targets with these labels, as in job=\"farm\""}, \
    {"tls", 0, NULL, "use https for hosts that name no scheme"}, \
    {"ca-file", 0, "FILE", "trust the certificates in this file (PEM); implies --tls"}, \
    {"timeout", 0, "SECONDS", "how long to wait (default: 2, or 10 for Prometheus)"}, \
    {"stale-after", 0, "SECONDS", "the age at which readings are stale (default: the agent's own)"}, \
    {"filter", 0, "TEST", "only workers that pass, as 'gpu<10' or 'host=render*'; may be repeated"}
// clang-format on

struct fleet_query {
    struct fleet_source source;
    struct name_list filter_texts;
    struct selection selection;
};

/* Fills a zeroed query, and also reads --token-file. Returns 0, or the status to exit with after printing an error.
 * Free the query either way. */
int fleet_query_read(struct fleet_query *query, const struct invocation *invocation);
void fleet_query_free(struct fleet_query *query);
/* Leaves `seconds` alone if the flag is not given. Returns false after printing an error. */
bool fleet_duration_flag(const struct invocation *invocation, const char *name, double *seconds);
