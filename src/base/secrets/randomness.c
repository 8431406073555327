/* Tells a random key from a name. A name alternates vowels and common consonants, and seldom changes between small
 * letters, capitals and digits. So each character is evidence for one or the other, given the character before it. */
#include "base/secrets/parts.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* Names with separators are far more varied than those without, and capitals alone give the least evidence. */
#define BITS_WITH_SEPARATORS 6
#define BITS_WITHOUT_SEPARATORS 4
#define BITS_WITH_CAPITALS_ALONE 0

enum kind {
    VOWEL,
    COMMON,
    RARE,
    CAPITAL_VOWEL,
    CAPITAL_COMMON,
    CAPITAL_RARE,
    DIGIT,
    SEPARATOR,
    KIND_COUNT
};

/* A key can draw from this many characters of each kind. Base64 has two separators. */
static const int kind_sizes[KIND_COUNT] = {5, 11, 10, 5, 11, 10, 10, 2};

/* Each entry says how often, in percent, the column's kind follows the row's in a name. They were counted in the
 * identifiers, paths and model names of machine-learning repositories. */
// clang-format off
static const int follows_in_names[KIND_COUNT][KIND_COUNT] = {
    [VOWEL]          = {12, 66,  9,  1,  3,  1,  1,  8},
    [COMMON]         = {42, 30,  5,  1,  3,  1,  4, 15},
    [RARE]           = {48, 20,  2,  1,  2,  1,  9, 17},
    [CAPITAL_VOWEL]  = { 1, 21,  2, 13, 39,  6,  5, 13},
    [CAPITAL_COMMON] = {25,  9,  1, 18, 23,  4,  5, 15},
    [CAPITAL_RARE]   = {23,  3, 10, 10, 13,  3,  4, 35},
    [DIGIT]          = { 1,  3,  6,  1,  4, 15, 46, 25},
    [SEPARATOR]      = { 8, 28, 11,  7, 19,  7, 19,  1},
};
// clang-format on

struct alphabet {
    bool has_small_letters, has_capitals, has_digits, has_separators, is_hexadecimal;
};

static enum kind kind_of(unsigned char c)
{
    if (!isalpha(c))
        return isdigit(c) ? DIGIT : SEPARATOR;
    enum kind kind = strchr("aeiou", tolower(c)) ? VOWEL : strchr("cdghlmnprst", tolower(c)) ? COMMON : RARE;
    return isupper(c) ? kind + CAPITAL_VOWEL : kind;
}

static struct alphabet alphabet_of(const char *text, size_t length)
{
    struct alphabet alphabet = {.is_hexadecimal = true};
    for (size_t i = 0; i < length; i++) {
        unsigned char c = (unsigned char)text[i];
        alphabet.has_small_letters |= islower(c) != 0;
        alphabet.has_capitals |= isupper(c) != 0;
        alphabet.has_digits |= isdigit(c) != 0;
        alphabet.has_separators |= !isalnum(c);
        alphabet.is_hexadecimal &= isxdigit(c) != 0;
    }
    return alphabet;
}

static bool is_in(const struct alphabet *alphabet, enum kind kind)
{
    if (kind >= DIGIT)
        return kind == DIGIT || alphabet->has_separators;
    return kind >= CAPITAL_VOWEL ? alphabet->has_capitals : alphabet->has_small_letters;
}

/* Returns the logarithm of how much likelier the text is as a draw from its alphabet than as a name. */
static double bits_of_evidence(const char *text, size_t length, const struct alphabet *alphabet)
{
    double size = 0, row_totals[KIND_COUNT] = {0}, bits = 0;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (!is_in(alphabet, kind))
            continue;
        size += kind_sizes[kind];
        for (enum kind row = 0; row < KIND_COUNT; row++)
            row_totals[row] += follows_in_names[row][kind];
    }
    for (size_t i = 1; i < length; i++) {
        enum kind previous = kind_of((unsigned char)text[i - 1]), kind = kind_of((unsigned char)text[i]);
        bits += log2(kind_sizes[kind] / size * row_totals[previous] / follows_in_names[previous][kind]);
    }
    return bits;
}

bool secret_looks_random(const char *text, size_t length)
{
    if (length < SHORTEST_KEY || secret_is_notation(text, length))
        return false;
    struct alphabet alphabet = alphabet_of(text, length);
    bool has_letters = alphabet.has_small_letters || alphabet.has_capitals;
    if (alphabet.is_hexadecimal)
        return alphabet.has_digits && has_letters;
    /* Letters of one case alone may be a sequence of bases or amino acids. */
    if (!(alphabet.has_small_letters && alphabet.has_capitals) && (alphabet.has_separators || !alphabet.has_digits))
        return false;
    return bits_of_evidence(text, length, &alphabet) > (alphabet.has_separators      ? BITS_WITH_SEPARATORS
                                                        : alphabet.has_small_letters ? BITS_WITHOUT_SEPARATORS
                                                                                     : BITS_WITH_CAPITALS_ALONE);
}
