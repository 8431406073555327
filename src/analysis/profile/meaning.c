#include "analysis/profile/meaning.h"

#include "analysis/profile/patterns.h"
#include "analysis/profile/spins.h"
#include "base/text.h"

/* A library's entry often has such a name, and a frame further in then says more. */
#define VAGUE_FUNCTIONS \
    "_*|*._*|<*|*>|*wrap*|*decorat*|inner|*.inner|forward|Sequential.forward|call|run|apply|*.apply|ffi_*"
/* These only drive other code. A built-in's name is otherwise the one that the line itself has. */
#define VAGUE_BUILT_INS "next|exec|eval|__build_class__|Context.run"
/* What a module does while it is imported is beside the point. */
#define IMPORTS "_find_and_load"

struct frame_meaning {
    const struct spin_name *spin;
    enum origin origin;
    bool starts_worker, is_vague;
};

static struct frame_meaning look_at(const struct meanings *meanings, profile_id frame)
{
    struct frame_names names = frame_names(meanings->dictionary, frame);
    enum origin origin = origin_of(names, &meanings->python_prefixes);
    return (struct frame_meaning){
        spin_name_of(names), origin, starts_worker(names),
        matches_any(names.function, origin == ORIGIN_BUILT_IN ? VAGUE_BUILT_INS : VAGUE_FUNCTIONS) &&
            !matches_any(names.function, IMPORTS)};
}

/* The outermost call with a telling name is the one that the user would know. */
static bool is_better_callee(const struct meanings *meanings, struct stack_place place, struct frame_meaning inner)
{
    bool is_telling = inner.origin >= ORIGIN_SYSTEM && !inner.is_vague;
    if (!place.callee || place.callee_origin == ORIGIN_START_UP)
        return true;
    /* Which built-in a library uses is as little to the point as which function of the C library. */
    if (inner.origin == ORIGIN_BUILT_IN)
        return false;
    if (place.callee_origin == ORIGIN_UNNAMED || place.callee_origin == ORIGIN_OWN_UNNAMED)
        return is_telling && inner.origin == ORIGIN_LIBRARY;
    return meanings->frames[place.callee].is_vague &&
           ((is_telling && inner.origin != ORIGIN_SYSTEM) || inner.origin > place.callee_origin);
}

/* Gives the place of a stack that has one more frame. */
static struct stack_place enter(const struct meanings *meanings, struct stack_place place, profile_id frame)
{
    struct frame_meaning meaning = meanings->frames[frame];
    if (meaning.starts_worker)
        return (struct stack_place){frame, .origin = ORIGIN_START_UP, .is_worker = true};
    if (meaning.origin >= place.origin)
        return (struct stack_place){frame, .origin = meaning.origin, .is_worker = place.is_worker};
    if (is_better_callee(meanings, place, meaning)) {
        place.callee = frame;
        place.callee_origin = meaning.origin;
    }
    return place;
}

/* Few functions share a name, so the latest frame with each name serves as the index. */
static profile_id *find_first_frames(const struct profile_dictionary *dictionary)
{
    size_t count = item_set_size(&dictionary->frames);
    profile_id *firsts = xcalloc(count + 1, sizeof(*firsts));
    profile_id *latest = xcalloc((size_t)item_set_size(&dictionary->texts) + 1, sizeof(*latest));
    for (profile_id id = 1; id <= count; id++) {
        const struct profile_frame *frame = profile_frame(dictionary, id);
        profile_id *first = &latest[frame->function];
        const struct profile_frame *known = profile_frame(dictionary, *first);
        if (!*first || known->file != frame->file || known->module != frame->module ||
            known->language != frame->language)
            *first = id;
        firsts[id] = *first;
    }
    free(latest);
    return firsts;
}

/* "<string>" is the user's with python -c. Beside a file of the user's, it is what a library has made with exec. */
static void disown_generated_code(struct meanings *meanings, size_t frames)
{
    bool has_own_file = false;
    for (profile_id id = 1; id <= frames && !has_own_file; id++) {
        struct frame_names names = frame_names(meanings->dictionary, id);
        has_own_file = meanings_frame_is_own(meanings, id) && names.is_python && *names.file != '<';
    }
    for (profile_id id = 1; id <= frames && has_own_file; id++)
        if (text_equal(frame_names(meanings->dictionary, id).file, "<string>"))
            meanings->frames[id].origin = ORIGIN_PYTHON_WRAPPER;
}

void meanings_make(struct meanings *meanings, const struct profile_dictionary *dictionary)
{
    size_t frames = item_set_size(&dictionary->frames), stacks = item_set_size(&dictionary->stacks);
    *meanings = (struct meanings){dictionary};
    find_python_prefixes(dictionary, &meanings->python_prefixes);
    meanings->frames = xcalloc(frames + 1, sizeof(*meanings->frames));
    meanings->stacks = xcalloc(stacks + 1, sizeof(*meanings->stacks));
    meanings->first_frames = find_first_frames(dictionary);
    for (profile_id id = 0; id <= frames; id++) {
        profile_id first = meanings->first_frames[id];
        meanings->frames[id] = first == id ? look_at(meanings, id) : meanings->frames[first];
    }
    disown_generated_code(meanings, frames);
    for (profile_id id = 1; id <= stacks; id++) {
        const struct profile_stack *stack = profile_stack(dictionary, id);
        meanings->stacks[id] = enter(meanings, meanings->stacks[stack->caller], stack->frame);
    }
}

void meanings_free(struct meanings *meanings)
{
    name_list_free(&meanings->python_prefixes);
    free(meanings->frames);
    free(meanings->first_frames);
    free(meanings->stacks);
}

bool meanings_frame_is_own(const struct meanings *meanings, profile_id frame)
{
    return origin_is_own(meanings->frames[frame].origin);
}

bool meanings_frame_starts_worker(const struct meanings *meanings, profile_id frame)
{
    return meanings->frames[frame].starts_worker;
}

struct stack_place meanings_place(const struct meanings *meanings, profile_id stack)
{
    return meanings->stacks[stack];
}

static const struct spin_name *spin_name_at(const struct meanings *meanings, profile_id frame)
{
    return meanings->frames ? meanings->frames[frame].spin : spin_name_of(frame_names(meanings->dictionary, frame));
}

/* Walks outwards for as long as the frames are a runtime's. Any other frame is work, such as the body of a parallel
 * region or a task that a barrier runs, and the runtime's frames beyond it say nothing about this moment. */
static struct activity_wait wait_in_runtime(const struct meanings *meanings, profile_id stack)
{
    const struct profile_dictionary *dictionary = meanings->dictionary;
    struct activity_wait wait = {WAIT_NONE, ""};
    bool is_leaf = true, is_in_gpu_runtime = false;
    for (; stack; stack = profile_stack(dictionary, stack)->caller) {
        profile_id frame = profile_stack(dictionary, stack)->frame;
        const struct spin_name *name = spin_name_at(meanings, frame);
        /* CUDA's runtime is mostly linked into its caller, and has no inner names. */
        if (name->role == SPIN_WORK && !(is_in_gpu_runtime && !profile_frame(dictionary, frame)->function))
            break;
        if (name->role == SPIN_WAITS || (name->role == SPIN_LEAF && is_leaf))
            wait = (struct activity_wait){name->kind, spin_target(name, frame_names(dictionary, frame))};
        is_leaf &= spin_name_is_system(name);
        is_in_gpu_runtime |= name->kind == WAIT_GPU;
    }
    return wait;
}

/* The outermost call is the one that the user made. */
static const char *call_for_ranks(const struct meanings *meanings, profile_id stack)
{
    const char *call = NULL;
    for (; stack; stack = profile_stack(meanings->dictionary, stack)->caller) {
        profile_id frame = profile_stack(meanings->dictionary, stack)->frame;
        const struct spin_name *name = spin_name_at(meanings, frame);
        if (name->is_for_ranks)
            call = spin_target(name, frame_names(meanings->dictionary, frame));
        else if (meanings->frames && meanings_frame_is_own(meanings, frame))
            break;
    }
    return call;
}

static struct activity_wait best_wait(const struct meanings *meanings, profile_id activity)
{
    const struct profile_activity *item = profile_activity(meanings->dictionary, activity);
    struct activity_wait recorded = {item->wait, profile_text(meanings->dictionary, item->target)};
    struct activity_wait shown = wait_in_runtime(meanings, item->stack);
    if (shown.kind == WAIT_NONE || recorded.kind == WAIT_GIL)
        return recorded;
    if (recorded.kind == WAIT_NONE || shown.kind == WAIT_GPU)
        return shown;
    return (struct activity_wait){recorded.kind, *recorded.target ? recorded.target : shown.target};
}

struct activity_wait meanings_wait(const struct meanings *meanings, profile_id activity)
{
    static const bool may_be_for_ranks[WAIT_OTHER + 1] = {
        [WAIT_SPIN] = true, [WAIT_LOCK] = true, [WAIT_SLEEP] = true, [WAIT_PIPE] = true, [WAIT_NETWORK] = true};
    struct activity_wait wait = best_wait(meanings, activity);
    if (wait.kind < COUNT_OF(may_be_for_ranks) && may_be_for_ranks[wait.kind])
        wait.rank_call = call_for_ranks(meanings, profile_activity(meanings->dictionary, activity)->stack);
    return wait;
}

struct activity_wait activity_wait(const struct profile_dictionary *dictionary, profile_id activity)
{
    return meanings_wait(&(struct meanings){dictionary}, activity);
}
