#include "profile/waits/descriptors.h"

#include "base/text.h"
#include "profile/waits/answers.h"
#include "profile/waits/calls.h"
#include "profile/waits/children.h"
#include "profile/waits/file_names.h"
#include "profile/waits/holders.h"
#include "profile/waits/sockets.h"
#include "profile/waits/wchan.h"

#include <string.h>

enum interest describe_descriptor(struct query *query, const struct descriptor *descriptor, bool is_polled,
                                  struct wait *wait)
{
    const char *link = descriptor->link;
    if (text_starts_with(link, "socket:["))
        return answers_describe(query, descriptor, find_socket_peer, wait);
    if (text_starts_with(link, "pipe:["))
        return answers_describe(query, descriptor, find_pipe_holder, wait);
    if (text_equal(link, "anon_inode:[pidfd]") || text_starts_with(link, "pidfd:")) {
        describe_pidfd(query, descriptor->fd, wait);
        return INTEREST_CHILD;
    }
    if (!link_is_file(link) || !(is_polled || is_waiting_for_fifo(query)))
        return describe_by_name(query, link, wait);
    enum interest interest = answers_describe(query, descriptor, find_pipe_holder, wait);
    if (!wait->holder && (!*wait->target || interest == INTEREST_WAKE_UP)) {
        text_copy(wait->target, sizeof(wait->target), link);
        file_names_shorten(query->finder, wait->target);
    }
    /* Any process may yet open a FIFO. */
    return interest == INTEREST_WAKE_UP ? INTEREST_QUEUE : interest;
}

/* Returns false if the descriptor has been closed since the call began. */
static bool read_argument(struct query *query, int place, struct descriptor *descriptor, struct wait *wait)
{
    if (descriptor_read(query->thread->tid, (int)query->arguments[place], descriptor))
        return true;
    describe_by_wchan(query, wait);
    return false;
}

void describe_descriptor_call(struct query *query, const struct call_rule *rule, struct wait *wait)
{
    struct descriptor descriptor;
    if (read_argument(query, rule->first, &descriptor, wait))
        describe_descriptor(query, &descriptor, false, wait);
}

void describe_file_call(struct query *query, const struct call_rule *rule, struct wait *wait)
{
    struct descriptor descriptor;
    if (!read_argument(query, rule->first, &descriptor, wait))
        return;
    if (*descriptor.link == '/')
        describe_by_name(query, descriptor.link, wait);
    else
        describe_by_wchan(query, wait);
}

static bool is_held_up_by_output(struct query *query, const char *input, const char *output)
{
    bool reads_path = *input == '/', writes_path = *output == '/';
    if (reads_path != writes_path)
        return writes_path == (query_state(query) == 'D');
    const char *function = query_wchan(query);
    static const char *const signs[] = {"writ", "space", "opipe", "send", "wait_memory", "dirty"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strstr(function, signs[i]))
            return true;
    return false;
}

void describe_transfer(struct query *query, const struct call_rule *rule, struct wait *wait)
{
    struct descriptor input, output;
    if (read_argument(query, rule->first, &input, wait) && read_argument(query, rule->second, &output, wait))
        describe_descriptor(query, is_held_up_by_output(query, input.link, output.link) ? &output : &input, false,
                            wait);
}
