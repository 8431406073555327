/* The rules behind base/secrets.h. Each marks bytes and changes no text, so none hides anything from the next.
 * Each takes time in proportion to the text, which can be megabytes long. */
#pragma once

#include "base/secrets/mask.h"
#include "base/text.h"

#include <stdbool.h>
#include <stddef.h>

/* A word that only looks random keeps this many characters, as many as git shows of a commit. */
#define KEPT_CHARACTERS 7

#define BLANKS " \t\r\n"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define SMALL_LETTERS "abcdefghijklmnopqrstuvwxyz"
#define ALPHANUMERICS SMALL_LETTERS CAPITALS DIGITS
#define NAME_CHARACTERS ALPHANUMERICS "_-."

enum secret_mark {
    MARK_NONE,
    MARK_RANDOM, /* It only looks random, and may be a hash. */
    MARK_SECRET,
};

struct secret_word {
    const char *text;
    unsigned char *marks; /* Each byte of the text has an enum secret_mark here. */
};

/* A name's secrecy is what it says about its value. */
enum secrecy {
    SECRECY_NONE,
    SECRECY_POSSIBLE, /* The value is secret if it looks like a password. */
    SECRECY_LIKELY,   /* The value is secret unless it looks like a path, a small number or a choice. */
    SECRECY_CERTAIN,
};

/* names.c defines the following. */
enum secrecy secret_name_rate(const char *name, size_t length);
/* Returns whether the name ends in a word such as "commit" or "id". */
bool secret_name_is_of_identifier(const char *name, size_t length);

/* values.c defines the following. */
#define LONGEST_JUDGED_VALUE 160
bool secret_value_needs_mask(enum secrecy secrecy, const char *value, size_t length);
/* Marks `length` bytes from `start`, which points into the word's text. */
void secret_mark(const struct secret_word *word, const char *start, size_t length, enum secret_mark mark);
/* Marks the value as secret if secret_value_needs_mask holds for it. */
bool secret_mark_value(const struct secret_word *word, enum secrecy secrecy, const char *value, size_t length);
/* Marks the key in a login such as "KEY:" or "KEY:x", where an API takes it in the user's place. */
void secret_mark_key_as_user(const struct secret_word *word, enum secrecy secrecy, const char *login, size_t length);

/* notations.c returns whether the text is a sweep's settings run together, or a molecule. Both look random. */
bool secret_is_notation(const char *text, size_t length);

/* randomness.c defines the following. */
#define SHORTEST_KEY 20
bool secret_looks_random(const char *text, size_t length);

/* tokens.c marks tokens with a well-known prefix, and random-looking words but for their start. */
void secrets_mark_tokens(const struct secret_word *word);

/* text.c marks NAME=VALUE, headers, JSON, URLs, SQL and private keys anywhere in the word. */
void secrets_mark_text(const struct secret_word *word);

/* programs.c marks what only the program's name shows to be secret, in one simple command. */
void secrets_mark_program_options(const struct secret_word *words, size_t count);
/* Marks "-pPASSWORD" and "-u USER:PASSWORD" for any program. */
void secrets_mark_common_options(const struct secret_word *words, size_t count);

/* commands.c applies the rules above to a command, and to the scripts within its words. */
void secrets_mark_command(const struct secret_word *words, size_t count);

/* variables.c marks the values of this process's secret variables, and of those in `others`, which each end with a
 * NUL. */
void secrets_mark_variable_values(const struct secret_word *words, size_t count, const struct buffer *others);
