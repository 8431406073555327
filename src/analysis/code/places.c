#include "analysis/code/places.h"

#include "analysis/profile/patterns.h"
#include "base/buffer.h"
#include "base/sort.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

#define SOLE_CALLER_SHARE 0.8
/* Nearly everything is called from these functions, so they are not named as callers. */
#define ENTRY_FUNCTIONS "<module>|main|MAIN__|*::main|main.main"
#define LOCALS ".<locals>.<"
/* Compilers add these to the names of the copies and parts that they make of a function. */
#define CLONE_MARKS                                                                                       \
    "._omp_fn.", ".omp_outlined", ".constprop.", ".isra.", ".part.", ".cold", " [clone", "::{{closure}}", \
        "::{closure", "::{lambda"
#define NAMELESS "<lambda>|<*comp>|<genexpr>|.omp_outlined*|operator()|{closure*"

const struct total_meaning *step_site(const struct path_step *step)
{
    return step->waiter && !origin_is_own(step->end->place.origin) ? step->waiter : step->end;
}

/* The user's code waits for another program as a whole, but for its own workers in whatever those do. */
static struct activity_wait wait_of(const struct critical_path *path, const struct path_step *step)
{
    const struct total_meaning *site = step_site(step);
    bool is_other_program = site->thread->program != step->end->thread->program && !step->end->place.is_worker;
    if (!is_other_program || (step->end->role != ROLE_RUNS && step->end->role != ROLE_WAITS_INSIDE))
        return step->end->wait;
    return (struct activity_wait){site->wait.kind == WAIT_PIPE ? WAIT_PIPE : WAIT_CHILD,
                                  total_program(path, step->end)};
}

/* The compiler writes a class's copying, whose line is then only the class's. */
static bool is_constructor(const char *function)
{
    const char *colons = strstr(function, "::");
    size_t size = colons ? (size_t)(colons - function) : 0;
    const char *name = colons ? colons + 2 + (colons[2] == '~') : "";
    return size && (text_starts_with(name, "operator=") ||
                    (!strncmp(function, name, size) && (!name[size] || name[size] == '(')));
}

/* Returns the first stack, from this one outwards, whose frame is the user's own, or 0. */
static profile_id next_own_stack(const struct critical_path *path, profile_id stack)
{
    const struct profile_dictionary *dictionary = &path->profile->dictionary;
    while (stack && !meanings_frame_is_own(&path->meanings, profile_stack(dictionary, stack)->frame))
        stack = profile_stack(dictionary, stack)->caller;
    return stack;
}

/* Does the same, but takes a function without a name of its own as a part of the one around it. */
static profile_id next_named_stack(const struct critical_path *path, profile_id stack)
{
    const struct profile_dictionary *dictionary = &path->profile->dictionary;
    for (stack = next_own_stack(path, stack); stack;) {
        const char *function = frame_names(dictionary, profile_stack(dictionary, stack)->frame).function;
        profile_id outer = next_own_stack(path, profile_stack(dictionary, stack)->caller);
        if (!outer || !(matches_any(function, NAMELESS) || is_constructor(function)))
            break;
        stack = outer;
    }
    return stack;
}

/* The caller frees the name. */
static char *own_function_of(const struct critical_path *path, profile_id stack)
{
    const struct profile_dictionary *dictionary = &path->profile->dictionary;
    profile_id frame = profile_stack(dictionary, next_named_stack(path, stack))->frame;
    char *name = frame_function_name(dictionary, frame);
    /* Fortran's compilers add an underscore to a procedure outside a module. */
    if (profile_frame(dictionary, frame)->language == LANGUAGE_FORTRAN && text_ends_with(name, "_") &&
        !text_ends_with(name, "__") && !strstr(name, "::"))
        name[strlen(name) - 1] = '\0';
    static const char *const marks[] = {LOCALS, CLONE_MARKS};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        char *mark = strstr(name, marks[i]);
        if (mark && mark > name)
            *mark = '\0';
    }
    return name;
}

/* Returns the frame whose file and line a site has. */
static profile_id frame_of_site(const struct critical_path *path, const struct total_meaning *site)
{
    const struct profile_dictionary *dictionary = &path->profile->dictionary;
    if (origin_is_own(site->place.origin) && is_constructor(frame_names(dictionary, site->place.frame).function))
        return profile_stack(dictionary, next_named_stack(path, site->activity->stack))->frame;
    return site->place.origin > ORIGIN_UNNAMED ? site->place.frame : 0;
}

static bool is_in_import(const struct critical_path *path, const struct total_meaning *total)
{
    const struct profile_dictionary *dictionary = &path->profile->dictionary;
    for (profile_id stack = total->activity->stack; stack; stack = profile_stack(dictionary, stack)->caller) {
        profile_id frame = profile_stack(dictionary, stack)->frame;
        if (text_starts_with(frame_names(dictionary, frame).file, "<frozen importlib"))
            return true;
        if (frame == total->place.frame && origin_is_own(total->place.origin))
            break;
    }
    return false;
}

static uint32_t find_place(struct code_places *places, const struct path_step *step)
{
    const struct critical_path *path = places->path;
    const struct total_meaning *site = step_site(step);
    struct code_place place = {path, .is_own = !places->ignores_functions && origin_is_own(site->place.origin),
                               .wait = wait_of(path, step), .from = INFINITY, .to = -INFINITY};
    place.is_import =
        !places->ignores_functions && site->thread->pid == step->end->thread->pid && is_in_import(path, step->end);
    place.function = place.is_own && !place.is_import ? own_function_of(path, site->activity->stack) : NULL;
    struct buffer key = {0};
    buffer_printf(&key, "%d %d ", places->ignores_waits ? WAIT_NONE : place.wait.kind, place.is_import);
    if (place.function)
        buffer_printf(&key, "%u %s", profile_frame(&path->profile->dictionary, frame_of_site(path, site))->file,
                      place.function);
    else if (!place.is_import)
        buffer_printf(&key, "in %u", site->thread->program);
    uint32_t number;
    if (item_set_add_new(&places->keys, key.data, key.size, &number))
        *ARRAY_PUSH(places->all) = place;
    else
        free(place.function);
    buffer_free(&key);
    return number;
}

void code_places_start(struct code_places *places, const struct critical_path *path)
{
    *places = (struct code_places){.path = path};
    places->place_of_total = xcalloc(path->profile->totals.count + 1, sizeof(uint32_t));
}

void code_places_add(struct code_places *places, struct path_step step)
{
    uint32_t uncached = 0;
    uint32_t *number =
        step_site(&step) == step.end ? &places->place_of_total[step.end - places->path->totals] : &uncached;
    if (!(step.seconds > 0))
        return;
    if (!*number)
        *number = find_place(places, &step);
    struct code_place *place = &places->all.items[*number - 1];
    *ARRAY_PUSH(place->steps) = step;
    place->seconds += step.seconds;
    place->from = fmax(fmin(place->from, step.window->from), 0);
    place->to = fmax(place->to, step.window->to);
    places->seconds += step.seconds;
}

/* It finds which of several choices has the most time. Equal keys are one choice, which keeps its first value. */
struct vote {
    struct item_set keys;
    ARRAY(struct choice_time {
        const struct path_step *step;
        double seconds;
    })
    choices;
};

static void vote_for(struct vote *vote, const void *key, size_t size, const struct path_step *step)
{
    uint32_t number;
    if (item_set_add_new(&vote->keys, key, size, &number))
        *ARRAY_PUSH(vote->choices) = (struct choice_time){step};
    vote->choices.items[number - 1].seconds += step->seconds;
}

/* Returns the winner, whose step is NULL if there were no votes. */
static struct choice_time vote_end(struct vote *vote)
{
    struct choice_time best = {0};
    ARRAY_EACH (choice, vote->choices)
        best = choice->seconds > best.seconds ? *choice : best;
    item_set_free(&vote->keys);
    free(vote->choices.items);
    return best;
}

/* A worker that runs a library's function for the user's code has that function as the call. */
static profile_id callee_of(const struct critical_path *path, const struct path_step *step)
{
    const struct total_meaning *site = step_site(step);
    profile_id frame = site->place.callee;
    if (site != step->end && wait_of(path, step).kind == step->end->wait.kind &&
        step->end->place.origin >= ORIGIN_LIBRARY)
        frame = step->end->place.frame;
    else if (site->place.callee_origin == ORIGIN_START_UP)
        return 0;
    return path->meanings.first_frames[frame];
}

static void finish_place(struct code_place *place)
{
    const struct critical_path *path = place->path;
    struct vote frames = {0}, callees = {0}, targets = {0}, kinds = {0};
    double targets_seconds = 0, running = 0;
    ARRAY_EACH (step, place->steps) {
        profile_id callee = callee_of(path, step), frame = frame_of_site(path, step_site(step));
        struct activity_wait wait = wait_of(path, step);
        const char *target = wait.target;
        vote_for(&kinds, &wait.kind, sizeof(wait.kind), step);
        vote_for(&frames, &frame, sizeof(frame), step);
        if (callee && place->is_own)
            vote_for(&callees, &callee, sizeof(callee), step);
        running += step->end->role == ROLE_RUNS ? step->seconds : 0;
        targets_seconds += *target ? step->seconds : 0;
        if (*target)
            vote_for(&targets, target, strlen(target), step);
    }
    struct choice_time frame = vote_end(&frames), callee = vote_end(&callees), target = vote_end(&targets);
    struct choice_time kind = vote_end(&kinds);
    if (!frame.step || !kind.step)
        return;
    place->wait.kind = wait_of(path, kind.step).kind;
    const struct total_meaning *site = step_site(frame.step);
    place->program = total_program(path, site);
    /* All imports are one place, whose first step may be Python's own start. */
    if (place->is_import)
        place->is_own = origin_is_own(site->place.origin);
    if (place->is_own || (site->place.origin > ORIGIN_UNNAMED && frame.seconds > place->seconds / 2))
        place->frame = frame_of_site(path, site);
    if (place->frame && !place->function)
        place->function = frame_function_name(&path->profile->dictionary, place->frame);
    place->callee = callee.step ? callee_of(path, callee.step) : 0;
    place->callee_seconds = callee.seconds;
    place->wait.target = target.step ? wait_of(path, target.step).target : "";
    place->runs_program = place->wait.kind != WAIT_NONE && target.step && running > place->seconds / 2;
    place->target_share = target.seconds / targets_seconds;
}

/* Returns the stack of the user's line that called a step's function, or 0. */
static profile_id calling_stack(const struct code_place *place, const struct path_step *step)
{
    const struct critical_path *path = place->path;
    profile_id stack = next_named_stack(path, step_site(step)->activity->stack);
    stack = profile_stack(&path->profile->dictionary, stack)->caller;
    /* A forked worker's outer frames are left over from its parent, which its place does not count. */
    return origin_is_own(meanings_place(&path->meanings, stack).origin) ? next_own_stack(path, stack) : 0;
}

bool code_place_find_caller(const struct code_place *place, struct code_place *caller)
{
    const struct profile_dictionary *dictionary = &place->path->profile->dictionary;
    struct vote frames = {0};
    if (!place->is_own)
        return false;
    ARRAY_EACH (step, place->steps)
        vote_for(&frames, &profile_stack(dictionary, calling_stack(place, step))->frame, sizeof(profile_id), step);
    struct choice_time best = vote_end(&frames);
    profile_id stack =
        best.seconds >= SOLE_CALLER_SHARE * place->seconds && best.step ? calling_stack(place, best.step) : 0;
    if (!stack)
        return false;
    *caller = (struct code_place){place->path,
                                  own_function_of(place->path, stack),
                                  profile_stack(dictionary, stack)->frame,
                                  .is_own = true,
                                  .program = place->program,
                                  .wait.target = "",
                                  .seconds = best.seconds};
    if (!text_equal(caller->function, place->function) && !matches_any(caller->function, ENTRY_FUNCTIONS))
        return true;
    free(caller->function);
    return false;
}

static int heaviest_first(const void *a, const void *b)
{
    return compare_numbers(((const struct code_place *)b)->seconds, ((const struct code_place *)a)->seconds);
}

void code_places_finish(struct code_places *places)
{
    ARRAY_EACH (place, places->all)
        finish_place(place);
    ARRAY_SORT_STABLY(places->all, heaviest_first);
}

void code_places_of_path(struct code_places *places, const struct critical_path *path, step_weigher *weigh,
                         const void *context)
{
    code_places_start(places, path);
    ARRAY_EACH (step, path->steps)
        code_places_add(places, (struct path_step){step->window, step->end, step->waiter,
                                                   weigh ? weigh(step, context) : step->seconds});
    code_places_finish(places);
}

const struct code_place *code_places_heaviest(const struct code_places *places, enum wait_kind kind)
{
    ARRAY_EACH (place, places->all)
        if (place->wait.kind == kind && !place->is_import)
            return place;
    return NULL;
}

void code_places_free(struct code_places *places)
{
    ARRAY_EACH (place, places->all) {
        free(place->function);
        free(place->steps.items);
    }
    free(places->all.items);
    item_set_free(&places->keys);
    free(places->place_of_total);
}
