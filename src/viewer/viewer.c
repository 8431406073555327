#include "viewer/viewer.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/text.h"

#include <string.h>
#include <sys/random.h>

#define FIELDS "viewer/viewer.def"
#include "model/describe.h"

char *viewer_name_or_new(const char *name)
{
    if (name)
        return xstrdup(name);
    unsigned char bytes[16] = {0};
    if (getrandom(bytes, sizeof(bytes), 0) < 0)
        memcpy(bytes, (const double[]){clock_unix(), clock_monotonic()}, sizeof(bytes));
    /* These bits mark the version and variant of a random UUID. */
    bytes[6] = (bytes[6] & 0x0F) | 0x40;
    bytes[8] = (bytes[8] & 0x3F) | 0x80;
    struct buffer text = {0};
    buffer_add(&text, "xprofiler");
    for (size_t i = 0; i < sizeof(bytes); i++)
        buffer_printf(&text, "%s%02x", i == 0 || i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "", bytes[i]);
    return buffer_take(&text);
}

bool viewers_take(struct viewers *viewers, const char *log_path, struct viewer *viewer)
{
    struct viewer *best = NULL;
    ARRAY_EACH (other, *viewers)
        if (text_equal(other->log_path, log_path) && (!best || best->state == VIEWER_STOPPED))
            best = other;
    if (!best)
        return false;
    *viewer = *best;
    *best = viewers->items[--viewers->count];
    return true;
}

void viewer_set_url(struct viewer *viewer, char *url)
{
    free(viewer->url);
    viewer->url = url;
}

struct viewer_listing viewer_listing_of(const struct viewer *viewer)
{
    return (struct viewer_listing){viewer->log_path, viewer->name, viewer->zone,
                                   (char *)viewer_state_name(viewer->state), viewer->url};
}

void viewer_free(struct viewer *viewer)
{
    free(viewer->log_path);
    free(viewer->name);
    free(viewer->zone);
    free(viewer->url);
    server_record_free(&viewer->server);
    free(viewer->vm.id);
    free(viewer->vm.proxy_backend);
    *viewer = (struct viewer){0};
}

void viewers_free(struct viewers *viewers)
{
    ARRAY_EACH (viewer, *viewers)
        viewer_free(viewer);
    free(viewers->items);
    *viewers = (struct viewers){0};
}
