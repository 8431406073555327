/* These are the numbers that the profile's encoder and decoder share. docs/file-format.md is the specification. */
#pragma once

#define LONGEST_GENERATION_SECONDS 3600.0
/* A payload has to fit in one message between processes. */
#define MAX_PROFILE_PAYLOAD 65536
#define MAX_PROFILE_NUMBER 262143
#define MAX_IDLE_A_SECTION 8192
#define MAX_ITEM_FIELDS 5
#define WHOLE_QUEUED_SHARE 1000
/* A reader takes any higher number for one from a later release. */
#define LAST_CODE_LANGUAGE LANGUAGE_RUST
#define LAST_WAIT_KIND WAIT_OTHER

enum profile_packing {
    PROFILE_PLAIN,
    PROFILE_DEFLATED,
};

/* All before SECTION_SLICE are the dictionary's tables. */
enum profile_section {
    SECTION_NONE,
    SECTION_TEXTS,
    SECTION_FRAMES,
    SECTION_STACKS,
    SECTION_THREADS,
    SECTION_ACTIVITIES,
    SECTION_IDLE,
    SECTION_SLICE,
};

enum row_flag {
    ROW_HAS_ENDED = 1 << 0,
    ROW_HAS_SAMPLE_TIME = 1 << 1,
    ROW_FLAG_BITS = 2,
};

enum count_flag {
    COUNT_HAS_CORRECTION = 1 << 0,
    COUNT_HAS_SAMPLES = 1 << 1,
    COUNT_FLAG_BITS = 2,
};

/* This thread has not run for a whole slice. It is defined once, and then costs next to nothing until it runs. */
struct idle_thread {
    unsigned thread, activity;
    unsigned last_ran_seconds, last_ran_milliseconds;
};

static inline unsigned profile_field_count(enum profile_section table)
{
    static const unsigned counts[SECTION_SLICE] = {
        [SECTION_FRAMES] = 5, [SECTION_STACKS] = 2, [SECTION_THREADS] = 5, [SECTION_ACTIVITIES] = 5, [SECTION_IDLE] = 4,
    };
    return counts[table];
}
