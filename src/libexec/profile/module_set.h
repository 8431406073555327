/* All of the node's modules. It shares them among processes, and bounds their memory and their open files. */
#pragma once

#include "libexec/profile/module.h"
#include "profile/layers.h"

/* It is empty when all but `layers` is zeroed. */
struct module_set {
    struct layers *layers;
    bool has_noted_names, has_noted_lines; /* The layers have been told of a file that lacks these. */
    ARRAY(struct module *) modules;
    ARRAY(struct module *) used; /* The current sample has used these. */
    uint64_t sample;
    bool may_have_grown;
};

/* These are the modules that one process's samples have met. */
struct process_modules {
    struct module_set *set;
    struct address_space *space;
    struct range_table mapped;
    uint32_t code_version;
};

struct process_modules process_modules_new(struct module_set *set, struct address_space *space);
/* This ends the life of all the names that earlier samples have given. */
void process_modules_begin_sample(struct process_modules *process);
/* Returns false if the process has no code at the address. `found` is valid until the sample ends. */
bool process_modules_find(struct process_modules *process, uint64_t address, struct mapped_module *found);
void process_modules_end_sample(struct process_modules *process);
/* Leaves it empty, and fit for use. */
void process_modules_clear(struct process_modules *process);
