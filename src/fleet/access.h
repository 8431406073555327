/* Where a server listens, and who may ask it. The agent and the fleet's page share these rules. */
#pragma once

#include "fleet/options.h"

#include <sys/socket.h>

struct access {
    struct sockaddr_storage address;
    socklen_t address_size;
    bool is_loopback;
};

/* Finds the address, and checks that the options agree. An error is one of usage, since no file is read. */
int access_plan(struct access *access, const struct server_options *options, struct error *err);

/* Returns the file's one word. The caller frees it. */
char *access_read_token(const char *path, struct error *err);
/* The time that this takes does not depend on where the two differ. */
bool access_token_matches(const char *token, const char *given);
/* Says whether a Host header can only mean this machine. A web page can make its own name lead to 127.0.0.1. */
bool access_host_is_local(const char *header);
