#include "profile/waits/answers.h"

#include <math.h>

#define ANSWER_SETS 128
#define ANSWERS_IN_SET 4
/* Ends change hands mostly just after they are made, so an answer lasts for a share of the question's age. */
#define SHORTEST_LIFE_SECONDS 0.2
#define LONGEST_LIFE_SECONDS 20.0
#define LIFE_BY_AGE 0.5

/* The key keeps a descriptor's number from being taken for an earlier one's. */
struct kept_answer {
    pid_t pid;
    int fd;
    uint64_t key;
    double first_asked, last_asked, found, expires;
    struct other_end end;
    bool is_complete;
};

static struct kept_answer *find_answer(struct query *query, int fd, uint64_t key)
{
    struct wait_finder *finder = query->finder;
    pid_t pid = query->thread->pid;
    if (!finder->answers)
        finder->answers = xcalloc((size_t)ANSWER_SETS * ANSWERS_IN_SET, sizeof(struct kept_answer));
    struct kept_answer *set = &finder->answers[((uint64_t)pid * 31 + (uint64_t)fd) % ANSWER_SETS * ANSWERS_IN_SET];
    struct kept_answer *oldest = set;
    for (struct kept_answer *answer = set; answer < set + ANSWERS_IN_SET; answer++) {
        if (answer->pid == pid && answer->fd == fd && answer->key == key)
            return answer;
        if (answer->last_asked < oldest->last_asked)
            oldest = answer;
    }
    *oldest = (struct kept_answer){pid, fd, key, .first_asked = query->now, .found = nextafter(query->now, 0)};
    return oldest;
}

enum interest answers_describe(struct query *query, const struct descriptor *descriptor, end_search *search,
                               struct wait *wait)
{
    struct kept_answer *answer = find_answer(query, descriptor->fd, descriptor_key(descriptor->link));
    double now = answer->last_asked = query->now;
    if (answer->end.holder && !tree_find(query->finder->tree, answer->end.holder)) {
        answer->end.holder = 0;
        answer->expires = 0;
        answer->is_complete = false;
    }
    if (now >= answer->expires) {
        struct other_end end = {0};
        query->has_answer = answer->is_complete;
        bool is_complete = search(query, descriptor, answer->found, &end);
        double life = end.is_final ? INFINITY : fmax((now - answer->first_asked) * LIFE_BY_AGE, SHORTEST_LIFE_SECONDS);
        if (is_complete || !answer->is_complete)
            answer->end = end;
        answer->is_complete |= is_complete;
        if (is_complete)
            answer->found = now;
        answer->expires = now + (is_complete ? fmin(life, LONGEST_LIFE_SECONDS) : SHORTEST_LIFE_SECONDS);
    }
    wait_set(wait, answer->end.kind, "%s", answer->end.target);
    wait->holder = answer->end.holder;
    wait->may_change = !answer->end.is_final;
    return answer->end.interest;
}
