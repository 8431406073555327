/* Makes the tables of the .def file that FIELDS names. One source includes this, after the header that declares them.
 */
#include "model/object.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and initializers.
/* Each table stands in a function, so that its rows can call their struct `self`. */
#define DESCRIBE_STRUCT(name_, optional, sparse) \
    const struct object_type *name_##_type(void) \
    {                                            \
        typedef struct name_ self;               \
        static const char name[] = #name_;       \
        enum {                                   \
            IS_OPTIONAL = optional,              \
            IS_SPARSE = sparse                   \
        };                                       \
        static const struct field fields[] = {
#define STRUCT(name) DESCRIBE_STRUCT(name, false, false)
#define OPTIONAL_STRUCT(name) DESCRIBE_STRUCT(name, true, false)
#define SPARSE_STRUCT(name) DESCRIBE_STRUCT(name, true, true)
/* The empty row lets value_figure look for a CAVEAT after the last field. */
#define END                                                                                                            \
    {0}}                                                                                                               \
    ;                                                                                                                  \
    static const struct object_type type = {name, sizeof(self), fields, COUNT_OF(fields) - 1, IS_OPTIONAL, IS_SPARSE}; \
    return &type;                                                                                                      \
    }
#define CHOICES(set)                          \
    const struct choices *set##_choices(void) \
    {                                         \
        static const struct choice items[] = {
#define CHOICE(constant, ...) {__VA_ARGS__},
#define END_CHOICES(set)                                            \
    }                                                               \
    ;                                                               \
    static const struct choices choices = {items, COUNT_OF(items)}; \
    return &choices;                                                \
    }
#define ROW(name, kind, type, choices, ...) {#name, kind, offsetof(self, name), type, choices, __VA_ARGS__},
#define FIGURE(name, ...) ROW(name, FIELD_FIGURE, NULL, NULL, __VA_ARGS__)
#define NUMBER(name, ...) ROW(name, FIELD_NUMBER, NULL, NULL, __VA_ARGS__)
#define INTEGER(name, ...) ROW(name, FIELD_INTEGER, NULL, NULL, __VA_ARGS__)
#define TEXT(name, ...) ROW(name, FIELD_TEXT, NULL, NULL, __VA_ARGS__)
#define FLAG(name, ...) ROW(name, FIELD_FLAG, NULL, NULL, __VA_ARGS__)
#define ANSWER(name, ...) ROW(name, FIELD_ANSWER, NULL, NULL, __VA_ARGS__)
#define ENUM(name, set, ...) ROW(name, FIELD_CHOICE, NULL, set##_choices, __VA_ARGS__)
#define TEXTS(name, ...) ROW(name, FIELD_TEXTS, NULL, NULL, __VA_ARGS__)
#define INTEGERS(name, ...) ROW(name, FIELD_INTEGERS, NULL, NULL, __VA_ARGS__)
#define TAGS(name, ...) ROW(name, FIELD_TAGS, NULL, NULL, __VA_ARGS__)
#define OBJECT(name, of, ...) ROW(name, FIELD_OBJECT, of##_type, NULL, __VA_ARGS__)
#define LIST(name, of, ...) ROW(name, FIELD_LIST, of##_type, NULL, __VA_ARGS__)
#define CAVEAT(name) {#name, FIELD_CAVEAT, offsetof(self, name##_caveat)},
// NOLINTEND(bugprone-macro-parentheses)

#include FIELDS

#undef DESCRIBE_STRUCT
#undef ROW
#include "model/forget_rows.h"
