#include "analysis/code/signs.h"

#include "analysis/profile/patterns.h"
#include "base/text.h"

#include <string.h>

struct signs signs_of(const struct critical_path *path, const char *text)
{
    const struct profile_dictionary *dictionary = &path->profile->dictionary;
    struct signs signs = {path, .stacks = xcalloc(item_set_size(&dictionary->stacks) + 1, 1),
                          .frames = xcalloc(item_set_size(&dictionary->frames) + 1, 1)};
    char *copy = xstrdup(text), *rest = copy;
    for (char *sign; (sign = strsep(&rest, ";"));) {
        sign = text_trim(sign);
        char *space = strrchr(sign, ' ');
        if (space)
            *space = '\0';
        name_list_add(&signs.wheres, sign);
        name_list_add(&signs.functions, space ? space + 1 : "*");
    }
    free(copy);
    return signs;
}

static bool frame_has_sign(struct signs *signs, profile_id frame)
{
    unsigned char *known = &signs->frames[signs->path->meanings.first_frames[frame]];
    struct frame_names names = frame_names(&signs->path->profile->dictionary, frame);
    for (size_t i = 0; *known == ANSWER_UNKNOWN && i < signs->wheres.count; i++)
        if (matches_any(names.is_python ? names.file : text_basename(names.module), signs->wheres.items[i]) &&
            matches_any(names.function, signs->functions.items[i]))
            *known = ANSWER_YES;
    *known = *known == ANSWER_YES ? ANSWER_YES : ANSWER_NO;
    return *known == ANSWER_YES;
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_PROFILE_DEPTH bounds it.
static bool stack_has_sign(struct signs *signs, profile_id id)
{
    const struct profile_stack *stack = profile_stack(&signs->path->profile->dictionary, id);
    if (id && signs->stacks[id] == ANSWER_UNKNOWN)
        signs->stacks[id] =
            frame_has_sign(signs, stack->frame) || stack_has_sign(signs, stack->caller) ? ANSWER_YES : ANSWER_NO;
    return signs->stacks[id] == ANSWER_YES;
}

bool signs_in_total(struct signs *signs, const struct total_meaning *total)
{
    ARRAY_EACH (where, signs->wheres)
        if (**where == '@' && matches_any(total_program(signs->path, total), *where + 1))
            return true;
    return stack_has_sign(signs, total->activity->stack);
}

bool signs_in_step(struct signs *signs, const struct path_step *step)
{
    return signs_in_total(signs, step->end) || (step->waiter && signs_in_total(signs, step->waiter));
}

void signs_free(struct signs *signs)
{
    name_list_free(&signs->wheres);
    name_list_free(&signs->functions);
    free(signs->stacks);
    free(signs->frames);
}

double place_seconds_under(const struct code_place *place, const char *signs, const char *also)
{
    struct signs first = signs_of(place->path, text_or(signs, "")), second = signs_of(place->path, text_or(also, ""));
    double seconds = 0;
    ARRAY_EACH (step, place->steps)
        seconds +=
            (!signs || signs_in_step(&first, step)) && (!also || signs_in_step(&second, step)) ? step->seconds : 0;
    signs_free(&first);
    signs_free(&second);
    return seconds;
}
