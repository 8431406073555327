/* A detached process that outlives jobmeter, and a JSON record by which it is known again. A pid alone would not do:
 * after a crash or a reboot it belongs to someone else. */
#pragma once

#include "base/file.h"
#include "viewer/proxy.h"

#include <jansson.h>

struct server {
    struct proxy proxy;
    /* This is the program behind the proxy, which starts with an absolute path. It is NULL if the proxy runs alone. */
    struct name_list *words;
    const char *log_file, *temporary_folder;
};

/* Adds the process to `record`, which is saved at `record_path` before anything runs, so that none is ever lost. */
int server_start(const struct server *server, json_t *record, const char *record_path, struct error *err);
bool server_is_alive(const json_t *record);
/* Ends the process, with all that it started. */
int server_stop(const json_t *record, struct error *err);
