#include "analysis/compare/types.h"

/* A comparison writes a quality beside its value, where a summary lists it apart. */
static const struct choices *quality_choices(void)
{
    static struct choice items[QUALITY_UNAVAILABLE + 1];
    static const struct choices choices = {items, COUNT_OF(items)};
    for (enum quality quality = 0; quality <= QUALITY_UNAVAILABLE; quality++)
        items[quality].name = quality_name(quality);
    return &choices;
}

#define FIELDS "analysis/compare/comparison.def"
#include "model/describe.h"
