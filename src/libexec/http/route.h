/* A path that the server answers, and its reply. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

struct reply {
    unsigned status;    /* It is 200 unless it is changed. */
    const char *type;   /* It is plain text unless it is changed. */
    const char *policy; /* This is the Content-Security-Policy. Unless it is changed, a page may load nothing. */
    struct buffer body;
};

struct route {
    const char *path;
    /* Runs on the server's one thread, so it must not wait. */
    void (*answer)(void *context, struct reply *reply);
    bool is_public; /* It needs no token. */
};
