/* A thread of the recorder that copies a spooled recording to its folder, and keeps watch over that. It alone waits for
 * the file server, so sampling goes on through an outage, and the recording is whole afterwards. */
#pragma once

#include "capture/folder_watch.h"
#include "capture/plan.h"

struct spool_copier;

/* Returns NULL if no thread can be started. */
struct spool_copier *spool_copier_start(const struct plan *plan, const struct job *job);
/* Tells the thread that the spool has grown. Unless that is urgent, the thread may wait a moment for more. */
void spool_copier_request(struct spool_copier *copier, const struct job *job, bool is_urgent);
/* Waits briefly until all that was requested is in the folder. */
void spool_copier_await(struct spool_copier *copier);
/*
 * Makes the thread settle the folder, as folder_watch_finish does, and end. Returns false if the server is silent, or
 * if the job's exit cannot wait any longer. Either way the plan's folder is brought up to date.
 */
bool spool_copier_finish(struct spool_copier *copier, const struct job *job, bool is_last_round);
/* After spool_copier_finish, this waits however long it takes. The plan's folder and `watch` then go on where the
 * thread's left off. */
void spool_copier_join(struct spool_copier *copier, struct folder_watch *watch);
