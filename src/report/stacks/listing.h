/* Lists the latest samples of a job's threads, from its nodes. */
#pragma once

#include "report/format.h"
#include "report/stacks/groups.h"

/* Start it with stack_lister_init. */
struct stack_lister {
    struct stack_listing listing; /* The owner frees it. */
    double now_unix;
    struct item_set group_keys;
    /* If it is set, only the processes that it accepts are listed. */
    bool (*accepts)(void *context, pid_t pid);
    void *context;
};

void stack_lister_init(struct stack_lister *lister);
/* Adds the threads that lived at each rank's last samples. */
void stack_lister_add_node(struct stack_lister *lister, const struct node *node);
/* Adds the nodes of the latest round, and says which run it is. */
int stack_lister_add_run(struct stack_lister *lister, const struct report *report, struct error *err);
/* Puts the most telling groups first. */
void stack_lister_finish(struct stack_lister *lister);
