#include "analysis/code/signs.h"

#include "analysis/profile/patterns.h"
#include "base/text.h"

#include <string.h>

/* Libraries put these functions and files around the one that the user called. */
#define WRAPPERS "*wrapper|implement_array_function|<__array_function__ internals>"

struct signs signs_of(const struct critical_path *path, const char *text)
{
    struct signs signs = {path};
    char *copy = text ? xstrdup(text) : NULL, *rest = copy;
    for (char *sign; (sign = strsep(&rest, ";"));) {
        sign = text_trim(sign);
        if (*sign == '@') {
            name_list_add(&signs.programs, sign + 1);
            continue;
        }
        char *space = strrchr(sign, ' ');
        if (space)
            *space = '\0';
        name_list_add(&signs.wheres, sign);
        name_list_add(&signs.functions, space ? space + 1 : "*");
    }
    free(copy);
    return signs;
}

static profile_id where_id(const struct profile_dictionary *dictionary, profile_id id)
{
    const struct profile_frame *frame = profile_frame(dictionary, id);
    return frame->language == LANGUAGE_PYTHON ? frame->file : frame->module;
}

static bool is_where(const struct signs *signs, size_t sign, struct frame_names names)
{
    return matches_any(names.is_python ? names.file : text_basename(names.module), signs->wheres.items[sign]);
}

static bool frame_has_sign(struct signs *signs, profile_id frame)
{
    const struct profile_dictionary *dictionary = &signs->path->profile->dictionary;
    unsigned char *known = &signs->frames[signs->path->meanings.first_frames[frame]];
    unsigned char *where = &signs->texts[where_id(dictionary, frame)];
    if (*known != ANSWER_UNKNOWN || *where == ANSWER_NO)
        return *known == ANSWER_YES;
    struct frame_names names = frame_names(dictionary, frame);
    *known = *where = ANSWER_NO;
    for (size_t i = 0; *known == ANSWER_NO && i < signs->wheres.count; i++) {
        if (!is_where(signs, i, names))
            continue;
        *where = ANSWER_YES;
        *known = matches_any(names.function, signs->functions.items[i]) ? ANSWER_YES : ANSWER_NO;
    }
    return *known == ANSWER_YES;
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_PROFILE_DEPTH bounds it.
static bool stack_has_sign(struct signs *signs, profile_id id)
{
    const struct profile_stack *stack = profile_stack(&signs->path->profile->dictionary, id);
    profile_id caller = meanings_frame_starts_worker(&signs->path->meanings, stack->frame) ? 0 : stack->caller;
    if (id && signs->stacks[id] == ANSWER_UNKNOWN)
        signs->stacks[id] =
            frame_has_sign(signs, stack->frame) || stack_has_sign(signs, caller) ? ANSWER_YES : ANSWER_NO;
    return signs->stacks[id] == ANSWER_YES;
}

bool signs_in_total(struct signs *signs, const struct total_meaning *total)
{
    const struct profile_dictionary *dictionary = &signs->path->profile->dictionary;
    ARRAY_EACH (programs, signs->programs)
        if (matches_any(total_program(signs->path, total), *programs))
            return true;
    if (!signs->wheres.count)
        return false;
    if (!signs->stacks) {
        signs->stacks = xcalloc(item_set_size(&dictionary->stacks) + 1, 1);
        signs->frames = xcalloc(item_set_size(&dictionary->frames) + 1, 1);
        signs->texts = xcalloc(item_set_size(&dictionary->texts) + 1, 1);
    }
    return stack_has_sign(signs, total->activity->stack);
}

bool signs_in_step(struct signs *signs, const struct path_step *step)
{
    return signs_in_total(signs, step->end) || signs_in_total(signs, step_site(step));
}

bool signs_in_call(struct signs *signs, const struct total_meaning *total)
{
    bool has = signs_in_total(signs, total);
    if (!has || !signs->frames || !origin_is_own(total->place.origin))
        return has;
    const struct profile_dictionary *dictionary = &signs->path->profile->dictionary;
    profile_id call = 0;
    for (const struct profile_stack *stack = profile_stack(dictionary, total->activity->stack);
         stack->frame && stack->frame != total->place.frame; stack = profile_stack(dictionary, stack->caller)) {
        struct frame_names names = frame_names(dictionary, stack->frame);
        if (names.is_python && !matches_any(names.function, WRAPPERS) && !matches_any(names.file, WRAPPERS))
            call = stack->frame;
    }
    return call && frame_has_sign(signs, call);
}

void signs_free(struct signs *signs)
{
    name_list_free(&signs->wheres);
    name_list_free(&signs->functions);
    name_list_free(&signs->programs);
    free(signs->texts);
    free(signs->stacks);
    free(signs->frames);
}

double place_seconds_under(const struct code_place *place, const char *signs, const char *also)
{
    struct signs first = signs_of(place->path, signs), second = signs_of(place->path, also);
    double seconds = 0;
    ARRAY_EACH (step, place->steps)
        seconds +=
            (!signs || signs_in_step(&first, step)) && (!also || signs_in_step(&second, step)) ? step->seconds : 0;
    signs_free(&first);
    signs_free(&second);
    return seconds;
}

struct frame_index frame_index_of(const struct critical_path *path)
{
    const struct profile_dictionary *dictionary = &path->profile->dictionary;
    struct frame_index index = {path, xcalloc(item_set_size(&dictionary->frames) + 1, sizeof(profile_id))};
    profile_id *last = xcalloc(item_set_size(&dictionary->texts) + 1, sizeof(profile_id));
    for (profile_id frame = 1; frame <= item_set_size(&dictionary->frames); frame++) {
        if (path->meanings.first_frames[frame] != frame)
            continue;
        profile_id *before = &last[where_id(dictionary, frame)];
        *(*before ? &index.next[*before] : ARRAY_PUSH(index.firsts)) = frame;
        *before = frame;
    }
    free(last);
    return index;
}

static bool file_has_sign(const struct frame_index *index, const struct signs *signs, profile_id first)
{
    const struct profile_dictionary *dictionary = &index->path->profile->dictionary;
    struct frame_names names = frame_names(dictionary, first);
    for (size_t i = 0; i < signs->wheres.count; i++)
        for (profile_id frame = is_where(signs, i, names) ? first : 0; frame; frame = index->next[frame])
            if (matches_any(frame_names(dictionary, frame).function, signs->functions.items[i]))
                return true;
    return false;
}

bool frame_index_has(const struct frame_index *index, const char *text)
{
    struct signs signs = signs_of(index->path, text);
    bool has = !text || signs.programs.count;
    for (size_t i = 0; !has && i < index->firsts.count; i++)
        has = file_has_sign(index, &signs, index->firsts.items[i]);
    signs_free(&signs);
    return has;
}

void frame_index_free(struct frame_index *index)
{
    free(index->next);
    free(index->firsts.items);
}
