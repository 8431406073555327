/* Finds secrets by their place in a command. A word with blanks in it is also read as a script, and so on inwards. */
#include "base/memory.h"
#include "base/secrets/parts.h"
#include "base/shell.h"
#include "base/text.h"

#include <string.h>
#include <strings.h>

#define DEEPEST_SCRIPT 5
#define COMMAND_ENDS "\n;&|()`"

/* The texts, marks and sources of a script's words lie one after another, with the same offsets. */
struct script {
    ARRAY(struct secret_word) words;
    struct buffer texts;
    unsigned char *marks;
    size_t *sources;
};

static void mark_words(const struct secret_word *words, size_t count, int depth);

static bool is_name(const char *text)
{
    return *text && !text[strspn(text, NAME_CHARACTERS)];
}

/* "DB.PASSWORD" is a key of a configuration. "db.password" and "server.key" may also be files. */
static enum secrecy secrecy_of_dotted(const char *name, enum secrecy secrecy, const char *previous)
{
    const char *last = strrchr(name, '.') + 1;
    if (*name == '.' || !secret_name_rate(last, strlen(last)))
        return SECRECY_NONE;
    if (!strpbrk(last, SMALL_LETTERS))
        return secrecy;
    bool is_clear = secrecy == SECRECY_CERTAIN || (secrecy == SECRECY_LIKELY && strchr(last, '_'));
    return is_clear && *previous != '-' ? SECRECY_LIKELY : SECRECY_POSSIBLE;
}

/* Returns what a word says about the next. Besides options, there are keys as in "aws configure set
 * aws_secret_access_key". */
static enum secrecy secrecy_of_next(const char *name, const char *previous, bool is_key)
{
    enum secrecy secrecy = is_name(name) ? secret_name_rate(name, strlen(name)) : SECRECY_NONE;
    if (!secrecy || is_key || *name == '-' || strcasecmp(name, "bearer") == 0 ||
        word_is_in(previous, " set --set SET setenv -env -genv "))
        return secrecy;
    if (strchr(name, '.'))
        return secrecy_of_dotted(name, secrecy, previous);
    /* The word is itself a value, as in "docker run -e HF_TOKEN image". */
    if (*previous == '-' || !*previous || word_is_in(previous, " export unset "))
        return SECRECY_NONE;
    return strchr(name, '_') && secrecy > SECRECY_POSSIBLE ? SECRECY_LIKELY : SECRECY_POSSIBLE;
}

static bool is_option(const char *text)
{
    return *text == '-' && (text[1] == '-' || strlen(text) == 2);
}

/* Cloud launchers take "--secret HF_TOKEN" as the name of a variable to hand on. */
static bool names_variable(const char *text, const char *previous)
{
    return word_is_in(previous, " --secret --secrets ") && !text[strspn(text, CAPITALS "_")] &&
           (text_ends_with(text, "_TOKEN") || text_ends_with(text, "_KEY"));
}

static void mark_values_after_names(const struct secret_word *words, size_t count)
{
    /* Keys and values take turns after "--opts", as yacs reads them. This is the place of the next value, or 0. */
    size_t paired = 0;
    for (size_t i = 1; i < count; i++) {
        const char *text = words[i].text, *name = words[i - 1].text;
        bool is_key = i == paired;
        if (text_starts_with(name, "--"))
            paired = word_is_in(name, " --opts --options --overrides --cfg-options ") ? i + 1 : 0;
        else if (is_key)
            paired += 2;
        /* A secret can look like a name, as in "mysql -pmypassword shop". */
        if (!*name || words[i - 1].marks[strlen(name) - 1])
            continue;
        if (!is_option(text) && !names_variable(text, name))
            secret_mark_value(&words[i], secrecy_of_next(name, i > 1 ? words[i - 2].text : "", is_key), text,
                              strlen(text));
    }
}

/* In a script, "TOKEN=x ./train" has a value that ends at the blank. */
static bool is_script(const char *text, const char *previous, bool is_remote)
{
    bool follows_c = *previous == '-' && previous[1] != '-' && text_ends_with(previous, "c");
    return strpbrk(text, BLANKS) && (follows_c || is_remote || word_is_in(previous, " --wrap --command "));
}

static void mark_assignment(const struct secret_word *word)
{
    const char *name = word->text;
    /* One assignment may follow another, as in "--env=TOKEN=x". */
    for (size_t length; (length = strspn(name, NAME_CHARACTERS)) && name[length] == '='; name += length + 1) {
        const char *value = name + length + 1;
        enum secrecy secrecy = secret_name_rate(name, length);
        if (secrecy) {
            secret_mark_value(word, secrecy, value, strlen(value));
            return;
        }
    }
}

/* A UUID after "--run-id" is no key. */
static bool is_announced_uuid(const char *text, const char *previous)
{
    return *previous == '-' && strchr(text, '-') && !text[strspn(text, DIGITS "abcdefABCDEF-")] &&
           secret_name_is_of_identifier(previous, strlen(previous));
}

static bool reads_password(const struct secret_word *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (word_is_in(words[i].text, " --password-stdin --with-token --passphrase-fd chpasswd passwd kinit ") ||
            (i && text_equal(words[i - 1].text, "sudo") && text_starts_with(words[i].text, "-S")))
            return true;
    return false;
}

/* Marks the password in "echo PASSWORD | docker login --password-stdin", or in the same with "<<< PASSWORD". */
static void mark_standard_input(const struct secret_word *words, size_t before, size_t count)
{
    if (!reads_password(words + before, count - before))
        return;
    bool is_printed = before > 1 && word_is_in(words[0].text, " echo printf yes ");
    for (size_t i = 1; i < count; i++)
        if ((is_printed && i == before - 1) || text_equal(words[i - 1].text, "<<<"))
            secret_mark_value(&words[i], SECRECY_CERTAIN, words[i].text, strlen(words[i].text));
}

/* A list such as ["mysql", "-pX"] is a command too. */
static const char *read_word(struct script *script, const char *text, const char *at, bool is_in_list)
{
    size_t start = script->texts.size;
    const char *end = shell_read_word(at, is_in_list ? BLANKS COMMAND_ENDS ",]" : BLANKS COMMAND_ENDS, &script->texts,
                                      script->sources + start);
    for (size_t i = start; i < script->texts.size; i++)
        script->sources[i] += (size_t)(at - text);
    buffer_append(&script->texts, "", 1);
    *ARRAY_PUSH(script->words) = (struct secret_word){script->texts.data + start, script->marks + start};
    return end;
}

static void mark_commands(struct script *script, const char *text, int depth)
{
    size_t previous = 0, first = 0;
    bool is_in_list = false;
    for (const char *at = text;;) {
        if (*at == '[' || (is_in_list && *at == ']'))
            is_in_list = *at++ == '[';
        else if (*at && strchr(is_in_list ? BLANKS "," : " \t\r", *at))
            at++;
        else if (text_starts_with(at, "\\\n"))
            at += 2;
        else if (!strchr(COMMAND_ENDS, *at))
            at = read_word(script, text, at, is_in_list);
        else {
            size_t count = script->words.count;
            if (count > first) {
                mark_words(script->words.items + first, count - first, depth);
                mark_standard_input(script->words.items + previous, first - previous, count - previous);
                previous = *at == '|' ? first : count;
                first = count;
            }
            if (!*at++)
                return;
        }
    }
}

static void mark_script(const struct secret_word *word, int depth)
{
    /* Each word takes at least one byte of the script, and adds at most its NUL. */
    size_t room = 2 * strlen(word->text) + 1;
    struct script script = {.marks = xcalloc(room, 1), .sources = xcalloc(room, sizeof(size_t))};
    /* The words point into it, so it must not move. */
    buffer_reserve(&script.texts, room);
    mark_commands(&script, word->text, depth);
    for (size_t i = 0; i < script.texts.size; i++) {
        /* Quotes and backslashes within a secret go with it. */
        size_t length = script.marks[i] && script.marks[i + 1] ? script.sources[i + 1] - script.sources[i] : 1;
        secret_mark(word, word->text + script.sources[i], length, script.marks[i]);
    }
    free(script.words.items);
    buffer_free(&script.texts);
    free(script.marks);
    free(script.sources);
}

static void mark_words(const struct secret_word *words, size_t count, int depth)
{
    bool is_remote = false;
    for (size_t i = 0; i < count; i++) {
        const struct secret_word *word = &words[i];
        const char *text = word->text, *previous = i ? words[i - 1].text : "";
        if (!is_script(text, previous, is_remote))
            mark_assignment(word);
        secrets_mark_text(word);
        if (depth < DEEPEST_SCRIPT && strpbrk(text, BLANKS "\"'"))
            mark_script(word, depth + 1);
        else if (!is_announced_uuid(text, previous))
            secrets_mark_tokens(word);
        is_remote = is_remote || text_equal(text_basename(text), "ssh");
    }
    secrets_mark_program_options(words, count);
    mark_values_after_names(words, count);
    secrets_mark_common_options(words, count);
}

void secrets_mark_command(const struct secret_word *words, size_t count)
{
    mark_words(words, count, 0);
}
