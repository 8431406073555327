/* Remembers who is at the other end of a descriptor, since finding that out takes a search. */
#pragma once

#include "profile/waits/descriptor_links.h"

/* This has room for a UNIX socket's path and a few words. */
#define ANSWER_TARGET_SIZE 128

struct other_end {
    enum wait_kind kind;
    enum interest interest;
    pid_t holder;
    bool is_final; /* It holds for as long as the thread sleeps. */
    char target[ANSWER_TARGET_SIZE];
};

/* What was read after `since` is recent enough. Returns false, with what little is known, if a budget is spent. */
typedef bool end_search(struct query *query, const struct descriptor *descriptor, double since, struct other_end *end);

enum interest answers_describe(struct query *query, const struct descriptor *descriptor, end_search *search,
                               struct wait *wait);
