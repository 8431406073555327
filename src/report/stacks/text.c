#include "report/stacks/text.h"

#include "base/listing.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>
#include <string.h>

#define MOST_NAMED 3
#define MOST_RANGES 8
#define MOST_IDLE_LINES 8
#define MOST_FUNCTION_COLUMNS 100
#define NOTABLE_STILL_SECONDS 1.0
/* The nodes write their samples a few seconds apart. */
#define NOTABLE_LAG_SECONDS 15.0
/* A run of libraries' frames keeps so many at its inner and outer end. */
#define KEPT_INNER_FRAMES 3
#define KEPT_OUTER_FRAMES 2

struct page {
    struct buffer *out;
    struct buffer line;
    const struct stack_listing *listing;
    bool shows_all, shows_ranks, shows_hosts;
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

/* Lists the distinct texts that the threads have at this offset. */
static void append_distinct(struct buffer *line, const char *start, const struct stack_group *group, size_t offset)
{
    struct item_set known = {0};
    struct name_list names = {0};
    uint32_t unused;
    ARRAY_EACH (thread, group->threads) {
        const char *name = *(char *const *)((const char *)thread + offset);
        if (name && *name && item_set_add_new(&known, name, strlen(name), &unused))
            name_list_add(&names, name);
    }
    buffer_add(line, names.count ? start : "");
    listing_append_names(line, &names, MOST_NAMED);
    name_list_free(&names);
    item_set_free(&known);
}

static void append_threads(struct page *page, const struct stack_group *group)
{
    struct buffer *line = &page->line;
    const struct listed_thread *first = group->threads.items;
    size_t count = group->threads.count;
    bool has_one_pid = true, has_names = false;
    ARRAY_EACH (thread, group->threads) {
        has_one_pid &= thread->pid == first->pid && text_equal(thread->host, first->host);
        has_names |= !text_equal(thread->name, thread->program);
    }
    buffer_printf(line, "%zu %sthread%s of %s", count, group->main ? "main " : "", PLURAL(count), first->program);
    if (has_one_pid && count == 1 && !group->main)
        buffer_printf(line, " (pid %d, tid %d)", first->pid, first->tid);
    else if (has_one_pid)
        buffer_printf(line, " (pid %d)", first->pid);
    if (has_names)
        append_distinct(line, ", named ", group, offsetof(struct listed_thread, name));
    if (page->shows_ranks && group->ranks.count) {
        buffer_printf(line, ", rank%s ", PLURAL(group->ranks.count));
        listing_append_numbers(line, &group->ranks, page->shows_all ? SIZE_MAX : MOST_RANGES);
    }
    if (page->shows_hosts)
        append_distinct(line, " on ", group, offsetof(struct listed_thread, host));
}

static void append_state(struct page *page, const struct stack_group *group)
{
    struct buffer *line = &page->line;
    if (group->wait == WAIT_NONE)
        buffer_add(line, group->in_kernel ? "running in the kernel" : "running");
    else if (group->wait == WAIT_SPIN || group->wait == WAIT_OTHER)
        buffer_add(line, group->on_cpu ? "spinning" : "waiting");
    else
        buffer_printf(line, "%s for %s", group->on_cpu ? "spinning" : "waiting",
                      wait_kind_choices()->items[group->wait].label);
    append_distinct(line, ": ", group, offsetof(struct listed_thread, target));
}

static void append_details(struct page *page, const struct stack_group *group)
{
    double still = INFINITY, age = NAN;
    size_t earlier = 0;
    ARRAY_EACH (thread, group->threads) {
        earlier += thread->from_earlier_sample;
        still = fmin(still, thread->not_run_seconds);
        age = fmax(age, thread->age_seconds);
    }
    bool is_one = group->threads.count == 1;
    if (group->holds_gil)
        buffer_add(&page->line, "; holding the GIL");
    if (still >= NOTABLE_STILL_SECONDS)
        buffer_printf(&page->line, "; %s run for %s", is_one ? "has not" : "none has", format_duration(still).text);
    if (earlier == group->threads.count)
        buffer_add(&page->line, "; seen shortly before the last sample, which had no stack");
    else if (earlier)
        buffer_printf(&page->line, "; %zu seen shortly before the last sample, which had no stack", earlier);
    if (group->ended)
        buffer_add(&page->line, "; ended since");
    if (age - page->listing->age_seconds > NOTABLE_LAG_SECONDS)
        buffer_printf(&page->line, "; sampled %s%s before the latest", is_one ? "" : "up to ",
                      format_duration(age - page->listing->age_seconds).text);
}

/* A path is given from the job's folder, or from the folder that Python imports it from. */
static const char *short_path(const struct page *page, const struct listed_frame *frame)
{
    const char *folder = page->listing->directory, *path = frame->file, *rest;
    if (page->shows_all)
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
    size_t shown = page->shows_all ? size : text_size_within_columns(frame->function, MOST_FUNCTION_COLUMNS);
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
        if (!page->shows_all && !frames[i].own && i == start + KEPT_INNER_FRAMES && i + KEPT_OUTER_FRAMES + 1 < end) {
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
    append_threads(page, group);
    end_line(page);
    buffer_add(&page->line, "  ");
    append_state(page, group);
    append_details(page, group);
    end_line(page);
    write_frames(page, group);
}

static void write_groups(struct page *page)
{
    const struct stack_listing *listing = page->listing;
    size_t idle_lines = 0, unlisted = 0;
    ARRAY_EACH (group, listing->groups) {
        if (page->shows_all || !group->idle || group->own || (listing->groups.items->idle && group->main)) {
            write_group(page, group);
        } else if (idle_lines == MOST_IDLE_LINES) {
            unlisted += group->threads.count;
        } else {
            buffer_add(page->out, idle_lines++ ? "" : "\nIdle, outside your code (--all shows their stacks):\n");
            buffer_add(&page->line, "  ");
            append_threads(page, group);
            buffer_add(&page->line, ", ");
            append_state(page, group);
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
    page->shows_ranks = listing->unsampled_ranks.count > 0;
    ARRAY_EACH (group, listing->groups) {
        threads += group->threads.count;
        has_frames |= group->frames.count > 0;
        has_own |= group->own;
        ARRAY_EACH (thread, group->threads) {
            page->shows_ranks |= thread->rank > 0;
            page->shows_hosts |= !text_equal(thread->host, first->host);
        }
    }
    if (listing->pid != NO_INTEGER)
        buffer_printf(&page->line, "Process %d%s", listing->pid, listing->name ? ", as recorded in " : "");
    if (listing->name)
        buffer_printf(&page->line, "%s/%s (%s)", listing->name, text_or(listing->id, "?"),
                      text_or(run_state_name(listing->state), "unknown"));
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
        listing_append_numbers(&page->line, &listing->unsampled_ranks, MOST_RANGES);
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
    struct page page = {out, .listing = listing, .shows_all = shows_all};
    write_heading(&page);
    write_groups(&page);
    write_notes(&page);
}
