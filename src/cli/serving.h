/* What the commands that serve HTTP share. */
#pragma once

#include "command/command.h"
#include "fleet/options.h"

// clang-format off
#define SERVING_FLAGS(default_listen, token_help) \
    {"listen", 0, "ADDR:PORT", "where to listen; port 0 is any free one (default: " default_listen ")"}, \
    {"token-file", 0, "FILE", token_help}, \
    {"no-auth", 0, NULL, "answer anyone, on an address that other machines can reach"}, \
    {"cert", 0, "FILE", "serve TLS with this certificate chain (PEM)"}, \
    {"key", 0, "FILE", "and this private key (PEM)"}
// clang-format on

#define SERVING_FIX \
    "Install libmicrohttpd-dev (Debian, Ubuntu) or libmicrohttpd-devel (Fedora, RHEL), and build jobmeter again."

/* Fills `options` with texts that it only borrows. `token_file` may be NULL. Returns false after printing an error of
 * usage. */
bool serving_options_read(struct server_options *options, const struct invocation *invocation,
                          const char *default_listen, const char *token_file);
