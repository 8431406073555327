/* Finds CPython in a process, and makes sure that it is a build whose layout is known. */
#pragma once

#include "profile/native.h"
#include "profile/python/layout.h"

struct python_runtime {
    struct address_space *space;
    const struct python_layout *layout;
    struct interpreter_code code;
    uint64_t address, code_type, string_type, bytes_type, frame_type;
    uint32_t threads_offset, gil_offset; /* These lie in an interpreter's state. */
    uint32_t pthread_tid_offset;         /* It is 0 unless the C library is glibc. */
};

enum runtime_search {
    RUNTIME_ABSENT,
    RUNTIME_STARTING,
    RUNTIME_DOUBTFUL, /* It has a problem that a library which is still being loaded would have too. */
    RUNTIME_REFUSED,
    RUNTIME_FOUND,
};

struct runtime_problem {
    char reason[160];
    const char *fix;
};

/* Judges by the names of the mapped files, for a process whose memory cannot be read. */
bool runtime_is_named_like_python(const struct address_space *space);
/* `problem` is set for a doubtful or refused one. */
enum runtime_search runtime_find(struct python_runtime *runtime, struct address_space *space,
                                 struct runtime_problem *problem);
/* Gives 0 for what cannot be read. */
uint64_t runtime_read_word(const struct python_runtime *runtime, uint64_t address);
