/* The messages that carry a recording's descriptor. A supervisor must not ask the file server where a spooled run is,
 * so RECORDER_SPOOLED tells it. */
#pragma once

#include "capture/plan.h"

#include <sys/types.h>

/* It carries the spool too, since any rank of the node may start the next round's recorder. */
void spool_message_send(int socket, const struct run_folder *folder, bool is_silent);
/* Hands over the finished recording of a run that has no spool. */
void spool_message_send_file(int socket, const struct run_folder *folder);
/* Notes what the message says in the folder, and whether the server is silent. It uses no heap. */
void spool_message_take(const char *message, size_t size, struct run_folder *folder);
