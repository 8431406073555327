/* A detached process that outlives jobmeter, and a JSON record by which it is known again. A pid alone would not do:
 * after a crash or a reboot it belongs to someone else. */
#pragma once

#include "base/file.h"

#include <jansson.h>

/* Adds the process to `record`, which is saved at `record_path` before the program starts, so that none is ever lost.
 * `words` starts with an absolute path. */
int server_start(struct name_list *words, const char *log_file, json_t *record, const char *record_path,
                 struct error *err);
bool server_is_alive(const json_t *record);
/* Ends it, with all that it started. */
int server_stop(const json_t *record, struct error *err);
