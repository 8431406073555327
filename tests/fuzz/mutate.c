/* Changing bytes mostly breaks the syntax. So half of the mutations replace whole values, by awkward ones. */
#include "base/memory.h"
#include "base/text.h"
#include "fuzz.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define MAX_REPLACEMENTS 6
#define LONG_TEXT_SIZE 1100

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);

static const char *const numbers[] = {
    "0",     "-1",     "1",      "2",          "0.5",        "1e-9",        "65536",
    "1e300", "-1e300", "1e-300", "2147483647", "4294967296", "-2147483648", "9223372036854775807",
    "1e18"};
static const char *const others[] = {"null",
                                     "true",
                                     "[]",
                                     "{}",
                                     "\"\"",
                                     "[null]",
                                     "[{}]",
                                     "[[1]]",
                                     "nan",
                                     "\"%s%n<&\\n\"",
                                     "\"0\"",
                                     "\"0/\"",
                                     "\"\xe2\x80\xae\"",
                                     "\"inf\""};

static bool is_in_number(uint8_t byte)
{
    return isdigit(byte) || byte == '.';
}

/* Finds the first number or quoted value from `*start` on, and returns its end. */
static size_t find_value(const uint8_t *data, size_t size, size_t *start)
{
    size_t at = *start;
    while (at < size && !isdigit(data[at]) &&
           !(data[at] == '"' && at >= 2 && (data[at - 1] == ':' || data[at - 2] == ':' || data[at - 1] == '[')))
        at++;
    *start = at;
    if (at < size && data[at] == '"') {
        const uint8_t *quote = memchr(data + at + 1, '"', size - at - 1);
        return quote ? (size_t)(quote + 1 - data) : size;
    }
    while (*start && is_in_number(data[*start - 1]))
        --*start;
    while (at < size && is_in_number(data[at]))
        at++;
    return at;
}

static size_t replace_value(uint8_t *data, size_t size, size_t most, unsigned *seed)
{
    char long_text[LONG_TEXT_SIZE] = "";
    memset(long_text, 'x', sizeof(long_text) - 1);
    long_text[0] = long_text[sizeof(long_text) - 2] = '"';
    size_t start = (size_t)rand_r(seed) % size, end = find_value(data, size, &start), pick = (size_t)rand_r(seed);
    int kind = rand_r(seed) % 16;
    const char *value = kind == 0  ? long_text
                        : kind < 6 ? others[pick % COUNT_OF(others)]
                                   : numbers[pick % COUNT_OF(numbers)];
    size_t length = strlen(value);
    if (start == size || size - (end - start) + length > most)
        return size;
    memmove(data + start + length, data + end, size - end);
    memcpy(data + start, value, length); // NOLINT(bugprone-not-null-terminated-result)
    return size - (end - start) + length;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    /* The edits are a few bytes before a long pickle, which has a target of its own. */
    if (size > HDF5_EDITS_SIZE && text_equal(getenv("FUZZ_TARGET"), "hdf5") && rand_r(&seed) % 4) {
        uint8_t *edit = data + (size_t)rand_r(&seed) % HDF5_EDITS_SIZE / 4 * 4;
        for (int i = 0; i < 4; i++)
            edit[i] = (uint8_t)rand_r(&seed);
        return size;
    }
    if (!size || rand_r(&seed) % 2)
        return LLVMFuzzerMutate(data, size, most);
    for (int left = rand_r(&seed) % MAX_REPLACEMENTS; left >= 0; left--)
        size = replace_value(data, size, most, &seed);
    return size;
}
