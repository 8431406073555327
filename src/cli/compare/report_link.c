#include "cli/compare/report_link.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/url.h"
#include "report/summary_file.h"
#include "store/folders.h"

/* A baseline is often a copy, and the folder that it lies in or names may hold another run by now. */
static bool holds_the_run(const char *folder, const struct summary_run *run)
{
    char *path = xformat("%s/" SUMMARY_FILE, folder);
    struct summary *saved = NULL;
    bool is_same = file_is_regular(path) && summary_file_load(&saved, path, &(struct error){0}) == SUMMARY_FILE_READ &&
                   text_equal(saved->run.id, run->id) && text_equal(saved->run.name, run->name) &&
                   text_equal(saved->run.started, run->started);
    summary_delete(saved);
    free(path);
    return is_same;
}

static char *find_report(const struct sides *sides, enum side side)
{
    const struct summary_run *run = &sides->summaries[side]->run;
    char *parent = path_parent(sides->names[side]), *found = NULL;
    const char *const folders[] = {sides->folders[side], sides->names[side], parent, run->folder};
    for (size_t i = 0; i < COUNT_OF(folders) && !found; i++) {
        char *path = folders[i] ? xformat("%s/" REPORT_FILE, folders[i]) : NULL;
        if (path && file_is_regular(path) && (i == 0 || holds_the_run(folders[i], run)))
            found = path_canonical(path);
        free(path);
    }
    free(parent);
    return found;
}

static char *place_of_page(const char *page)
{
    const char *path = !page || text_equal(page, "-") ? "/proc/self/fd/1" : page;
    bool is_stream = file_exists(path) ? !file_is_regular(path) : path != page;
    return path_canonical(is_stream ? "comparison.html" : path);
}

char *report_link(const struct sides *sides, enum side side, const char *page)
{
    char *report = find_report(sides, side), *place = report ? place_of_page(page) : NULL;
    struct buffer url = {0};
    /* A page that replaces the report would link to itself. */
    if (place && !text_equal(place, report)) {
        char *relative = path_relative(report, place);
        url_append_encoded(&url, relative, "/.-_~");
        free(relative);
    }
    free(place);
    free(report);
    return url.data;
}
