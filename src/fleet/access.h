/* Where a server listens, and who may ask it. The agent and the fleet's page share these rules. */
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <stdbool.h>
#include <sys/socket.h>

struct access {
    struct sockaddr_storage address;
    socklen_t address_size;
    bool is_loopback;
    bool is_open_to_all;
    bool is_for_its_owner_only;
    const char *token_file, *cert_file, *key_file; /* Or NULL. */
};

/* `options` has the flags by their names: listen, token-file, no-auth, cert, key; and owner-only. It must outlive
 * `access`. An error is one of usage, since no file is read. */
int access_plan(struct access *access, const json_t *options, struct error *err);

/* The file's one word. The caller frees it. */
char *access_read_token(const char *path, struct error *err);
/* Its time does not depend on where they differ. */
bool access_token_matches(const char *token, const char *given);
/* Whether a Host header can only mean this machine. A web page can make its own name lead to 127.0.0.1. */
bool access_host_is_local(const char *header);
