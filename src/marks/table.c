#include "marks/table.h"

#include <stddef.h>
#include <string.h>

_Static_assert(offsetof(struct mark_table, marks) == 128 && offsetof(struct mark_table, extension) == 1101952 &&
                   offsetof(struct mark, name) == 88,
               "libraries that are in use expect this layout");

int mark_index_limit(const struct mark_table *table)
{
    return table->has_extension && atomic_load(&table->uses_spares) ? ALL_MARKS : FIXED_MARKS;
}

int mark_take_holder(struct mark_table *table, pid_t pid)
{
    for (uint32_t holder = COMMON_HOLDER + 1; holder < MAX_HOLDERS; holder++) {
        pid_t none = 0;
        if (atomic_load(&table->holders[holder]) ||
            !atomic_compare_exchange_strong(&table->holders[holder], &none, pid))
            continue;
        uint32_t used = atomic_load(&table->holders_used);
        while (used <= holder && !atomic_compare_exchange_weak(&table->holders_used, &used, holder + 1))
            ;
        return (int)holder;
    }
    return COMMON_HOLDER;
}

double mark_load_double(const _Atomic uint64_t *bits)
{
    uint64_t word = atomic_load(bits);
    double value;
    memcpy(&value, &word, sizeof(value));
    return value;
}

void mark_store_double(_Atomic uint64_t *bits, double value)
{
    uint64_t word;
    memcpy(&word, &value, sizeof(word));
    atomic_store(bits, word);
}

double mark_amount(const struct mark *mark)
{
    bool is_count = mark_kind_of(atomic_load(&mark->key)) == MARK_COUNT;
    return is_count ? mark_load_double(&mark->amount) + mark_load_double(&mark->checked_amount) : 0;
}
