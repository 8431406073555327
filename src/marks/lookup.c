#include "marks/lookup.h"

#include <sched.h>
#include <stddef.h>
#include <string.h>

#define BEING_NAMED 1
#define KIND_MASK 3ULL
/* A process can be killed while it names a mark or holds a lock, and a signal handler can interrupt the holder. */
#define MAX_YIELDS 10000
#define NOT_FOUND (-1)
#define NO_ROOM (-2)

struct name {
    const char *text;
    size_t size, short_size; /* These are the sizes of the whole name, and of the part that `struct mark` holds. */
    uint64_t key;
};

int mark_kind_of(uint64_t key)
{
    return key > KIND_MASK ? (int)(key & KIND_MASK) : 0;
}

static struct name name_of(const struct mark_table *table, const char *text, enum mark_kind kind)
{
    /* Without the extension, the recorder could not tell two long names apart. */
    size_t size = table->has_extension || kind == MARK_RESULT ? strlen(text) : strnlen(text, MARK_NAME_SIZE - 1);
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += sizeof(hash)) {
        uint64_t word = 0;
        memcpy(&word, text + at, size - at < sizeof(word) ? size - at : sizeof(word));
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32U;
    }
    return (struct name){text, size, size < MARK_NAME_SIZE ? size : MARK_NAME_SIZE - 1,
                         ((hash | 1ULL << 63U) & ~KIND_MASK) | kind};
}

static void copy_long_name(char to[MARK_LONG_NAME_SIZE], const struct name *name)
{
    size_t size = name->size < MARK_LONG_NAME_SIZE ? name->size : MARK_LONG_NAME_SIZE - 1;
    memcpy(to, name->text, size);
    to[size] = '\0';
}

static void give_name(struct mark_table *table, int index, const struct name *name)
{
    struct mark *mark = mark_at(table, index);
    memcpy(mark->name, name->text, name->short_size);
    mark->name[name->short_size] = '\0';
    if (table->has_extension && name->short_size == MARK_NAME_SIZE - 1)
        copy_long_name(table->extension.long_names[index], name);
    atomic_store(&mark->key, name->key);
}

static bool has_name(const struct mark *mark, uint64_t key, const struct name *name)
{
    return key == name->key && memcmp(mark->name, name->text, name->short_size) == 0;
}

static uint64_t settled_key(_Atomic uint64_t *place, uint64_t key)
{
    for (int yields = 0; key == BEING_NAMED && yields < MAX_YIELDS; yields++) {
        sched_yield();
        key = atomic_load(place);
    }
    /* The mark is given up for good, so that no later call waits again. */
    if (key == BEING_NAMED)
        atomic_compare_exchange_strong(place, &key, KIND_MASK);
    return key;
}

static int find_fixed(struct mark_table *table, const struct name *name, bool may_add)
{
    for (uint64_t step = 0; step < FIXED_MARKS; step++) {
        int index = (int)(((name->key >> 8U) + step) % FIXED_MARKS);
        struct mark *mark = &table->marks[index];
        uint64_t key = atomic_load(&mark->key);
        if (key == 0 && !may_add)
            return NOT_FOUND;
        if (key == 0 && atomic_compare_exchange_strong(&mark->key, &key, BEING_NAMED)) {
            give_name(table, index, name);
            return index;
        }
        if (has_name(mark, settled_key(&mark->key, key), name))
            return index;
    }
    return NO_ROOM;
}

/* Regions and counts lie in different sets, since a time and an amount cannot be weighed against each other. */
static int set_of(uint64_t key)
{
    return (int)((key >> 16U) % (MARK_SETS / 2) * 2 + (mark_kind_of(key) == MARK_COUNT));
}

/* Whoever has waited too long takes the lock over. */
static void lock_set(struct mark_table *table, int set)
{
    for (int yields = 0; atomic_exchange(&table->extension.locks[set], 1) && yields < MAX_YIELDS; yields++)
        sched_yield();
}

static void unlock_set(struct mark_table *table, int set)
{
    atomic_store(&table->extension.locks[set], 0);
}

static _Atomic uint64_t *dropped_word(struct mark_table *table, uint64_t key)
{
    return &table->extension.dropped[(key >> 32U) % MARK_DROPPED_WORDS];
}

static uint64_t dropped_bit(uint64_t key)
{
    return 1ULL << (key >> 2U) % 64U;
}

/* Returns the weight of a count, or of a region that is closed. A free mark weighs less than any. */
static double weight_of(const struct spare_mark *spare)
{
    if (!mark_kind_of(atomic_load(&spare->mark.key)))
        return -1;
    return mark_load_double(&spare->inherited_weight) + mark_amount(&spare->mark) +
           (double)atomic_load(&spare->mark.clock);
}

/* Returns NULL if every mark of the set is a region that is open. */
static struct spare_mark *lightest_of(struct spare_mark *set)
{
    struct spare_mark *lightest = NULL;
    for (struct spare_mark *spare = set; spare < set + MARKS_IN_A_SET; spare++)
        if (atomic_load(&spare->mark.clock) <= MARK_TICK_MASK && (!lightest || weight_of(spare) < weight_of(lightest)))
            lightest = spare;
    return lightest;
}

static void evict(struct mark_table *table, struct spare_mark *spare)
{
    struct mark *mark = &spare->mark;
    _Atomic uint64_t *totals[] = {
        &mark->calls,        &mark->clock,         &mark->amount,       &mark->overlap,
        &mark->spans,        &mark->squared_spans, &mark->longest_span, &mark->inverted_shortest_span,
        &mark->never_closed, &mark->threads};
    double weight = weight_of(spare);
    uint64_t key = atomic_exchange(&mark->key, BEING_NAMED);
    atomic_fetch_add(&spare->generation, 1);
    if (mark_kind_of(key)) {
        mark_store_double(&spare->inherited_weight, weight);
        atomic_fetch_or(dropped_word(table, key), dropped_bit(key));
        atomic_store(&table->has_evicted, 1);
    }
    for (size_t i = 0; i < sizeof(totals) / sizeof(*totals); i++)
        atomic_store(totals[i], 0);
}

/* The set must be locked. */
static int find_spare(struct mark_table *table, int set, const struct name *name, bool may_add)
{
    struct spare_mark *spares = table->extension.spares, *first = spares + (ptrdiff_t)set * MARKS_IN_A_SET;
    for (struct spare_mark *spare = first; spare < first + MARKS_IN_A_SET; spare++)
        if (has_name(&spare->mark, atomic_load(&spare->mark.key), name))
            return FIXED_MARKS + (int)(spare - spares);
    if (!may_add)
        return NOT_FOUND;
    struct spare_mark *spare = lightest_of(first);
    if (!spare) {
        atomic_fetch_or(dropped_word(table, name->key), dropped_bit(name->key));
        return NO_ROOM;
    }
    bool may_be_known = atomic_load(&table->has_evicted) || atomic_load(&table->overflowed);
    bool lacks_calls = may_be_known && (atomic_load(dropped_word(table, name->key)) & dropped_bit(name->key));
    evict(table, spare);
    atomic_store(&spare->lacks_calls, lacks_calls);
    atomic_store(&table->uses_spares, 1);
    give_name(table, FIXED_MARKS + (int)(spare - spares), name);
    return FIXED_MARKS + (int)(spare - spares);
}

int mark_acquire(struct mark_table *table, const char *text, enum mark_kind kind, bool may_add)
{
    struct name name = name_of(table, text, kind);
    int index = find_fixed(table, &name, may_add);
    if (index == NO_ROOM && table->has_extension) {
        int set = set_of(name.key);
        lock_set(table, set);
        if ((index = find_spare(table, set, &name, may_add)) < 0)
            unlock_set(table, set);
    }
    if (index == NO_ROOM && may_add)
        atomic_store(&table->overflowed, 1);
    return index < 0 ? -1 : index;
}

void mark_release(struct mark_table *table, int index)
{
    if (index >= FIXED_MARKS)
        unlock_set(table, (index - FIXED_MARKS) / MARKS_IN_A_SET);
}

/* A name is published only with its value, so that the recorder never reads a zero in its place. */
bool mark_put_result(struct mark_table *table, const char *text, double value)
{
    struct mark_results *results = mark_results_of(table);
    struct name name = name_of(table, text, MARK_RESULT);
    for (int index = 0; index < MAX_RESULTS; index++) {
        _Atomic uint64_t *place = &results->keys[index];
        uint64_t key = atomic_load(place);
        if (key == 0 && atomic_compare_exchange_strong(place, &key, BEING_NAMED)) {
            copy_long_name(results->names[index], &name);
            mark_store_double(&results->values[index], value);
            atomic_store(place, name.key);
            return true;
        }
        if (settled_key(place, key) == name.key && memcmp(results->names[index], text, name.short_size) == 0) {
            mark_store_double(&results->values[index], value);
            return true;
        }
    }
    return false;
}
