/* Lists of agents, as people type and save them. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <jansson.h>
#include <stdbool.h>

struct host_list {
    json_t *urls;  /* An object, so without repeats: each agent's URL, less its last "/status", with its address. */
    bool uses_tls; /* Where a host has no scheme. */
    bool has_named_ambiguity;
};

int host_list_add_text(struct host_list *list, const char *text, struct error *err);
/* "-" is standard input. */
int host_list_add_file(struct host_list *list, const char *path, struct error *err);
