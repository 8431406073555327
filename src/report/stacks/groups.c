#include "report/stacks/groups.h"

#include "base/sort.h"
#include "model/built_in.h"
#include "report/profile/shown_stack.h"
#include "report/stacks/last_threads.h"

#define FIELDS "report/stacks/listing.def"
#include "model/describe.h"

static char *copy_unless_empty(const char *text)
{
    return *text ? xstrdup(text) : NULL;
}

/* The outermost frame comes first, until the listing is finished. */
static void list_frames(struct stack_group *group, const struct meanings *meanings, profile_id activity)
{
    const struct profile_dictionary *dictionary = meanings->dictionary;
    struct shown_stack stack = shown_stack_of_code(dictionary, activity);
    group->frames.exists = true;
    ARRAY_EACH (shown, stack) {
        const struct profile_frame *frame = profile_frame(dictionary, shown->frame);
        if (shown->frame)
            *ARRAY_PUSH(group->frames) = (struct listed_frame){
                .function = xstrdup(shown->name),
                .file = copy_unless_empty(profile_text(dictionary, frame->file)),
                .line = frame->line && frame->line <= INT32_MAX ? (int)frame->line : NO_INTEGER,
                .module = copy_unless_empty(profile_text(dictionary, frame->module)),
                .language = frame->language,
                .own = meanings_frame_is_own(meanings, shown->frame),
            };
    }
    shown_stack_free(&stack);
}

/* Returns a group without threads. */
static struct stack_group group_of_thread(const struct idleness *idleness, profile_id id, profile_id shown,
                                          struct activity_wait wait)
{
    const struct profile_dictionary *dictionary = &idleness->profile->dictionary;
    const struct profile_activity *activity = profile_activity(dictionary, shown);
    struct stack_place place = meanings_place(idleness->meanings, activity->stack);
    struct stack_group group = {
        .function = place.origin > ORIGIN_SYSTEM ? frame_function_name(dictionary, place.frame) : NULL,
        .wait = wait.kind,
        .on_cpu = activity->wait == WAIT_NONE,
        .in_kernel = activity->flags & ACTIVITY_IN_KERNEL,
        .holds_gil = activity->flags & ACTIVITY_HOLDS_GIL,
        .own = origin_is_own(place.origin),
        .main = profile_thread(dictionary, id)->tid == profile_thread(dictionary, id)->pid,
        .idle = wait_is_idle(idleness, &(struct profile_total){id, shown}, wait),
        .outer_frames_missing = activity->flags & ACTIVITY_IS_CUT,
        .threads.exists = true,
    };
    list_frames(&group, idleness->meanings, shown);
    return group;
}

static void append_frame_key(struct buffer *key, const struct listed_frame *frame)
{
    buffer_printf(key, "%s\n%s\n%s\n%d\n", frame->function, text_or(frame->file, ""), text_or(frame->module, ""),
                  frame->line);
}

static bool is_python_line(const struct listed_frame *frame)
{
    return frame->language == LANGUAGE_PYTHON && !file_is_built_in(text_or(frame->file, ""));
}

/* Threads that run or spin inside one library call are hardly ever at the same line of it, so its frames do not part
 * them. */
static size_t count_telling_frames(const struct stack_group *group)
{
    if (!group->on_cpu)
        return group->frames.count;
    for (size_t count = group->frames.count; count; count--)
        if (group->frames.items[count - 1].own || is_python_line(&group->frames.items[count - 1]))
            return count;
    return group->wait == WAIT_NONE ? group->frames.count : 0;
}

static bool frames_equal(const struct listed_frame *a, const struct listed_frame *b)
{
    struct buffer left = {0}, right = {0};
    append_frame_key(&left, a);
    append_frame_key(&right, b);
    bool are_equal = text_equal(left.data, right.data);
    buffer_free(&left);
    buffer_free(&right);
    return are_equal;
}

static void keep_shared_frames(struct stack_group *group, const struct stack_group *other)
{
    size_t shared = 0;
    while (shared < group->frames.count && shared < other->frames.count &&
           frames_equal(&group->frames.items[shared], &other->frames.items[shared]))
        shared++;
    group->inner_frames_differ |= shared < group->frames.count || shared < other->frames.count;
    group->in_kernel &= other->in_kernel;
    group->idle &= other->idle;
    while (group->frames.count > shared)
        listed_frame_free(&group->frames.items[--group->frames.count]);
}

/* Takes over `group`, and returns the listing's own that is equal to it. */
static struct stack_group *join_group(struct stack_listing *listing, struct item_set *keys, struct stack_group group,
                                      const char *program, const char *target)
{
    struct buffer key = {0};
    uint32_t number;
    /* What a thread spins for is a call's name. Any other target differs from rank to rank. */
    buffer_printf(&key, "%d %d %d %d %d %d %s\n%s\n", group.wait, group.on_cpu, group.holds_gil, group.ended,
                  group.main, group.outer_frames_missing, program, group.on_cpu ? target : "");
    for (size_t i = 0, count = count_telling_frames(&group); i < count; i++)
        append_frame_key(&key, &group.frames.items[i]);
    if (item_set_add_new(keys, key.data, key.size, &number)) {
        *ARRAY_PUSH(listing->groups) = group;
    } else {
        keep_shared_frames(&listing->groups.items[number - 1], &group);
        stack_group_free(&group);
    }
    buffer_free(&key);
    return &listing->groups.items[number - 1];
}

/* The threads that pruning has joined have no ids. */
static struct listed_holder holder_of(const struct profile_dictionary *dictionary, profile_id activity)
{
    const struct profile_thread *holder = profile_thread(dictionary, profile_activity(dictionary, activity)->holder);
    if (!holder->pid)
        return (struct listed_holder){0};
    return (struct listed_holder){.exists = true,
                                  .pid = (int)holder->pid,
                                  .tid = (int)holder->tid,
                                  .program = xstrdup(profile_text(dictionary, holder->program))};
}

struct listed_thread *groups_add_thread(struct stack_listing *listing, struct item_set *keys, const struct node *node,
                                        const struct idleness *idleness, profile_id id)
{
    const struct profile_dictionary *dictionary = &node->profile.dictionary;
    const struct profile_thread *thread = profile_thread(dictionary, id);
    const struct last_sample *last = &node->profile.last.items[id - 1];
    profile_id shown = last_telling_activity(&node->profile, id, node->state == RUN_RUNNING && !last->has_ended);
    struct activity_wait wait = meanings_wait(idleness->meanings, shown);
    const char *program = profile_text(dictionary, thread->program);
    struct stack_group alone = group_of_thread(idleness, id, shown, wait);
    alone.ended = last->has_ended && listing->state == RUN_RUNNING;
    struct stack_group *group = join_group(listing, keys, alone, program, wait.target);
    *ARRAY_PUSH(group->threads) = (struct listed_thread){
        .host = xstrdup(node->host),
        .rank = (int)thread->rank,
        .pid = (int)thread->pid,
        .tid = (int)thread->tid,
        .program = xstrdup(program),
        .name = xstrdup(profile_text(dictionary, thread->name)),
        .target = copy_unless_empty(wait.target),
        .holder = holder_of(dictionary, shown),
        .from_earlier_sample = shown != last->activity,
        .not_run_seconds = group->on_cpu ? 0 : fmax(last->alive_until - last->last_ran, 0),
    };
    return &group->threads.items[group->threads.count - 1];
}

static int by_rank_and_id(const void *a, const void *b)
{
    const struct listed_thread *left = a, *right = b;
    return left->rank != right->rank ? compare_numbers(left->rank, right->rank)
                                     : compare_numbers(left->tid, right->tid);
}

/* The fewer ranks share a stack, the more likely they are what the others wait for. */
static int by_interest(const void *a, const void *b)
{
    const struct stack_group *left = a, *right = b;
    int order[] = {
        left->idle - right->idle,
        right->own - left->own,
        right->main - left->main,
        compare_numbers((double)left->ranks.count, (double)right->ranks.count),
        compare_numbers((double)left->threads.count, (double)right->threads.count),
        (left->wait != WAIT_NONE) - (right->wait != WAIT_NONE),
        by_rank_and_id(left->threads.items, right->threads.items),
    };
    for (size_t i = 0; i < COUNT_OF(order); i++)
        if (order[i])
            return order[i];
    return 0;
}

static void finish_group(struct stack_group *group)
{
    ARRAY_SORT_STABLY(group->threads, by_rank_and_id);
    ARRAY_RESERVE(group->ranks, 1);
    ARRAY_EACH (thread, group->threads)
        if (thread->rank != NO_INTEGER &&
            (!group->ranks.count || group->ranks.items[group->ranks.count - 1] != thread->rank))
            *ARRAY_PUSH(group->ranks) = thread->rank;
    for (size_t outer = 0, inner = group->frames.count; outer + 1 < inner; outer++, inner--) {
        struct listed_frame frame = group->frames.items[outer];
        group->frames.items[outer] = group->frames.items[inner - 1];
        group->frames.items[inner - 1] = frame;
    }
}

void groups_finish(struct stack_listing *listing)
{
    ARRAY_EACH (group, listing->groups)
        finish_group(group);
    ARRAY_SORT_STABLY(listing->groups, by_interest);
}
