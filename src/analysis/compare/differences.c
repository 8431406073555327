#include "analysis/compare/differences.h"

#include "analysis/compare/changed_words.h"
#include "analysis/compare/hardware.h"
#include "base/tags.h"
#include "base/text.h"

#include <string.h>

#define SHORT_COMMIT_DIGITS 10

/* Takes over both sides. */
static void add(struct comparison *comparison, enum difference_kind kind, const char *name, char *a, char *b)
{
    *ARRAY_PUSH(comparison->differences) = (struct compared_difference){kind, text_duplicate(name), a, b};
}

static bool has_command(const struct summary *summary)
{
    return summary->run.command.count;
}

static void compare_commands(struct comparison *comparison, const struct summary *const runs[2])
{
    struct word_changes changes = changed_words(&runs[0]->run.command, &runs[1]->run.command);
    ARRAY_EACH (change, changes)
        add(comparison, DIFFERENCE_COMMAND, NULL, change->sides[0], change->sides[1]);
    free(changes.items);
    const char *a = runs[0]->run.directory, *b = runs[1]->run.directory;
    if (a && b && !text_equal(a, b))
        add(comparison, DIFFERENCE_DIRECTORY, NULL, xstrdup(a), xstrdup(b));
}

static void compare_pairs(struct comparison *comparison, enum difference_kind kind, const struct tags *a,
                          const struct tags *b, bool (*are_equal)(const char *, const char *))
{
    ARRAY_EACH (pair, *a) {
        const char *other = tags_get(b, pair->key);
        if (!are_equal(pair->value, other))
            add(comparison, kind, pair->key, text_duplicate(pair->value), text_duplicate(other));
    }
    ARRAY_EACH (pair, *b)
        if (!tags_get(a, pair->key))
            add(comparison, kind, pair->key, NULL, text_duplicate(pair->value));
}

/* Another program's file has no tags unless it says so. */
static bool has_tags(const struct summary *summary)
{
    return !summary->run.source || summary->run.tags.count;
}

static void compare_tags(struct comparison *comparison, const struct summary *const runs[2])
{
    compare_pairs(comparison, DIFFERENCE_TAG, &runs[0]->run.tags, &runs[1]->run.tags, tag_values_equal);
}

static bool has_commit(const struct summary *summary)
{
    return summary->run.git.commit;
}

static char *commit_words(const struct summary_git *git, bool is_short)
{
    static const char *const states[] = {
        [ANSWER_NO] = "", [ANSWER_YES] = " (dirty)", [ANSWER_UNKNOWN] = " (perhaps dirty)"};
    return xformat("%.*s%s", TEXT_AT_MOST(is_short ? SHORT_COMMIT_DIGITS : strlen(git->commit), git->commit),
                   states[git->dirty]);
}

static void compare_commits(struct comparison *comparison, const struct summary *const runs[2])
{
    const struct summary_git *a = &runs[0]->run.git, *b = &runs[1]->run.git;
    bool is_same = text_equal(a->commit, b->commit);
    bool is_short = is_same || strncmp(a->commit, b->commit, SHORT_COMMIT_DIGITS) != 0;
    if (!is_same || a->dirty != ANSWER_NO || b->dirty != ANSWER_NO)
        add(comparison, DIFFERENCE_COMMIT, NULL, commit_words(a, is_short), commit_words(b, is_short));
}

static bool has_variables(const struct summary *summary)
{
    return value_is_known(VALUE_OF(summary, summary, run.variables));
}

/* A library reads a variable's text in its own way, so 01 need not be 1. */
static void compare_variables(struct comparison *comparison, const struct summary *const runs[2])
{
    compare_pairs(comparison, DIFFERENCE_VARIABLE, &runs[0]->run.variables, &runs[1]->run.variables, text_equal);
}

static void compare_hardware(struct comparison *comparison, const struct summary *const runs[2])
{
    for (const struct hardware_fact *fact = hardware_facts; fact->differs; fact++) {
        char *sides[2];
        if (fact->differs(runs, sides))
            add(comparison, fact->kind, NULL, sides[0], sides[1]);
    }
}

void differences_fill(struct comparison *comparison, const struct summary *const runs[2])
{
    static const struct {
        const char *name;
        bool (*is_recorded)(const struct summary *summary);
        void (*compare)(struct comparison *comparison, const struct summary *const runs[2]);
    } parts[] = {
        {"command", has_command, compare_commands},
        {"tags", has_tags, compare_tags},
        {"commit", has_commit, compare_commits},
        {"variables", has_variables, compare_variables},
        {"hardware", hardware_is_recorded, compare_hardware},
    };
    struct name_list *lacks[2] = {&comparison->baseline.not_recorded, &comparison->candidate.not_recorded};
    for (enum side side = 0; side < SIDE_NONE; side++)
        ARRAY_RESERVE(*lacks[side], COUNT_OF(parts));
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        for (enum side side = 0; side < SIDE_NONE; side++)
            if (!parts[i].is_recorded(runs[side]))
                name_list_add(lacks[side], parts[i].name);
        if (parts[i].is_recorded(runs[0]) && parts[i].is_recorded(runs[1]))
            parts[i].compare(comparison, runs);
    }
}
