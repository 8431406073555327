#include "analysis/gate/keys.h"

#include "base/listing.h"
#include "base/text.h"

#include <string.h>

#define MOST_NAMES_LISTED 20
#define OF_REGION(member) NULL, PLACE_REGION, offsetof(struct summary_region, member)
#define OF_COUNT(member) NULL, PLACE_COUNT, offsetof(struct summary_count, member)

/* A check can also name these figures of a region. Its "joules" are the job's share, as those of a run are. */
static const struct compared_figure other_region_figures[] = {
    {"joules", OF_REGION(job_joules), .energy = SUM_OF_JOB_ENERGY, .contention = CONTENTION_MAY_PROLONG},
    {"metered_joules", OF_REGION(joules), .energy = SUM_OF_METERED_ENERGY, .contention = CONTENTION_MAY_PROLONG},
    {"cpu_seconds", OF_REGION(cpu_seconds), .contention = CONTENTION_ADDS_SPINNING},
    {"peak_memory_bytes", OF_REGION(peak_memory_bytes)},
    {"calls", OF_REGION(calls)},
    {NULL},
};

static const struct compared_figure other_count_figures[] = {{"total", OF_COUNT(total)}, {NULL}};
static const struct compared_figure no_figures[] = {{NULL}};

const struct mark_kind mark_kinds[] = {
    {"region", PLACE_REGION, compared_region_figures, other_region_figures},
    {"count", PLACE_COUNT, compared_count_figures, other_count_figures},
    {"result", PLACE_RESULT, compared_result_figures, no_figures},
    {NULL},
};

static const struct compared_figure *find_in(const struct compared_figure *figure, const char *key)
{
    while (figure->key && !text_equal(figure->key, key))
        figure++;
    return figure->key ? figure : NULL;
}

static void append_keys(struct buffer *out, const struct compared_figure *figures, bool is_first)
{
    for (const struct compared_figure *figure = figures; figure->key; figure++)
        buffer_printf(out, "%s%s", is_first && figure == figures ? "" : ", ", figure->key);
}

void key_append_figures(struct buffer *out, const struct mark_kind *kind)
{
    append_keys(out, kind->shown, true);
    append_keys(out, kind->others, false);
}

/* A name may hold colons, so only a known figure after the last one is not a part of it. */
static const struct compared_figure *find_of_mark(const struct mark_kind *kind, const char *rest, char **mark)
{
    char *colon = strrchr(*mark = xstrdup(rest), ':');
    const struct compared_figure *figure = colon ? find_in(kind->shown, colon + 1) : NULL;
    if (colon && !figure)
        figure = find_in(kind->others, colon + 1);
    if (figure)
        *colon = '\0';
    return figure ? figure : kind->shown;
}

const struct compared_figure *key_find(const char *key, char **mark, struct error *err)
{
    *mark = NULL;
    for (const struct mark_kind *kind = mark_kinds; kind->word; kind++) {
        const char *rest = text_after_prefix(key, kind->word);
        if (rest && *rest == ':')
            return find_of_mark(kind, rest + 1, mark);
    }
    const struct compared_figure *figure = compared_figure_find(key);
    if (figure)
        return figure;
    struct buffer keys = {0};
    append_keys(&keys, compared_figures, true);
    for (const struct mark_kind *kind = mark_kinds; kind->word; kind++)
        buffer_printf(&keys, ", %s:NAME", kind->word);
    error_set(err, "unknown figure '%s'; the figures are %s", key, buffer_text(&keys));
    buffer_free(&keys);
    return NULL;
}

char *key_missing_mark(const struct compared_figure *figure, const char *mark, const struct summary *run,
                       enum side side)
{
    if (!mark || compared_mark_find(figure->place, run, NULL, mark))
        return NULL;
    const struct mark_kind *kind = mark_kinds;
    while (kind->place != figure->place)
        kind++;
    struct buffer text = {0};
    struct name_list names = {0};
    const char *misspelt_figure = NULL;
    for (const char *name; (name = compared_mark_name(figure->place, run, names.count));) {
        const char *rest = text_after_prefix(mark, name);
        misspelt_figure = rest && *rest == ':' ? rest + 1 : misspelt_figure;
        *ARRAY_PUSH(names) = xformat("'%s'", name);
    }
    buffer_printf(&text, "%c has no %s '%s'%s", side_letter(side), kind->word, mark,
                  names.count ? ", only " : ", nor any other");
    if (names.count)
        listing_append_names(&text, &names, MOST_NAMES_LISTED);
    if (misspelt_figure) {
        buffer_printf(&text, "; '%s' is none of a %s's figures, which are ", misspelt_figure, kind->word);
        key_append_figures(&text, kind);
    }
    name_list_free(&names);
    return buffer_take(&text);
}
