/* A viewer is a TensorBoard on one log path. A provider is a place where viewers run. */
#pragma once

#include "base/file.h"
#include "base/memory.h"
#include "model/records.h"

#define FIELDS "viewer/viewer.def"
#include "model/declare.h"

#define LOCAL_ZONE "local"
/* These releases are installed, here and on a VM, because the tests run them. */
#define TENSORBOARD_REQUIREMENT "tensorboard==2.22.*"
#define XPROF_REQUIREMENT "xprof==2.24.*"
/* XProf needs much memory for a large profile, and E2 machines are widely available. */
#define DEFAULT_MACHINE_TYPE "e2-highmem-4"

struct vm_facts {
    char *id;
    char *proxy_backend; /* Google's proxy knows a VM of xprofiler's by this name. */
    double created_unix; /* It is 0 unless jobmeter made the VM. */
};

struct viewer {
    const struct provider *provider;
    char *log_path, *name, *zone;
    enum viewer_state state;
    char *url;                   /* It is NULL while the viewer cannot be reached. */
    struct server_record server; /* Only a local viewer has one. */
    struct vm_facts vm;          /* Only a viewer on a VM has them. */
};

struct viewers {
    struct viewer *items;
    size_t count, capacity;
};

struct viewer_options {
    bool is_verbose;
    struct name_list gcloud_flags;
};

struct viewer_plan {
    const char *log_path;
    const char *name, *zone, *machine_type; /* NULL chooses the default. */
    double lifetime_seconds;                /* INFINITY sets no limit. */
    double timeout_seconds;
    bool waits, installs, keeps_on_failure;
};

struct viewer_route {
    int port; /* 0 chooses any port. */
    int host_port;
    bool uses_proxy, closes;
};

struct provider {
    const char *name;
    /* Adds the viewers in `zones`, or with none all. `expression` is a filter of gcloud's, or NULL. */
    int (*list)(const struct viewer_options *options, const struct name_list *zones, const char *expression,
                struct viewers *found, struct error *err);
    /* Gives the path's viewer if it has one. Free `viewer` after a failure too. */
    int (*create)(const struct viewer_options *options, const struct viewer_plan *plan, struct viewer *viewer,
                  struct error *err);
    /* Sets the viewer's URL. */
    int (*connect)(const struct viewer_options *options, const struct viewer_route *route, struct viewer *viewer,
                   struct error *err);
    int (*remove)(const struct viewer_options *options, const struct viewer *viewer, struct error *err);
};

extern const struct provider local_provider, gcp_provider;

/* Returns `name`, or without one "xprofiler-" and a UUID. The caller frees it. */
char *viewer_name_or_new(const char *name);
/* Moves a viewer of a log path out of the list, if possible one that has not stopped. */
bool viewers_take(struct viewers *viewers, const char *log_path, struct viewer *viewer);
/* Takes over `url`, which may be NULL. */
void viewer_set_url(struct viewer *viewer, char *url);
/* The listing borrows the viewer's texts, and is not freed. */
struct viewer_listing viewer_listing_of(const struct viewer *viewer);
void viewer_free(struct viewer *viewer);
void viewers_free(struct viewers *viewers);
