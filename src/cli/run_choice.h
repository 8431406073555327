/* The flags --tag and --sort, by which `list` and `report` choose runs and order them. */
#pragma once

#include "command/command.h"
#include "model/summary.h"

// clang-format off
#define RUN_CHOICE_FLAGS \
    {"tag", 0, "KEY=VALUE", "take only the runs with this tag; may be repeated"}, \
    {"sort", 0, SORT_PLACEHOLDER, "sort by a result or a figure such as wall_seconds, largest first, or by a tag; " \
                                  "+KEY is smallest first and -KEY largest first; may be repeated"}
// clang-format on
#define SORT_PLACEHOLDER "[+-]KEY"

/* It is empty when zeroed. */
struct run_choice {
    struct tags wanted_tags;
    struct name_list sort;
    size_t taken, passed_over;
    const char *masked_key; /* Some run has this wanted tag only in masked form. */
};

bool run_choice_is_given(const struct invocation *invocation);
int run_choice_read(struct run_choice *choice, const struct invocation *invocation, struct error *err);
/* Returns whether the run has the wanted tags. If a mask hides the answer, `*doubt` is a clause to free, else NULL. */
bool run_choice_takes(struct run_choice *choice, const struct summary_run *run, char **doubt);
/* Fails if there were runs, and --tag left none. */
int run_choice_check(const struct run_choice *choice, struct error *err);
void run_choice_free(struct run_choice *choice);

/* Adds the keys that --sort takes, with the tags and results of the latest runs. */
void run_choice_list_keys(struct name_list *keys, const struct settings *settings);
