/* Finds keys that stand alone, by their issuer's prefix or by their random look. */
#include "base/secrets/parts.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define SHORTEST_FOLDER_NAME 3
#define SHORTEST_TOKEN_PART 16
#define UUID_LENGTH 36
#define LONGEST_NAME 40
#define LONGEST_EXTENSION 11

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !text_starts_with(text, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

/* `length` is that of the letters, digits, '_' and '-' at `text`. */
static size_t known_token_length(const char *text, size_t length)
{
    static const char *const dotted[] = {"eyJ", "ya29.", "hvs.", "SG.", NULL};
    static const char *const with_separators[] = {"sk-",    "sk_live_", "sk_test_",  "rk_live_",  "github_pat_",
                                                  "xoxb-",  "xoxp-",    "xapp-",     "AIza",      "glpat-",
                                                  "nvapi-", "pypi-Ag",  "dckr_pat_", "wandb_v1_", NULL};
    static const char *const with_long_part[] = {"hf_",  "ghp_", "gho_", "ghs_", "ghu_", "ghr_",
                                                 "AKIA", "ASIA", "npm_", "gsk_", "r8_",  NULL};
    if (starts_with_any(text, dotted)) {
        size_t whole = strspn(text, NAME_CHARACTERS);
        return whole >= SHORTEST_KEY ? whole : 0;
    }
    if (length < SHORTEST_KEY)
        return 0;
    /* These tell a token from a name such as hf_model_checkpoint or r8_alpha16_dropout005. */
    size_t part = 0;
    bool has_long_part = false;
    bool is_varied = false;
    for (size_t i = 0; i < length; i++) {
        part = isalnum((unsigned char)text[i]) ? part + 1 : 0;
        has_long_part = has_long_part || part >= SHORTEST_TOKEN_PART;
        is_varied = is_varied || isdigit((unsigned char)text[i]) || isupper((unsigned char)text[i]);
    }
    bool has_prefix =
        starts_with_any(text, with_separators) || (has_long_part && starts_with_any(text, with_long_part));
    if (!has_prefix || !is_varied)
        return 0;
    return strcspn(text, CAPITALS) >= length && secret_is_notation(text, length) ? 0 : length;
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

/* A label such as "sha256:" or "UUID=" shows that what follows is no key. */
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
    if (length < SHORTEST_KEY || has_extension(end) || is_labelled(word->text, run, is_id))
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

/* A path can have a random folder, but it starts with a word. */
static bool is_base64(const char *text, size_t length)
{
    const char *first = text + (*text == '/');
    size_t letters = strspn(first, SMALL_LETTERS);
    return strspn(text, ALPHANUMERICS "+/") == length && !(letters >= SHORTEST_FOLDER_NAME && first[letters] == '/') &&
           secret_looks_random(text, length);
}

/* A web address can carry a key in its path, as a webhook does. A file's path stays whole. */
static void mark_runs(const struct secret_word *word, const char *text, size_t length, bool is_address)
{
    if (!is_address && memchr(text, '/', length)) {
        if (is_base64(text, length))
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
        size_t length = strspn(at, NAME_CHARACTERS "+/~${}");
        is_address = is_address || text_starts_with(at, "http://") || text_starts_with(at, "https://");
        mark_runs(word, at, length, is_address);
        at += length;
        is_address = is_address && !strchr(BLANKS "\"'", *at);
        at += *at != '\0';
    }
}
