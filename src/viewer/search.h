/* Finds viewers, at whichever providers could have them. */
#pragma once

#include "viewer/viewer.h"

struct viewer_search {
    const struct provider *provider; /* NULL leaves it to the paths and zones. */
    struct name_list zones, filters;
    /* A viewer with any of these will do, or if there are none, any viewer. The paths are normalized. */
    struct name_list log_paths, names;
};

/* After a failure, `found` holds what the other provider had. */
int viewers_search(const struct viewer_options *options, const struct viewer_search *search, struct viewers *found,
                   struct error *err);
void viewer_search_free(struct viewer_search *search);
