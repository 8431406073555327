/* Says in words which threads a group has, and what they do. */
#pragma once

#include "base/buffer.h"
#include "report/stacks/groups.h"

#define MOST_RANK_RANGES 8

struct stacks_style {
    bool shows_all, shows_ranks, shows_hosts;
};

void group_append_threads(struct buffer *line, const struct stack_group *group, struct stacks_style style);
/* Appends "running", or the wait with its targets and their holders. */
void group_append_state(struct buffer *line, const struct stack_group *group);
/* Each detail follows a semicolon. The listing's latest sample is `latest_age` seconds old. */
void group_append_details(struct buffer *line, const struct stack_group *group, double latest_age);
