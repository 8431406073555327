#include "model/variables.h"

#include "base/memory.h"
#include "base/text.h"
#include "model/job.h"

const char *const variable_names[] = {
#define VARIABLES(topic, ...) __VA_ARGS__,
#include "model/variables.def"
#undef VARIABLES
};
const size_t variable_count = COUNT_OF(variable_names);

_Static_assert(COUNT_OF(variable_names) <= MAX_VARIABLES, "struct job needs room for a checksum of each variable");

void variables_join(struct tags *all, const struct tags *more)
{
    bool is_first = !all->items;
    ARRAY_RESERVE(*all, more->count);
    ARRAY_EACH (known, *all)
        if (!text_equal(known->value, tags_get(more, known->key)))
            text_set(&known->value, VARIABLE_DIFFERS);
    for (size_t i = 0; i < more->count && i < MAX_VARIABLES && all->count < MAX_VARIABLES; i++)
        if (!tags_get(all, more->items[i].key))
            tags_set(all, more->items[i].key, is_first ? more->items[i].value : VARIABLE_DIFFERS);
}
