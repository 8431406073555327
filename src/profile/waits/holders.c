#include "profile/waits/holders.h"

#include "base/clock.h"
#include "base/scan.h"
#include "base/text.h"
#include "model/names.h"
#include "profile/waits/descriptor_tables.h"
#include "profile/waits/wchan.h"

#include <unistd.h>

#define MAX_ANCESTORS 5
#define MAX_OUTSIDERS 64

/* Each merit outweighs all those before it. */
enum merit {
    MERIT_IS_RUNNING = 1 << 0,
    MERIT_PARENT_LACKS_IT = 1 << 1, /* A worker has all that its parent had open. */
    MERIT_IS_STANDARD_STREAM = 1 << 2,
    MERIT_AWAITS_NO_CHILD = 1 << 3, /* A shell keeps the end that its command uses. */
    MERIT_LACKS_OUR_END = 1 << 4,
};

struct search {
    struct query *query;
    uint64_t key;
    const struct opening *own; /* It is NULL for a socket, whose other end has a key of its own. */
    struct openings openings;
};

static bool is_other_end(const struct search *search, const struct opening *opening)
{
    const struct opening *own = search->own;
    return !own || (own->can_read && opening->can_write) || (own->can_write && opening->can_read);
}

static bool has_end(const struct search *search, pid_t pid, bool is_other)
{
    for (size_t i = 0; i < search->openings.count; i++)
        if (search->openings.items[i].pid == pid && is_other_end(search, &search->openings.items[i]) == is_other)
            return true;
    return false;
}

static bool is_candidate(const struct search *search, const struct opening *opening)
{
    return opening->pid != search->query->thread->pid && is_other_end(search, opening);
}

static bool awaits_child(pid_t pid, const struct process_stat *stat)
{
    char function[WCHAN_SIZE];
    return stat->state == 'S' && stat->threads == 1 &&
           path_read_text(function, sizeof(function), "/proc/%d/wchan", (int)pid) && wchan_kind(function) == WAIT_CHILD;
}

static int merits_of(const struct search *search, const struct opening *opening)
{
    struct process_stat stat;
    if (!process_stat_read(opening->pid, &stat))
        return -1;
    bool is_inherited = stat.parent != search->query->thread->pid && has_end(search, stat.parent, true);
    return (stat.state == 'R' ? MERIT_IS_RUNNING : 0) | (is_inherited ? 0 : MERIT_PARENT_LACKS_IT) |
           (opening->fd <= STDERR_FILENO ? MERIT_IS_STANDARD_STREAM : 0) |
           (awaits_child(opening->pid, &stat) ? 0 : MERIT_AWAITS_NO_CHILD) |
           (has_end(search, opening->pid, false) ? 0 : MERIT_LACKS_OUR_END);
}

static pid_t choose_holder(const struct search *search)
{
    const struct opening *first = search->openings.items, *last = first + search->openings.count;
    pid_t holder = 0;
    bool has_rivals = false;
    for (const struct opening *opening = first; opening < last; opening++) {
        if (is_candidate(search, opening)) {
            has_rivals |= holder && holder != opening->pid;
            holder = opening->pid;
        }
    }
    int best = -1;
    for (const struct opening *opening = first; has_rivals && opening < last; opening++) {
        int merits = is_candidate(search, opening) ? merits_of(search, opening) : -1;
        if (merits > best) {
            best = merits;
            holder = opening->pid;
        }
    }
    return holder;
}

struct outsiders {
    pid_t pids[MAX_OUTSIDERS];
    size_t count;
};

static void add_children(struct outsiders *outsiders, pid_t parent, pid_t except)
{
    char text[1024];
    const char *cursor = text;
    if (!path_read_text(text, sizeof(text), "/proc/%d/task/%d/children", (int)parent, (int)parent))
        return;
    for (uint64_t pid; outsiders->count < MAX_OUTSIDERS && scan_u64(&cursor, &pid);)
        if ((pid_t)pid != except)
            outsiders->pids[outsiders->count++] = (pid_t)pid;
}

/* A pipe is passed on by fork, so its other end is with an ancestor or what that has started. The host is not searched.
 */
static pid_t search_outside(struct search *search, double *cpu_seconds)
{
    const struct process_tree *tree = search->query->finder->tree;
    struct budget *budget = &search->query->finder->holder_budget;
    struct outsiders outsiders = {0};
    struct process_stat stat;
    pid_t below = search->query->thread->pid, holder = 0;
    size_t searched = 0;
    for (int level = 0; !holder && level < MAX_ANCESTORS && outsiders.count < MAX_OUTSIDERS; below = stat.parent) {
        if (!process_stat_read(below, &stat) || !stat.parent)
            break;
        if (tree_find(tree, stat.parent))
            continue;
        level++;
        search->openings.count = 0;
        outsiders.pids[outsiders.count++] = stat.parent;
        for (; searched < outsiders.count; searched++) {
            pid_t pid = outsiders.pids[searched];
            if (tree_find(tree, pid))
                continue;
            descriptor_tables_search_process(pid, search->key, &search->openings);
            add_children(&outsiders, pid, below);
            budget_charge(budget, cpu_seconds);
            if (!budget_has_credit(budget, search->query))
                return choose_holder(search);
        }
        holder = choose_holder(search);
    }
    return holder;
}

static bool find_holder(struct search *search, double since, struct other_end *end)
{
    struct query *query = search->query;
    struct budget *budget = &query->finder->holder_budget;
    struct process_stat stat;
    if (!descriptor_tables_search_job(query, search->key, since, &search->openings))
        return false;
    double cpu_seconds = clock_own_cpu();
    bool has_both_ends = has_end(search, query->thread->pid, true);
    end->holder = choose_holder(search);
    if (end->kind == WAIT_PIPE && has_both_ends) {
        end->interest = end->holder ? INTEREST_QUEUE : INTEREST_WAKE_UP;
        text_copy(end->target, sizeof(end->target), end->holder ? "" : TARGET_OWN_PROCESS);
    } else if (end->kind == WAIT_PIPE && !end->holder) {
        pid_t outsider = search_outside(search, &cpu_seconds);
        if (outsider && process_stat_read(outsider, &stat))
            text_copy(end->target, sizeof(end->target), stat.name);
    }
    budget_charge(budget, &cpu_seconds);
    return true;
}

bool find_pipe_holder(struct query *query, const struct descriptor *descriptor, double since, struct other_end *end)
{
    struct opening own;
    *end = (struct other_end){WAIT_PIPE, INTEREST_PIPE};
    return opening_read(query->thread->tid, descriptor->fd, &own) &&
           find_holder(&(struct search){query, descriptor_key(descriptor->link), &own}, since, end);
}

bool find_socket_holder(struct query *query, uint64_t inode, double since, struct other_end *end)
{
    return find_holder(&(struct search){query, inode}, since, end);
}
