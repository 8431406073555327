/* The memory that a recorder shares with all the processes of its job. It holds running totals and no events, so a call
 * needs no system call, lock or allocation, and any number of calls fit. This folder uses libc alone.
 *
 * A job may link an older or newer library than the recorder, so under one MARK_MAGIC this layout only grows. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/un.h>

#define MARK_MAGIC 0x324b52414d4d4aULL
/* The name has the pid of the job's root process, since a recorder has a table for each rank. */
#define MARK_FILE_NAME "jobmeter-marks-%d."
/* A recording can lie inside another, as measure() does inside a run or another measure(). */
#define MAX_RECORDINGS 4
/* The first names keep their marks for good. Later ones share the spare marks, where the lightest makes way. */
#define FIXED_MARKS 256
#define SPARE_MARKS 1024
#define ALL_MARKS (FIXED_MARKS + SPARE_MARKS)
/* A name can lie only in one set of the spare marks. */
#define MARKS_IN_A_SET 16
#define MARK_SETS (SPARE_MARKS / MARKS_IN_A_SET)
#define MARK_NAME_SIZE 80
#define MARK_LONG_NAME_SIZE 1002
#define MARK_LONGEST_NAME (MARK_LONG_NAME_SIZE - 2)
#define MARK_CANDIDATES 5
#define MAX_RESULTS 256
#define MARK_DROPPED_WORDS (1U << 15U)
#define MAX_HOLDERS 1024
/* This holder never ends. It serves the shell, whose begin and end come from different processes. */
#define COMMON_HOLDER 0

/* A region's clock is one word, so that it changes at once: how many holders have it open, and below that the sum of
 * its closing times less its opening times, in ticks that wrap after 13 days. */
#define MARK_TICK_NANOSECONDS 64
#define MARK_TICK_BITS 44
#define MARK_TICK_MASK ((1ULL << MARK_TICK_BITS) - 1)

enum mark_kind {
    MARK_REGION = 1,
    MARK_COUNT = 2,
    MARK_RESULT = 3,
};

struct mark_caller {
    int holder;      /* It is COMMON_HOLDER in a process that has begun no region. */
    uint64_t thread; /* One bit stands for the thread within its process. */
};

/* A span is a time for which a region's clock ran: one call, unless calls overlap. What changes at each call lies in
 * the first cache line. */
struct mark {
    /*
     * The key is 0 while the mark is free, and 1 while its name is written. Then it is a hash, with the kind in the low
     * two bits.
     */
    _Alignas(64) _Atomic uint64_t key;
    _Atomic uint64_t calls; /* A count has only those at which it had a candidate of other threads. */
    _Atomic uint64_t clock;
    _Atomic uint64_t opened; /* The clock last started at this time, in whole ticks. */
    _Atomic uint64_t amount; /* It holds the bits of a double. */
    union {
        struct {
            /* This is the call time that the clock misses: the ends that did not stop it, less the begins that did not
             * start it. */
            _Atomic uint64_t overlap;
            _Atomic uint64_t spans;
            _Atomic uint64_t squared_spans; /* It holds the bits of a double. */
            _Atomic uint64_t longest_span;
            _Atomic uint64_t inverted_shortest_span;
            _Atomic uint64_t never_closed;
        };
        struct {
            /* A library that checks the candidates adds to this double, and an earlier one to `amount`. */
            _Atomic uint64_t checked_amount;
            _Atomic uint64_t candidates[MARK_CANDIDATES]; /* See candidates.h. */
        };
    };
    char name[MARK_NAME_SIZE]; /* It holds as much of the name as fits. The key covers all of it. */
    _Atomic uint64_t threads;  /* It has the bit of each thread that has begun the region. */
};

struct spare_mark {
    struct mark mark;
    /*
     * This holds the bits of a double, the weight of the mark whose place it took. Without it, a name whose many brief
     * calls add up would always be the next to go. This is the Space-Saving algorithm of Metwally, Agrawal and El
     * Abbadi.
     */
    _Atomic uint64_t inherited_weight;
    _Atomic uint32_t generation;  /* So many names have had this place. */
    _Atomic uint32_t lacks_calls; /* Its name may have been dropped before. */
};

/* Its pages take no memory until a job has a long name, or more names than fixed marks. */
struct mark_extension {
    _Atomic uint32_t locks[MARK_SETS];
    struct spare_mark spares[SPARE_MARKS];
    /* The key of each name that lost its place, or got none, sets a bit. */
    _Atomic uint64_t dropped[MARK_DROPPED_WORDS];
    char long_names[ALL_MARKS][MARK_LONG_NAME_SIZE];
    _Atomic uint32_t depths[MAX_HOLDERS][SPARE_MARKS];
};

/* They lie in the order in which their names came. A key is as in a mark, and a value holds the bits of a double. */
struct mark_results {
    _Atomic uint64_t keys[MAX_RESULTS], values[MAX_RESULTS];
    char names[MAX_RESULTS][MARK_LONG_NAME_SIZE];
};

struct mark_table {
    uint64_t magic;
    _Atomic uint32_t closed;      /* Its recording has ended. */
    _Atomic uint32_t overflowed;  /* A name found no room. */
    _Atomic uint32_t joined_late; /* A process had been making calls before it found this table. */
    _Atomic uint32_t ended_unbegun;
    _Atomic uint32_t holders_used; /* No holder at or above this has ever been taken. */
    uint32_t has_extension;        /* The recorder sets this. */
    _Atomic uint32_t uses_spares;
    _Atomic uint32_t has_evicted; /* A name made way for another. */
    _Atomic uint32_t
        announcements;    /* It rises when another recording begins, so that the job's processes look for it. */
    uint32_t has_results; /* The recorder sets this. One that does also reads `checked_amount`. */
    _Atomic uint32_t results_overflowed;
    _Alignas(128) struct mark marks[FIXED_MARKS];
    /* A holder is a process. Its own depths let a forked child's end leave its parent's region open, and let the
     * recorder close what a killed process left. */
    _Atomic pid_t holders[MAX_HOLDERS];
    _Atomic uint32_t depths[MAX_HOLDERS][FIXED_MARKS];
    union {
        struct mark_extension extension;
        struct mark_results results_without_extension;
    };
    struct mark_results results;
};

static inline struct mark_results *mark_results_of(struct mark_table *table)
{
    return table->has_extension ? &table->results : &table->results_without_extension;
}

/* The indexes of the spare marks follow those of the fixed ones. This is the end of those that may be in use. */
int mark_index_limit(const struct mark_table *table);

static inline struct mark *mark_at(struct mark_table *table, int index)
{
    return index < FIXED_MARKS ? &table->marks[index] : &table->extension.spares[index - FIXED_MARKS].mark;
}

/* It rises when the mark goes to another name. */
static inline uint32_t mark_generation(const struct mark_table *table, int index)
{
    return index < FIXED_MARKS ? 0 : atomic_load(&table->extension.spares[index - FIXED_MARKS].generation);
}

/* Returns how many calls of the region at `index` the holder has open. */
static inline _Atomic uint32_t *mark_depth_at(struct mark_table *table, int holder, int index)
{
    return index < FIXED_MARKS ? &table->depths[holder][index] : &table->extension.depths[holder][index - FIXED_MARKS];
}

/* Returns the kind of a mark with this key, or 0 if it is not ready. */
int mark_kind_of(uint64_t key);
double mark_load_double(const _Atomic uint64_t *bits);
void mark_store_double(_Atomic uint64_t *bits, double value);
/* Gives a count's total, and 0 for a region. */
double mark_amount(const struct mark *mark);
int mark_take_holder(struct mark_table *table, pid_t pid);

/* A recorder listens at the address of the process under which it records. Returns the address's length. */
socklen_t mark_address(struct sockaddr_un *address, pid_t root, int slot);
/* Calls `found` with a descriptor of the table of each recording that covers process `pid`, nearest first. */
void mark_find_tables(pid_t pid, void (*found)(int fd, void *context), void *context);
/* Maps a table, at `place` unless that is NULL. Returns NULL if it is none. */
struct mark_table *mark_map_table(int fd, struct mark_table *place);
