/* Lists of agents, as people type and save them. */
#pragma once

#include "base/error.h"
#include "base/lists.h"
#include "base/text_index.h"

struct host_list {
    struct name_list urls;  /* Each agent's URL stands here once, without its last "/status". */
    struct text_index seen; /* It holds the same URLs. */
    bool uses_tls;          /* It chooses the scheme for a host that names none. */
    bool has_warned_of_port_80;
};

int host_list_add_text(struct host_list *list, const char *text, struct error *err);
/* The path "-" means standard input. */
int host_list_add_file(struct host_list *list, const char *path, struct error *err);
void host_list_free(struct host_list *list);
