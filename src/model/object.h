/* Structs that describe their own fields, so that one piece of code can copy, free, read, write, join or show any.
 * A .def file has a row for each field; model/declare.h lists the kinds of rows. */
#pragma once

#include "base/lists.h"
#include "base/memory.h"
#include "model/figure.h"

#include <limits.h>

/* An INTEGER has this value while it is unknown. */
#define NO_INTEGER INT_MIN

static inline int integer_or(int value, int fallback)
{
    return value == NO_INTEGER ? fallback : value;
}

/* Gives NO_INTEGER for NAN, and for a number too large to be an index, a rank or a status. */
int integer_of(double number);
/* Gives NAN for NO_INTEGER. */
double number_of(int integer);

enum answer {
    ANSWER_UNKNOWN,
    ANSWER_NO,
    ANSWER_YES,
};

static inline enum answer answer_of(bool is_true)
{
    return is_true ? ANSWER_YES : ANSWER_NO;
}

enum field_kind {
    FIELD_FIGURE,
    FIELD_NUMBER,
    FIELD_INTEGER,
    FIELD_TEXT,
    FIELD_FLAG,
    FIELD_ANSWER,
    FIELD_CHOICE,
    FIELD_TEXTS,
    FIELD_INTEGERS,
    FIELD_TAGS,
    FIELD_OBJECT,
    FIELD_LIST,
    FIELD_CAVEAT,
};

enum unit {
    UNIT_NONE,
    UNIT_SECONDS,
    UNIT_BYTES,
    UNIT_BYTES_PER_SECOND,
    UNIT_PERCENT,
    UNIT_JOULES,
    UNIT_WATTS,
    UNIT_GRAMS,
    UNIT_CELSIUS,
    UNIT_HERTZ,
    UNIT_MONEY,
    UNIT_HOSTS,
    UNIT_RANKS,
    UNIT_CORES,
    UNIT_BALANCE, /* It is the mean over the maximum, from 0 to 1. */
    UNIT_RESULT,  /* It is a job's own score, of any size or sign. */
};

/* This says how several values of a field become one. */
enum join {
    JOIN_KEEP,     /* The value that the result already has stays. */
    JOIN_SUM,      /* Lists are put end to end. */
    JOIN_LARGEST,  /* Among choices, the one that is listed last wins. */
    JOIN_MEAN,     /* It is weighted by time. */
    JOIN_ANY,      /* A flag or an answer is true if any is. */
    JOIN_EACH,     /* Each field of an object, or each item of a list, joins by its own rule. */
    JOIN_IDENTITY, /* Items of a list are the same thing if all such fields are equal. */
};

struct choice {
    const char *name; /* One choice of each set has none, and stands for "unknown". */
    const char *label;
};

struct choices {
    const struct choice *items;
    size_t count;
};

/* Returns the choice with this name, or else the unknown one. */
int choice_find(const struct choices *choices, const char *name);

struct field {
    const char *name; /* It is the same in C and in JSON. */
    enum field_kind kind;
    unsigned offset;
    const struct object_type *(*type)(void); /* An OBJECT has this type, and so has each item of a LIST. */
    const struct choices *(*choices)(void);
    const char *label;
    enum unit unit;
    enum join over_rounds;
    const char *help;
    enum join over_parts; /* It says how ranks make a node, and nodes a run. */
    bool is_weight;       /* Over rounds, the means in its struct are weighted by it, and not by the round's time. */
    bool is_exact;        /* A number keeps all its digits, and is not rounded for storage. */
    bool is_omitted;      /* JSON leaves it out while it is unknown, false or empty. */
    bool is_nullable;     /* A LIST or TAGS that is unknown is null in JSON, and not empty. */
    bool is_never_null;   /* An OBJECT that does not exist is {} in JSON. */
    bool is_keyed;        /* A LIST is an object in JSON, whose keys are its items' first fields. */
    bool is_inlined; /* An OBJECT or a keyed LIST writes its keys among those of its parent. Nothing reads it back. */
    bool has_array_items; /* Each item of a LIST is an array of its values in JSON. */
    /* Unless this is 0, the object has a bool at this offset that keeps the field in JSON while it is empty. */
    unsigned is_stated_offset;
};

struct object_type {
    const char *name;
    size_t size;
    const struct field *fields;
    size_t count;
    bool is_optional; /* The struct starts with `bool exists`. */
    bool is_sparse;   /* Every field is omitted while it is unknown. */
};

/* Every LIST has this layout. It exists if it has items, or if `exists` says that it is known to be empty. */
struct list {
    void *items;
    size_t count, capacity;
    bool exists;
};

/* Walks a type's fields. It passes over each CAVEAT, which belongs to the field before it. */
#define FIELD_EACH(field_, type)                                                                               \
    for (const struct field *(field_) = (type)->fields; (field_) < (type)->fields + (type)->count; (field_)++) \
        if ((field_)->kind != FIELD_CAVEAT)

/* Makes every field unknown, without freeing anything, and returns `object`. */
void *object_init(const struct object_type *type, void *object);
/* Frees what the object holds, and leaves every field unknown. */
void object_free(const struct object_type *type, void *object);
/* Makes `to` a deep copy, without freeing what it held, and returns it. */
void *object_copy(const struct object_type *type, void *to, const void *from);
/* Rounds every number and mends every text as JSON would, so that a report is the same from a run and from its saved
 * summary. */
void object_round(const struct object_type *type, void *object);

void *list_item(const struct list *list, const struct object_type *type, size_t index);
/* Adds an item that exists, with every field unknown. It moves the earlier items. */
void *list_add(struct list *list, const struct object_type *type);

/* A value is a field of one object. */
struct value {
    const struct field *field; /* It is NULL where a search found nothing. */
    void *object;
};

/* Names a field by its member, so that a misspelt one does not compile: FIELD_OF(summary_job, cpu_seconds). */
#define FIELD_OF(type, member) field_at(type##_type(), offsetof(struct type, member))
/* Does the same in one object. The member may lie in a nested OBJECT: VALUE_OF(summary, summary, job.cpu_seconds). */
#define VALUE_OF(type, object, member) \
    value_at(type##_type(), (const struct type *){object}, offsetof(struct type, member))

/* Finds the innermost field at an offset. `object` may be NULL. */
struct value value_at(const struct object_type *type, const void *object, size_t offset);
const struct field *field_at(const struct object_type *type, size_t offset);
/* Finds a field by a name from outside the program. Returns NULL if there is none. */
const struct field *field_find(const struct object_type *type, const char *name);

static inline void *value_address(struct value value)
{
    return (char *)value.object + value.field->offset;
}

/* A FLAG is always known, and so are a list and tags unless they are nullable. */
bool value_is_known(struct value value);
/* Gives a FIGURE, NUMBER or INTEGER with its quality. Of any other field it gives only the quality. */
struct figure value_figure(struct value value);
/* Compares two values of one field, other than an OBJECT or a LIST. Unknown values are equal. */
bool value_equal(struct value a, struct value b);
/* Replaces the value in `to` by a deep copy of that in `from`. Both are of one field. */
void value_assign(struct value to, struct value from);
