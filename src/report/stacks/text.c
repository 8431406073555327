#include "report/stacks/text.h"

#include "base/listing.h"
#include "base/text.h"
#include "base/units.h"
#include "report/stacks/group_words.h"

#include <string.h>

#define MOST_IDLE_LINES 8
#define MOST_FUNCTION_COLUMNS 100
/* A run of libraries' frames keeps so many at its inner and outer end. */
#define KEPT_INNER_FRAMES 3
#define KEPT_OUTER_FRAMES 2

struct page {
    struct buffer *out;
    struct buffer line;
    const struct stack_listing *listing;
    struct stacks_style style;
};

/* Every line passes here, so that no name can drive the terminal. */
static void end_line(struct page *page)
{
    char *line = buffer_take(&page->line);
    text_make_printable(line);
    buffer_printf(page->out, "%s\n", line);
    free(line);
}

static void end_paragraph(struct page *page)
{
    text_append_wrapped(page->out, "", buffer_text(&page->line));
    buffer_free(&page->line);
}

/* A path is given from the job's folder, or from the folder that Python imports it from. */
static const char *short_path(const struct page *page, const struct listed_frame *frame)
{
    const char *folder = page->listing->directory, *path = frame->file, *rest;
    if (page->style.shows_all)
        return path;
    if ((rest = strstr(path, "-packages/")) || (!frame->own && (rest = strstr(path, "/python3."))))
        return (rest = strchr(rest + 1, '/')) ? rest + 1 : path;
    if (folder && (rest = text_after_prefix(path, folder)) && *rest == '/')
        return rest + 1;
    return frame->own || frame->language == LANGUAGE_PYTHON ? path : text_basename(path);
}

static void append_frame(struct page *page, const struct listed_frame *frame)
{
    size_t size = strlen(frame->function);
    size_t shown = page->style.shows_all ? size : text_size_within_columns(frame->function, MOST_FUNCTION_COLUMNS);
    buffer_printf(&page->line, "%.*s%s", (int)shown, frame->function, shown < size ? "..." : "");
    if (frame->file && frame->line != NO_INTEGER)
        buffer_printf(&page->line, " (%s:%d)", short_path(page, frame), frame->line);
    else if (frame->file)
        buffer_printf(&page->line, " (%s)", short_path(page, frame));
    else if (frame->module && *frame->function != '[')
        buffer_printf(&page->line, " (%s)", text_basename(frame->module));
}

static bool is_same_code(const struct listed_frame *a, const struct listed_frame *b)
{
    return a->own == b->own && (a->language == LANGUAGE_PYTHON) == (b->language == LANGUAGE_PYTHON);
}

static void write_frames(struct page *page, const struct stack_group *group)
{
    const struct listed_frame *frames = group->frames.items;
    if (group->inner_frames_differ)
        buffer_add(page->out, "    (the inner frames differ)\n");
    for (size_t i = 0, start = 0, end = 0; i < group->frames.count; i++) {
        if (i == end)
            for (start = i; end < group->frames.count && is_same_code(&frames[start], &frames[end]);)
                end++;
        if (!page->style.shows_all && !frames[i].own && i == start + KEPT_INNER_FRAMES &&
            i + KEPT_OUTER_FRAMES + 1 < end) {
            buffer_printf(page->out, "    (%zu more frames)\n", end - KEPT_OUTER_FRAMES - i);
            i = end - KEPT_OUTER_FRAMES;
        }
        buffer_add(&page->line, frames[i].own ? "  > " : "    ");
        append_frame(page, &frames[i]);
        end_line(page);
    }
    if (group->outer_frames_missing)
        buffer_add(page->out, "    (the outer frames are missing)\n");
}

static void write_group(struct page *page, const struct stack_group *group)
{
    buffer_add(page->out, "\n");
    group_append_threads(&page->line, group, page->style);
    end_line(page);
    buffer_add(&page->line, "  ");
    group_append_state(&page->line, group);
    group_append_details(&page->line, group, page->listing->age_seconds);
    end_line(page);
    write_frames(page, group);
}

static void write_groups(struct page *page)
{
    const struct stack_listing *listing = page->listing;
    size_t idle_lines = 0, unlisted = 0;
    ARRAY_EACH (group, listing->groups) {
        if (page->style.shows_all || !group->idle || group->own || (listing->groups.items->idle && group->main)) {
            write_group(page, group);
        } else if (idle_lines == MOST_IDLE_LINES) {
            unlisted += group->threads.count;
        } else {
            buffer_add(page->out, idle_lines++ ? "" : "\nIdle, outside your code (--all shows their stacks):\n");
            buffer_add(&page->line, "  ");
            group_append_threads(&page->line, group, page->style);
            buffer_add(&page->line, ", ");
            group_append_state(&page->line, group);
            if (group->function)
                buffer_printf(&page->line, ", in %.*s", TEXT_AT_MOST(MOST_FUNCTION_COLUMNS, group->function));
            end_line(page);
        }
    }
    if (unlisted)
        buffer_printf(page->out, "  and %zu more thread%s\n", unlisted, PLURAL(unlisted));
}

static void write_heading(struct page *page)
{
    const struct stack_listing *listing = page->listing;
    const struct listed_thread *first = listing->groups.count ? listing->groups.items->threads.items : NULL;
    size_t threads = 0;
    bool has_frames = false, has_own = false;
    page->style.shows_ranks = listing->unsampled_ranks.count > 0;
    ARRAY_EACH (group, listing->groups) {
        threads += group->threads.count;
        has_frames |= group->frames.count > 0;
        has_own |= group->own;
        ARRAY_EACH (thread, group->threads) {
            page->style.shows_ranks |= thread->rank > 0;
            page->style.shows_hosts |= !text_equal(thread->host, first->host);
        }
    }
    if (listing->pid != NO_INTEGER)
        buffer_printf(&page->line, "Process %d%s", listing->pid, listing->name ? ", as recorded in " : "");
    if (listing->name)
        buffer_printf(&page->line, "%s/%s (%s)", listing->name, text_or(listing->id, "?"),
                      listing->state == RUN_COMPLETE ? "ended" : text_or(run_state_name(listing->state), "unknown"));
    if (listing->round > 0)
        buffer_printf(&page->line, ", round %d", listing->round);
    buffer_printf(&page->line, "%s%zu thread%s, %ssampled ", page->line.size ? ": " : "", threads, PLURAL(threads),
                  listing->state == RUN_RUNNING ? "" : "last ");
    if (listing->age_seconds < 1)
        buffer_add(&page->line, "just now");
    else
        buffer_printf(&page->line, "%s ago", format_duration(listing->age_seconds).text);
    end_line(page);
    if (has_frames)
        buffer_printf(page->out, "The innermost frame comes first%s.\n", has_own ? ", and > marks your own code" : "");
}

static void write_notes(struct page *page)
{
    const struct stack_listing *listing = page->listing;
    if (listing->ended_threads || listing->unsampled_ranks.count || listing->problems.count)
        buffer_add(page->out, "\n");
    if (listing->ended_threads)
        buffer_printf(page->out, "%d more thread%s ended earlier.\n", listing->ended_threads,
                      PLURAL(listing->ended_threads));
    if (listing->unsampled_ranks.count) {
        buffer_printf(&page->line, "There is no sample of rank%s ", PLURAL(listing->unsampled_ranks.count));
        listing_append_numbers(&page->line, &listing->unsampled_ranks, MOST_RANK_RANGES);
        buffer_add(&page->line, ".");
        end_paragraph(page);
    }
    ARRAY_EACH (problem, listing->problems) {
        buffer_printf(&page->line, "%s are %smissing: %s.", profile_layer_choices()->items[problem->layer].label,
                      problem->available ? "partly " : "", problem->reason);
        if (problem->fix)
            buffer_printf(&page->line, " Fix: %s.", problem->fix);
        end_paragraph(page);
    }
}

void stacks_append_text(struct buffer *out, const struct stack_listing *listing, bool shows_all)
{
    struct page page = {out, .listing = listing, .style.shows_all = shows_all};
    write_heading(&page);
    write_groups(&page);
    write_notes(&page);
}
