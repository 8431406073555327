/* A detached process that outlives jobmeter, and a saved record by which it is known again. A pid alone would not do:
 * after a crash or a reboot it belongs to someone else. */
#pragma once

#include "base/file.h"
#include "viewer/proxy.h"
#include "viewer/viewer.h"

struct server {
    struct proxy proxy;
    /* This is the program behind the proxy, which starts with an absolute path. It is NULL if the proxy runs alone. */
    struct name_list *words;
    const char *log_file, *temporary_folder;
};

/* Adds the process to `record`, which is saved at `record_path` before anything runs, so that none is ever lost. */
int server_start(const struct server *server, struct server_record *record, const char *record_path, struct error *err);
/* A file that is missing or damaged gives a record with nothing in it. Free it with server_record_free. */
struct server_record server_record_load(const char *path);
bool server_is_alive(const struct server_record *record);
/* Ends the process, with all that it started. */
int server_stop(const struct server_record *record, struct error *err);
