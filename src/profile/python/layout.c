#include "profile/python/layout.h"

#include "base/memory.h"

static const struct python_layout layouts[] = {
#include "profile/python/layouts.inc"
};

const struct python_layout *python_layout_find(unsigned minor, bool is_free_threaded)
{
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i].minor == minor && layouts[i].is_free_threaded == is_free_threaded)
            return &layouts[i];
    return NULL;
}
