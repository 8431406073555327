/* Reads a worker from its agent's reply, and writes workers as `fleet` and its page give them. */
#pragma once

#include "fleet/history.h"
#include "fleet/selection.h"

#include <jansson.h>

/* Cleans `reply`, which may be NULL, and shares a part of it. With NAN for `stale_after`, the agent's limit holds. */
struct worker worker_from_reply(json_t *reply, const char *address, double stale_after);

void workers_print_json(const struct selected_workers *workers, bool on_one_line);
/* Appends the live page's document, without its age. */
void workers_append_page_json(struct buffer *out, const struct page_header *header,
                              const struct selected_workers *workers, const struct fleet_history *history);
