/* The system calls that can block, and how each one tells what it waits for. */
#pragma once

#include "profile/waits/query.h"

struct call_rule;
typedef void call_describer(struct query *query, const struct call_rule *rule, struct wait *wait);

#define NO_ARGUMENT (-1)

struct call_rule {
    call_describer *describe; /* Where it is NULL, `kind` and `target` say all. */
    /* These are the places of two arguments, whose meaning each describer gives. */
    signed char first, second;
    enum wait_kind kind;
    const char *target;
    signed char time_limit; /* Unless this is 0, the argument at this place points to a time limit or is NULL. */
    bool writes;
};

/* Returns false outside a call, and for a 32-bit program, whose calls have other numbers. */
bool call_has_native_number(const struct system_call *call);
/* Returns NULL unless the call has a native number that the table knows. */
const struct call_rule *call_rule_find(const struct system_call *call);

bool call_has_time_limit(const struct call_rule *rule, const uint64_t *arguments);

/* `first` is the descriptor. */
call_describer describe_descriptor_call, describe_file_call, describe_connect, describe_flock, describe_fcntl;
/* `first` is the descriptor that is read, and `second` the one that is written. */
call_describer describe_transfer;
/* `first` is the path, and `second` the descriptor of the folder where it starts. */
call_describer describe_path_call;
/* `first` is an address. */
call_describer describe_mapped_file;
/* `first` is a timeout in milliseconds, or `second` points to one. */
call_describer describe_poll, describe_select, describe_epoll;
call_describer describe_futex, describe_wait4, describe_waitid, describe_sigsuspend, describe_vfork, describe_clone;
