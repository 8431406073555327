#include "analysis/code/advice.h"

#include "analysis/profile/patterns.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define USUAL_LEAST_SHARE 0.3
#define CORES_MARK "$N"

struct advice_row {
    unsigned cases;
    const char *signs, *text;
    const char *also;   /* A sample must have one of these signs too. */
    const char *unless; /* The row does not fit a place in which a sample has one of these, as when the fix is there. */
    double least_share; /* So much of the place's time must fit. With 0, it is USUAL_LEAST_SHARE. */
    double saved_share; /* It is 0 without a basis. */
    bool is_fault;
    bool needs_cores; /* The fix helps only if the job has more than one core. */
};

static const struct advice_row rows[] = {
#define ADVICE(...) {__VA_ARGS__},
#include "analysis/code/advice.def"
#include "analysis/code/memory_advice.def"
#undef ADVICE
};

/* It looks at each frame and stack only once for one list of signs. */
struct matcher {
    const struct critical_path *path;
    struct name_list wheres, functions;
    enum answer *stacks, *frames;
};

static struct matcher matcher_of(const struct critical_path *path, const char *signs)
{
    const struct profile_dictionary *dictionary = &path->profile->dictionary;
    struct matcher matcher = {path, .stacks = xcalloc(item_set_size(&dictionary->stacks) + 1, sizeof(enum answer)),
                              .frames = xcalloc(item_set_size(&dictionary->frames) + 1, sizeof(enum answer))};
    char *copy = xstrdup(signs), *rest = copy;
    for (char *sign; (sign = strsep(&rest, ";"));) {
        sign = text_trim(sign);
        char *space = strrchr(sign, ' ');
        if (space)
            *space = '\0';
        name_list_add(&matcher.wheres, sign);
        name_list_add(&matcher.functions, space ? space + 1 : "*");
    }
    free(copy);
    return matcher;
}

static bool frame_has_sign(struct matcher *matcher, profile_id frame)
{
    enum answer *known = &matcher->frames[matcher->path->meanings.first_frames[frame]];
    struct frame_names names = frame_names(&matcher->path->profile->dictionary, frame);
    for (size_t i = 0; *known == ANSWER_UNKNOWN && i < matcher->wheres.count; i++)
        if (matches_any(names.is_python ? names.file : text_basename(names.module), matcher->wheres.items[i]) &&
            matches_any(names.function, matcher->functions.items[i]))
            *known = ANSWER_YES;
    *known = *known == ANSWER_YES ? ANSWER_YES : ANSWER_NO;
    return *known == ANSWER_YES;
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_PROFILE_DEPTH bounds it.
static bool stack_has_sign(struct matcher *matcher, profile_id id)
{
    const struct profile_stack *stack = profile_stack(&matcher->path->profile->dictionary, id);
    if (id && matcher->stacks[id] == ANSWER_UNKNOWN)
        matcher->stacks[id] =
            frame_has_sign(matcher, stack->frame) || stack_has_sign(matcher, stack->caller) ? ANSWER_YES : ANSWER_NO;
    return matcher->stacks[id] == ANSWER_YES;
}

static bool total_has_sign(struct matcher *matcher, const struct total_meaning *total)
{
    ARRAY_EACH (where, matcher->wheres)
        if (**where == '@' && matches_any(total_program(matcher->path, total), *where + 1))
            return true;
    return stack_has_sign(matcher, total->activity->stack);
}

static bool step_has_sign(struct matcher *matcher, const struct path_step *step)
{
    return total_has_sign(matcher, step->end) || (step->waiter && total_has_sign(matcher, step->waiter));
}

static void matcher_free(struct matcher *matcher)
{
    name_list_free(&matcher->wheres);
    name_list_free(&matcher->functions);
    free(matcher->stacks);
    free(matcher->frames);
}

double place_seconds_under(const struct code_place *place, const char *signs, const char *also)
{
    struct matcher first = matcher_of(place->path, text_or(signs, "")),
                   second = matcher_of(place->path, text_or(also, ""));
    double seconds = 0;
    ARRAY_EACH (step, place->steps)
        seconds +=
            (!signs || step_has_sign(&first, step)) && (!also || step_has_sign(&second, step)) ? step->seconds : 0;
    matcher_free(&first);
    matcher_free(&second);
    return seconds;
}

static void put_text(struct advice *advice, const char *text, double cores)
{
    struct buffer words = {0};
    for (const char *mark; (mark = strstr(text, CORES_MARK)); text = mark + strlen(CORES_MARK))
        buffer_printf(&words, "%.*s%.0f", (int)(mark - text), text, floor(cores));
    buffer_add(&words, text);
    text_copy(advice->text, sizeof(advice->text), buffer_text(&words));
    buffer_free(&words);
}

struct advice advice_for(const struct code_place *place, enum advice_case what, double cores)
{
    for (const struct advice_row *row = rows; row < rows + COUNT_OF(rows); row++) {
        if (!(row->cases & what) || (row->needs_cores && !(cores >= 2)))
            continue;
        double seconds = place_seconds_under(place, row->signs, row->also);
        if (seconds < (row->least_share > 0 ? row->least_share : USUAL_LEAST_SHARE) * place->seconds ||
            (row->unless && place_seconds_under(place, row->unless, NULL) > 0))
            continue;
        struct advice advice = {.seconds = seconds, .is_fault = row->is_fault};
        advice.saved_share = row->saved_share > 0 ? row->saved_share : NAN;
        put_text(&advice, row->text, cores);
        return advice;
    }
    return (struct advice){.saved_share = NAN};
}
