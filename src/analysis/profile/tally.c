#include "analysis/profile/tally.h"

#include "base/sort.h"
#include "base/text.h"

#include <string.h>

/* A few stray files, such as modules that are imported on the way, must not widen a data set's folder to "/". */
#define FOLDER_SHARE 0.8

void tally_add(struct tally *tally, struct tally_item item)
{
    item.name = text_duplicate(item.name);
    item.library = text_duplicate(item.library);
    *ARRAY_PUSH(*tally) = item;
}

static void item_free(struct tally_item *item)
{
    free(item->name);
    free(item->library);
}

static int by_identity(const void *a, const void *b)
{
    const struct tally_item *left = a, *right = b;
    int order = strcmp(text_or(left->name, ""), text_or(right->name, ""));
    order = order ? order : strcmp(text_or(left->library, ""), text_or(right->library, ""));
    return order ? order : compare_numbers(left->line, right->line);
}

static int heaviest_first(const void *a, const void *b)
{
    return -compare_numbers(((const struct tally_item *)a)->seconds, ((const struct tally_item *)b)->seconds);
}

static void absorb(struct tally_item *item, struct tally_item *other)
{
    item->seconds += other->seconds;
    item->samples += other->samples;
    item->is_many |= other->is_many;
    item_free(other);
}

/* Leaves the items in the order of their names. */
static void add_up(struct tally *tally)
{
    size_t count = 0;
    ARRAY_SORT_STABLY(*tally, by_identity);
    ARRAY_EACH (item, *tally) {
        if (count && by_identity(&tally->items[count - 1], item) == 0)
            absorb(&tally->items[count - 1], item);
        else
            tally->items[count++] = *item;
    }
    tally->count = count;
}

void tally_settle(struct tally *tally, size_t most)
{
    add_up(tally);
    ARRAY_SORT_STABLY(*tally, heaviest_first);
    while (tally->count > most)
        item_free(&tally->items[--tally->count]);
}

static double seconds_under(const struct tally *tally, const char *prefix, size_t size)
{
    double seconds = 0;
    ARRAY_EACH (item, *tally)
        if (strncmp(text_or(item->name, ""), prefix, size) == 0)
            seconds += item->seconds;
    return seconds;
}

/* Returns the deepest folder with most of the time, or NULL. The names are in order, so it holds the median one. */
static char *common_folder(const struct tally *tally, double total)
{
    const struct tally_item *median = tally->items;
    for (double before = 0; median + 1 < tally->items + tally->count && before + median->seconds < total / 2;)
        before += median++->seconds;
    const char *path = text_or(median->name, "");
    if (*path != '/' || median->seconds >= total / 2)
        return NULL;
    for (size_t size = strlen(path); size > 1; size--)
        if (path[size - 1] == '/' && seconds_under(tally, path, size) >= FOLDER_SHARE * total)
            return xformat("%.*s", (int)size, path);
    return NULL;
}

void tally_settle_targets(struct tally *tally, size_t most)
{
    add_up(tally);
    char *folder = tally->count > most ? common_folder(tally, seconds_under(tally, "", 0)) : NULL;
    ARRAY_SORT_STABLY(*tally, heaviest_first);
    if (tally->count <= most)
        return;
    struct tally_item *all = tally->items;
    const char *chief = folder ? folder : all[0].name ? all[0].name : all[1].name;
    char *name = text_duplicate(chief);
    while (tally->count > 1)
        absorb(all, &tally->items[--tally->count]);
    free(all->name);
    free(folder);
    all->name = name;
    all->is_many = true;
}

void tally_free(struct tally *tally)
{
    ARRAY_EACH (item, *tally)
        item_free(item);
    free(tally->items);
    *tally = (struct tally){0};
}
