/* Declares the enums and structs of the .def file that FIELDS names. model/describe.h makes their tables.
 *
 * STRUCT(name) ... END         gives struct name, with name_type(), name_init(), name_free() and name_copy().
 * OPTIONAL_STRUCT(name) ... END  also has `bool exists`. As an OBJECT that does not exist, it is null in JSON.
 * SPARSE_STRUCT(name) ... END  is optional too, and JSON leaves out all of its fields that are unknown.
 * CHOICES(name) CHOICE(CONSTANT, "in JSON", "in words")... END_CHOICES(name)  gives enum name and name_name().
 *
 * row                   member                unknown
 * FIGURE(name)          struct figure         !figure_known()
 * NUMBER(name)          double                NAN
 * INTEGER(name)         int                   NO_INTEGER
 * TEXT(name)            char *, owned         NULL
 * FLAG(name)            bool
 * ANSWER(name)          enum answer           ANSWER_UNKNOWN
 * ENUM(name, choices)   enum choices          the choice without a name
 * TEXTS(name)           struct name_list      `items` is NULL; ARRAY_RESERVE makes it known to be empty
 * INTEGERS(name)        struct integers
 * TAGS(name)            struct tags           only if it is nullable: as for TEXTS
 * OBJECT(name, type)    struct type
 * LIST(name, type)      an ARRAY of struct type
 * CAVEAT(name)          struct caveat name_caveat: the quality of the field in the row above, which is no FIGURE
 *
 * A row goes on with its label, unit, join over rounds and help, and then any other member of struct field by name.
 * A zeroed struct holds zeros, which are not unknown: always start one with name_init(). */
#include "model/object.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names that are declared.
#define DECLARE_STRUCT(name)                                                         \
    struct name;                                                                     \
    const struct object_type *name##_type(void);                                     \
    static inline struct name *name##_init(struct name *object)                      \
    {                                                                                \
        return object_init(name##_type(), object);                                   \
    }                                                                                \
    static inline void name##_free(struct name *object)                              \
    {                                                                                \
        object_free(name##_type(), object);                                          \
    }                                                                                \
    static inline struct name *name##_copy(struct name *to, const struct name *from) \
    {                                                                                \
        return object_copy(name##_type(), to, from);                                 \
    }                                                                                \
    struct name {
#define STRUCT(name) DECLARE_STRUCT(name)
#define OPTIONAL_STRUCT(name) DECLARE_STRUCT(name) bool exists;
#define SPARSE_STRUCT(name) OPTIONAL_STRUCT(name)
#define END \
    }       \
    ;
#define CHOICES(name) enum name {
#define CHOICE(constant, ...) constant,
#define END_CHOICES(set)                                  \
    }                                                     \
    ;                                                     \
    const struct choices *set##_choices(void);            \
    static inline const char *set##_name(enum set choice) \
    {                                                     \
        return set##_choices()->items[choice].name;       \
    }
#define FIGURE(name, ...) struct figure name;
#define NUMBER(name, ...) double name;
#define INTEGER(name, ...) int name;
#define TEXT(name, ...) char *name;
#define FLAG(name, ...) bool name;
#define ANSWER(name, ...) enum answer name;
#define ENUM(name, choices, ...) enum choices name;
#define TEXTS(name, ...) struct name_list name;
#define INTEGERS(name, ...) struct integers name;
#define TAGS(name, ...) struct tags name;
#define OBJECT(name, type, ...) struct type name;
#define LIST(name, type, ...)   \
    struct {                    \
        struct type *items;     \
        size_t count, capacity; \
        bool exists;            \
    } name;
#define CAVEAT(name) struct caveat name##_caveat;
// NOLINTEND(bugprone-macro-parentheses)

#include FIELDS

#undef DECLARE_STRUCT
#include "model/forget_rows.h"
