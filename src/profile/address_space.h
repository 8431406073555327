/* Another process's mappings and memory. Every read of a job's memory goes through here.
 * It reads /proc/PID/mem, since process_vm_readv would turn the pages that a forked child shares into copies. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct mapping {
    uint64_t start, end, offset;
    uint64_t device, inode;
    const char *path; /* It is "" for anonymous memory, and may end with " (deleted)". */
    bool is_executable;
    /* It is private and readable, and is no device's. Reading any other could run a driver's code. */
    bool is_ordinary;
};

struct mapped_pages {
    uint64_t all, private_writable;
};

struct address_space {
    pid_t pid;
    int memory; /* This is /proc/PID/mem, or -1 where that is refused. */
    int maps;
    char *paths;
    ARRAY(struct mapping) mappings; /* They are in rising order, and are valid until the next read or search. */
    uint32_t code_version;          /* It rises whenever the executable mappings of files have changed. */
    double read_time, read_cost;
    bool may_reread;

    /* The sizes in statm show cheaply whether the mappings have changed since they were read. */
    int statm_fd; /* It is as for job_process_read_file. */
    struct mapped_pages pages;
    bool is_suspect; /* A shared or a device's mapping may have taken the place of an ordinary one. */

    /* From Linux 6.11, the kernel describes a single mapping. It has vouched for this range in this tick. */
    bool can_query;
    uint64_t confirmed_start, confirmed_end;
};

/* Reading an unmapped address below another process's stack grows that stack, up to the reader's own limit. This lowers
 * the limit to less than the gap that the kernel leaves there. */
void address_space_limit_stack_growth(void);
/* It takes over `memory`. */
void address_space_open(struct address_space *space, pid_t pid, int memory);
/* Call this once in each tick in which the process has run. Returns false if it has ended or has called exec. */
bool address_space_begin_tick(struct address_space *space, double now);
/* Returns NULL if nothing is mapped there. At most once in a tick, that makes it read the mappings again. */
const struct mapping *address_space_find(struct address_space *space, uint64_t address);
/* Does the same for an executable mapping. A new library may lie where data has been. */
const struct mapping *address_space_find_code(struct address_space *space, uint64_t address);
/* Reads up to the end of the ordinary mapping that has `address`, and returns how much that was. */
size_t address_space_read_some(struct address_space *space, uint64_t address, void *data, size_t size);
/* Returns false unless all of it lies in ordinary mappings and could be read. */
bool address_space_read(struct address_space *space, uint64_t address, void *data, size_t size);
void address_space_close(struct address_space *space);
