#include "report/stacks/listing.h"

#include "analysis/profile/idle.h"
#include "base/clock.h"
#include "base/sort.h"
#include "base/text.h"
#include "report/profile/profiles.h"
#include "report/profile/shown_stack.h"
#include "report/stacks/last_threads.h"

#include <string.h>

#define FIELDS "report/stacks/listing.def"
#include "model/describe.h"

void stack_lister_init(struct stack_lister *lister)
{
    *lister = (struct stack_lister){.now_unix = clock_unix()};
    struct stack_listing *listing = stack_listing_init(&lister->listing);
    listing->ended_threads = 0;
    listing->groups.exists = listing->problems.exists = true;
    ARRAY_RESERVE(listing->unsampled_ranks, 1);
}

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
static struct stack_group group_of_thread(const struct idle_judge *judge, profile_id id, struct activity_wait wait)
{
    const struct profile_dictionary *dictionary = &judge->profile->dictionary;
    const struct last_sample *last = &judge->profile->last.items[id - 1];
    const struct profile_activity *activity = profile_activity(dictionary, last->activity);
    struct stack_group group = {
        .wait = wait.kind,
        .on_cpu = activity->wait == WAIT_NONE,
        .in_kernel = activity->flags & ACTIVITY_IN_KERNEL,
        .holds_gil = activity->flags & ACTIVITY_HOLDS_GIL,
        .own = meanings_place(judge->meanings, activity->stack).origin >= ORIGIN_OWN_UNNAMED,
        .main = profile_thread(dictionary, id)->tid == profile_thread(dictionary, id)->pid,
        .idle = wait_is_idle(judge, &(struct profile_total){id, last->activity}, wait),
        .outer_frames_missing = activity->flags & ACTIVITY_IS_CUT,
        .threads.exists = true,
    };
    list_frames(&group, judge->meanings, last->activity);
    return group;
}

static void append_frame_key(struct buffer *key, const struct listed_frame *frame)
{
    buffer_printf(key, "%s\n%s\n%s\n%d\n", frame->function, text_or(frame->file, ""), text_or(frame->module, ""),
                  frame->line);
}

/* Threads that run or spin inside one library call are hardly ever at the same line of it, so its frames do not part
 * them. */
static size_t count_telling_frames(const struct stack_group *group)
{
    if (!group->on_cpu)
        return group->frames.count;
    for (size_t count = group->frames.count; count; count--)
        if (group->frames.items[count - 1].own || group->frames.items[count - 1].language == LANGUAGE_PYTHON)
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
static struct stack_group *join_group(struct stack_lister *lister, struct stack_group group, const char *program,
                                      const char *target)
{
    struct buffer key = {0};
    uint32_t number;
    /* What a thread spins for is a call's name. Any other target differs from rank to rank. */
    buffer_printf(&key, "%d %d %d %d %d %d %s\n%s\n", group.wait, group.on_cpu, group.holds_gil, group.ended,
                  group.main, group.outer_frames_missing, program, group.on_cpu ? target : "");
    for (size_t i = 0, count = count_telling_frames(&group); i < count; i++)
        append_frame_key(&key, &group.frames.items[i]);
    if (item_set_add_new(&lister->group_keys, key.data, key.size, &number)) {
        *ARRAY_PUSH(lister->listing.groups) = group;
    } else {
        keep_shared_frames(&lister->listing.groups.items[number - 1], &group);
        stack_group_free(&group);
    }
    buffer_free(&key);
    return &lister->listing.groups.items[number - 1];
}

static void add_thread(struct stack_lister *lister, const struct node *node, const struct idle_judge *judge,
                       profile_id id)
{
    const struct profile_dictionary *dictionary = &node->profile.dictionary;
    const struct profile_thread *thread = profile_thread(dictionary, id);
    const struct last_sample *last = &node->profile.last.items[id - 1];
    struct activity_wait wait = meanings_wait(judge->meanings, last->activity);
    const char *program = profile_text(dictionary, thread->program);
    struct stack_group alone = group_of_thread(judge, id, wait);
    alone.ended = last->has_ended && lister->listing.state == RUN_RUNNING;
    struct stack_group *group = join_group(lister, alone, program, wait.target);
    /* Another node's clock may be ahead of this one. */
    double age = lister->now_unix - (node->started_unix + last->alive_until);
    age = age < 0 ? 0 : age;
    *ARRAY_PUSH(group->threads) = (struct listed_thread){
        .host = xstrdup(node->host),
        .rank = (int)thread->rank,
        .pid = (int)thread->pid,
        .tid = (int)thread->tid,
        .program = xstrdup(program),
        .name = xstrdup(profile_text(dictionary, thread->name)),
        .target = copy_unless_empty(wait.target),
        .not_run_seconds = group->on_cpu ? 0 : fmax(last->alive_until - last->last_ran, 0),
        .age_seconds = age,
    };
    lister->listing.age_seconds = fmin(lister->listing.age_seconds, age);
}

static void add_problems(struct stack_listing *listing, const struct records *records)
{
    for (enum profile_layer layer = 0; layer < LAYER_UNKNOWN; layer++) {
        const struct profile_layer_record *record = RECORD_GET(records, profile_layer, profile_layer_name(layer));
        bool is_known = false;
        ARRAY_EACH (problem, listing->problems)
            is_known |= problem->layer == layer;
        if (record->reason && !is_known)
            *ARRAY_PUSH(listing->problems) =
                (struct layer_problem){layer, record->available, xstrdup(record->reason), text_duplicate(record->fix)};
    }
}

void stack_lister_add_node(struct stack_lister *lister, const struct node *node)
{
    struct meanings meanings;
    struct idle_judge judge;
    int earlier;
    struct thread_ids threads = last_threads_of(&node->profile, &earlier);
    lister->listing.ended_threads += lister->accepts ? 0 : earlier;
    meanings_make(&meanings, &node->profile.dictionary);
    idle_judge_make(&judge, &node->profile, &meanings);
    ARRAY_EACH (id, threads)
        if (!lister->accepts ||
            lister->accepts(lister->context, (pid_t)profile_thread(&node->profile.dictionary, *id)->pid))
            add_thread(lister, node, &judge, *id);
    add_problems(&lister->listing, &node->records);
    idle_judge_free(&judge);
    meanings_free(&meanings);
    free(threads.items);
}

static int add_visited_node(void *context, const struct node *node, struct error *err)
{
    (void)err;
    stack_lister_add_node(context, node);
    return 0;
}

static int ascending(const void *a, const void *b)
{
    return compare_numbers(*(const int *)a, *(const int *)b);
}

static void add_unsampled_rank(struct stack_listing *listing, struct item_set *known, int rank)
{
    uint32_t unused;
    if (item_set_add_new(known, &rank, sizeof(rank), &unused))
        *ARRAY_PUSH(listing->unsampled_ranks) = rank;
}

static void find_unsampled_ranks(struct stack_listing *listing, const struct summary *summary)
{
    struct item_set known = {0};
    ARRAY_EACH (group, listing->groups)
        ARRAY_EACH (thread, group->threads)
            item_set_add(&known, &thread->rank, sizeof(thread->rank));
    ARRAY_EACH (rank, summary->ranks)
        add_unsampled_rank(listing, &known, rank->rank);
    ARRAY_EACH (rank, summary->missing_ranks)
        add_unsampled_rank(listing, &known, *rank);
    ARRAY_SORT(listing->unsampled_ranks, ascending);
    item_set_free(&known);
}

int stack_lister_add_run(struct stack_lister *lister, const struct report *report, struct error *err)
{
    struct stack_listing *listing = &lister->listing;
    int round = report->run->nodes.items[0].round;
    for (int later; (later = run_next_round(report->run, round > 0 ? round : 0));)
        round = later;
    struct run latest = run_view_of_round(report->run, round);
    listing->name = text_duplicate(report->summary->run.name);
    listing->id = text_duplicate(report->summary->run.id);
    listing->directory = text_duplicate(report->summary->run.directory);
    listing->round = round ? round : NO_INTEGER;
    listing->state = report->summary->run.state;
    int status = profiles_require(&(struct report){report->summary, &latest}, err);
    if (status == 0)
        status = profiles_visit(&latest, add_visited_node, lister, err);
    if (profiles_have_several_ranks(report))
        find_unsampled_ranks(listing, report->summary);
    free(latest.nodes.items);
    return status;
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
        (left->wait != WAIT_NONE) - (right->wait != WAIT_NONE),
        compare_numbers((double)left->threads.count, (double)right->threads.count),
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
    ARRAY_EACH (thread, group->threads)
        if (!group->ranks.count || group->ranks.items[group->ranks.count - 1] != thread->rank)
            *ARRAY_PUSH(group->ranks) = thread->rank;
    for (size_t outer = 0, inner = group->frames.count; outer + 1 < inner; outer++, inner--) {
        struct listed_frame frame = group->frames.items[outer];
        group->frames.items[outer] = group->frames.items[inner - 1];
        group->frames.items[inner - 1] = frame;
    }
}

void stack_lister_finish(struct stack_lister *lister)
{
    ARRAY_EACH (group, lister->listing.groups)
        finish_group(group);
    ARRAY_SORT_STABLY(lister->listing.groups, by_interest);
    item_set_free(&lister->group_keys);
}
