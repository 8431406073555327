/* The labels and metadata that mark a VM as the viewer of a log path. Every version of xprofiler has its own way. */
#pragma once

#include "viewer/viewer.h"

#define LOG_PATH_KEY "xprofiler_log_directory"
/* Only jobmeter's VMs have this label. Its value is in Unix seconds. */
#define CREATED_LABEL "jobmeter_created"

/* Adds the viewers among the VMs that gcloud has listed as JSON. Returns false if `text` is no list. */
bool instances_read_viewers(const char *text, struct viewers *found);
/* Appends the labels by which xprofiler finds a VM, as gcloud's --labels takes them. */
void instance_append_labels(struct buffer *out, const char *log_path);
/* Returns the address that Google's proxy gave a VM of xprofiler's, or NULL. The caller frees it. */
char *instance_proxy_url(const struct viewer *viewer);
