/* What top shows: this machine, or a run. */
#pragma once

#include "base/settings.h"
#include "tui/screen.h"

#include <poll.h>

struct view {
    /* Returns true when it has new readings, and false once one of the `extras` is ready. */
    bool (*wait)(struct view *view, struct pollfd *extras, size_t count);
    void (*fill)(struct view *view, struct top_screen *screen);
    void (*close)(struct view *view);
};

struct view *machine_view_open(const struct settings *settings, double interval);
/* `path` is a run's folder or one recording. */
struct view *run_view_open(const char *path, double interval, struct error *err);
