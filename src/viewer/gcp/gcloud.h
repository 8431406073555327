/* Calls the user's gcloud, and turns its messages into errors that say what to do. */
#pragma once

#include "base/program.h"
#include "viewer/viewer.h"

#include <errno.h>

/* Its errors have these codes. */
#define GCLOUD_IS_MISSING ENOPKG
#define GCLOUD_IS_NOT_SET_UP ENOKEY
#define GCLOUD_FOUND_NOTHING ENOENT
#define GCLOUD_WAS_DENIED EACCES

/* Returns whether the flag chooses an account or a project. */
bool gcloud_flag_is_for_every_call(const char *flag);
/* Returns "gcloud", then `command` (which ends with NULL), then the user's flags that are for every call. */
struct name_list gcloud_words(const struct viewer_options *options, const char *const *command);
/* Returns the words of "gcloud compute instances VERB" for one VM, with the flags that are for every call. */
struct name_list gcloud_vm_words(const struct viewer_options *options, const char *verb, const struct viewer *viewer);
/* Adds the user's other flags, which belong only to the call that does what the user asked for. */
void gcloud_add_own_flags(struct name_list *words, const struct viewer_options *options);
/* Frees `words`. `action` completes "cannot ...". `out` may be NULL. */
int gcloud_run(const struct viewer_options *options, struct name_list *words, const char *action, struct buffer *out,
               struct error *err);
/* Does as gcloud_run, but on a terminal gcloud may ask questions. */
int gcloud_run_asking(const struct viewer_options *options, struct name_list *words, const char *action,
                      struct error *err);
