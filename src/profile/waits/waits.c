#include "profile/waits/waits.h"

#include "base/text.h"
#include "model/names.h"
#include "profile/waits/calls.h"
#include "profile/waits/children.h"
#include "profile/waits/descriptor_tables.h"
#include "profile/waits/wchan.h"

#include <sys/syscall.h>

struct wait_finder *wait_finder_new(const struct process_tree *tree)
{
    return xmemdup(&(struct wait_finder){tree}, sizeof(struct wait_finder));
}

/* A stopped thread still shows the call that the stop broke off. Threads stop together, so one tells for all. */
static bool describe_stop(struct query *query, struct wait *wait)
{
    struct wait_finder *finder = query->finder;
    bool is_known_not_to_be = finder->unstopped_pid == query->thread->pid && finder->unstopped_time == query->now;
    if (is_known_not_to_be && query->thread->call->state != CALL_OUTSIDE)
        return false;
    char state = query_state(query);
    if (state == 'T' || state == 't') {
        wait_set(wait, WAIT_OTHER, TARGET_STOPPED "%s", state == 'T' ? "a signal" : "a debugger");
        return true;
    }
    finder->unstopped_pid = query->thread->pid;
    finder->unstopped_time = query->now;
    return false;
}

/* A call that goes on after a stop has another number, but still its arguments. Only these and sleeps do so. */
static const struct call_rule *restarted_rule(struct query *query, struct wait *wait)
{
    static const struct call_rule futex = {describe_futex, .time_limit = 3}, poll = {describe_poll, 2, NO_ARGUMENT};
    describe_by_wchan(query, wait);
    if (wait->kind == WAIT_LOCK)
        return &futex;
    if (text_equal(wait->target, WCHAN_POLL_TARGET))
        return &poll;
    /* A restarted sleep shows no function of its own, but only that through which all calls enter. */
    if (!text_equal(query->wchan, "0"))
        *wait = (struct wait){WAIT_SLEEP};
    return NULL;
}

/* Neither the address nor the file of a fault shows in /proc. */
static void describe_fault(struct query *query, struct wait *wait)
{
    enum wait_kind kind = wchan_kind(query_wchan(query));
    if (kind == WAIT_STORAGE || (text_equal(query->wchan, "0") && query_state(query) == 'D'))
        wait_set(wait, WAIT_STORAGE, "a page fault");
    else
        describe_by_wchan(query, wait);
}

static void describe_without_arguments(struct query *query, struct wait *wait)
{
    describe_by_wchan(query, wait);
    if (wait->kind == WAIT_CHILD && !*wait->target)
        describe_children(query, wait);
}

void wait_describe(struct wait_finder *finder, const struct blocked_thread *thread, double now, struct wait *wait)
{
    const struct system_call *call = thread->call;
    struct query query = {finder, thread, call->arguments, now};
    const struct call_rule *rule = call_rule_find(call);
    if (describe_stop(&query, wait))
        return;
    if (call->state == CALL_OUTSIDE)
        describe_fault(&query, wait);
    else if (call_has_native_number(call) && call->number == SYS_restart_syscall)
        rule = restarted_rule(&query, wait);
    else if (!rule)
        describe_without_arguments(&query, wait);

    if (rule && rule->describe)
        rule->describe(&query, rule, wait);
    else if (rule)
        wait_set(wait, rule->kind, "%s", rule->target);
    wait->has_alternative |= rule ? call_has_time_limit(rule, call->arguments) : wait->kind == WAIT_LOCK;
    wait->writes = rule && rule->writes;
    text_make_printable(wait->target);
}

void wait_finder_forget(struct wait_finder *finder, pid_t pid)
{
    descriptor_tables_forget(finder, pid);
}
