/* Finds keys that stand alone, by their issuer's prefix or by their random look. */
#include "base/memory.h"
#include "base/secrets/parts.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define TOKEN_CHARACTERS ALPHANUMERICS "_-+/"
#define SHORTEST_TOKEN 20
#define SHORTEST_TOKEN_WITH_SLASH 32
/* As much as git shows of a commit. */
#define KEPT_CHARACTERS 7
#define UUID_LENGTH 36
#define LONGEST_NAME 40
#define LONGEST_EXTENSION 11

struct composition {
    size_t capitals, small_letters, digits, hex_digits, separators, slashes;
    size_t pieces;   /* Runs of digits, of capitals, or of small letters after at most one capital. */
    size_t readable; /* Bytes in pieces that read as a word, an abbreviation or a date. */
};

static bool is_vowel(char c)
{
    return strchr("aeiouy", tolower((unsigned char)c)) != NULL;
}

static bool is_pronounceable(const char *piece, size_t length)
{
    size_t vowels = 0, rare = 0, consonants_in_row = 0;
    for (size_t i = 0; i < length; i++) {
        vowels += is_vowel(piece[i]);
        rare += strchr("jqxzkvw", tolower((unsigned char)piece[i])) != NULL;
        consonants_in_row = is_vowel(piece[i]) ? 0 : consonants_in_row + 1;
        if (consonants_in_row > 4)
            return false;
    }
    return length >= 3 && 5 * vowels >= length && 4 * rare <= length;
}

static size_t piece_length(const char *text, size_t length)
{
    size_t used = 1;
    if (isdigit((unsigned char)*text)) {
        while (used < length && isdigit((unsigned char)text[used]))
            used++;
    } else if (length > 1 && islower((unsigned char)text[1])) {
        while (used < length && islower((unsigned char)text[used]))
            used++;
    } else if (isupper((unsigned char)*text)) {
        while (used < length && isupper((unsigned char)text[used]) &&
               !(used + 1 < length && islower((unsigned char)text[used + 1])))
            used++;
    }
    return used;
}

static struct composition composition_of(const char *text, size_t length)
{
    struct composition is = {0};
    for (size_t i = 0; i < length; i++) {
        unsigned char c = (unsigned char)text[i];
        is.capitals += isupper(c) != 0;
        is.small_letters += islower(c) != 0;
        is.digits += isdigit(c) != 0;
        is.hex_digits += isxdigit(c) != 0;
        is.separators += !isalnum(c);
        is.slashes += c == '/';
    }
    for (size_t i = 0, size; i < length; i += size) {
        bool is_piece = isalnum((unsigned char)text[i]);
        size = is_piece ? piece_length(text + i, length - i) : 1;
        is.pieces += is_piece;
        if (isdigit((unsigned char)text[i]) ? size >= 6 : is_pronounceable(text + i, size))
            is.readable += size;
    }
    return is;
}

bool secret_looks_random(const char *text, size_t length)
{
    if (length < SHORTEST_TOKEN)
        return false;
    struct composition is = composition_of(text, length);
    if (is.hex_digits == length)
        return is.digits && is.digits < length;
    bool has_both_cases = 7 * is.capitals >= length && 7 * is.small_letters >= length;
    if (is.separators && (!has_both_cases || 7 * is.separators > length))
        return false;
    if (is.slashes && length < SHORTEST_TOKEN_WITH_SLASH)
        return false;
    return (has_both_cases || is.digits) && 2 * is.readable < length && is.pieces * (has_both_cases ? 4 : 7) >= length;
}

/* The digit or capital tells a token from a name such as hf_model_checkpoint. */
static size_t known_token_length(const char *text, size_t length)
{
    static const char *const prefixes[] = {
        "hf_",   "sk-",   "sk_live_", "sk_test_", "rk_live_", "ghp_",  "gho_",   "ghs_",   "ghu_",  "ghr_", "github_pat_",
        "AKIA",  "ASIA",  "xoxb-",    "xoxp-",    "xapp-",    "AIza",  "glpat-", "nvapi-", "pypi-", "npm_", "dckr_pat_",
        "gsk_",  "r8_",   "wandb_v1_"};
    static const char *const dotted[] = {"eyJ", "ya29.", "hvs.", "SG."};
    for (size_t i = 0; i < COUNT_OF(dotted); i++) {
        if (!text_starts_with(text, dotted[i]))
            continue;
        size_t whole = strspn(text, NAME_CHARACTERS);
        return whole >= SHORTEST_TOKEN ? whole : 0;
    }
    for (size_t i = 0; length >= SHORTEST_TOKEN && i < COUNT_OF(prefixes); i++) {
        if (!text_starts_with(text, prefixes[i]))
            continue;
        struct composition is = composition_of(text, length);
        bool is_name = !is.capitals && is.separators > 2 && 2 * is.readable > length;
        return (is.digits || is.capitals) && !is_name ? length : 0;
    }
    return 0;
}

static bool is_uuid(const char *text, size_t length)
{
    for (size_t i = 0; i < length && length == UUID_LENGTH; i++)
        if (i == 8 || i == 13 || i == 18 || i == 23 ? text[i] != '-' : !isxdigit((unsigned char)text[i]))
            return false;
    return length == UUID_LENGTH;
}

static bool has_extension(const char *end)
{
    size_t length = *end == '.' ? strspn(end + 1, SMALL_LETTERS DIGITS) : 0;
    return length && length <= LONGEST_EXTENSION && !isalnum((unsigned char)end[1 + length]);
}

/* As in "sha256:..." and "UUID=...". */
static bool is_labelled(const char *text, const char *run, bool is_id)
{
    const char *name = run - 1;
    if (run == text || *name != (is_id ? '=' : ':'))
        return false;
    while (name > text && run - name < LONGEST_NAME && isalnum((unsigned char)name[-1]))
        name--;
    return secret_name_is_of_identifier(name, (size_t)(run - name));
}

static void mark_after_start(const struct secret_word *word, const char *run, const char *from, const char *end)
{
    from = from > run + KEPT_CHARACTERS ? from : run + KEPT_CHARACTERS;
    secret_mark(word, from, (size_t)(end - from), MARK_RANDOM);
}

/* A run has no slash. It may be a key with a prefix, as in "key-3ax6...". */
static void mark_run(const struct secret_word *word, const char *run, size_t length)
{
    const char *end = run + length;
    bool is_id = is_uuid(run, length);
    if (length < SHORTEST_TOKEN || has_extension(end) || is_labelled(word->text, run, is_id))
        return;
    for (const char *part = run; part < end; part += strspn(part, ALPHANUMERICS) + 1) {
        if (secret_looks_random(part, strspn(part, ALPHANUMERICS))) {
            mark_after_start(word, run, part, end);
            break;
        }
    }
    if (is_id || secret_looks_random(run, length))
        mark_after_start(word, run, run, end);
}

/* A web address can carry a key in its path, as a webhook does. A file's path stays whole. */
static void mark_runs(const struct secret_word *word, const char *text, size_t length, bool is_address)
{
    if (!is_address && memchr(text, '/', length)) {
        if (strspn(text, TOKEN_CHARACTERS) == length && secret_looks_random(text, length))
            mark_after_start(word, text, text, text + length);
        return;
    }
    for (const char *at = text; at < text + length; at++) {
        size_t run = strspn(at, ALPHANUMERICS "_-+");
        mark_run(word, at, run);
        at += run;
    }
}

void secrets_mark_tokens(const struct secret_word *word)
{
    for (const char *at = word->text; *at;) {
        size_t length = strspn(at, ALPHANUMERICS "_-"), token = known_token_length(at, length);
        if (token && !has_extension(at + token))
            secret_mark(word, at, token, MARK_SECRET);
        at += token ? token : length ? length : 1;
    }
    bool is_address = false;
    for (const char *at = word->text; *at;) {
        size_t length = strspn(at, TOKEN_CHARACTERS ".~${}");
        is_address = is_address || text_starts_with(at, "http://") || text_starts_with(at, "https://");
        mark_runs(word, at, length, is_address);
        at += length;
        is_address = is_address && !strchr(BLANKS "\"'", *at);
        at += *at != '\0';
    }
}
