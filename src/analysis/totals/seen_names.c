#include "analysis/totals/seen_names.h"

#include "base/decimal.h"
#include "base/memory.h"
#include "base/tags.h"
#include "base/text.h"

void seen_names_add(struct seen_names *names, const char *name, const char *value)
{
    size_t place = text_index_add(&names->places, name, names->count);
    if (place == names->count)
        *ARRAY_PUSH(*names) = (struct seen_name){xstrdup(name), .first_value = text_duplicate(value)};
    struct seen_name *seen = &names->items[place];
    seen->runs++;
    seen->varies = seen->varies || !tag_values_equal(value, seen->first_value);
    seen->has_text = seen->has_text || (value && !decimal_parse(value, &(struct decimal){0}));
}

const struct seen_name *seen_names_find(const struct seen_names *names, const char *name)
{
    size_t place;
    return text_index_find(&names->places, name, &place) ? &names->items[place] : NULL;
}

size_t seen_names_columns(const struct seen_names *names)
{
    return names->count < MOST_NAMED_COLUMNS ? names->count : MOST_NAMED_COLUMNS;
}

void seen_names_free(struct seen_names *names)
{
    ARRAY_EACH (seen, *names) {
        free(seen->name);
        free(seen->first_value);
    }
    free(names->items);
    text_index_free(&names->places);
}
