#include "compat/xprofiler/flags.h"

#include "base/text.h"
#include "base/words.h"

#include <stdio.h>
#include <string.h>

/* The viewer command lacks these flags of xprofiler's. */
static const struct foreign_flag {
    const char *word;
    const char *replacement; /* It is NULL for a flag that asks for what always happens. */
    const char *refusal;
} foreign_flags[] = {
    {"--zones", "--zone"},
    {"--auto-delete-on-failure-off", "--keep-on-failure"},
    {"--skip-creation-if-exists"},
    {"--quiet"},
    {"-q"},
    {"--help", "--help"},
    {"--gke", .refusal = "viewers on GKE are not supported; leave it out to use a VM"},
    {"--use-ssh-proxy", .refusal = "it needs a program that only Google has; try --tunnel-through-iap"},
    {"-u", .refusal = "it needs a program that only Google has; try --tunnel-through-iap"},
};

static const struct foreign_flag *find_foreign(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(foreign_flags); i++)
        if (text_equal(name, foreign_flags[i].word))
            return &foreign_flags[i];
    return NULL;
}

/* Python's parser takes any start of a flag's name that fits no other. */
static const struct flag *find_by_start(const struct command *subcommand, const char *start)
{
    const struct flag *found = NULL;
    size_t count = 0;
    for (const struct flag *flag = subcommand->flags; flag->name; flag++) {
        if (text_equal(flag->name, start))
            return flag;
        if (text_starts_with(flag->name, start) && ++count)
            found = flag;
    }
    return count == 1 ? found : NULL;
}

/* Adds what one word means. Returns 1 if that used up `next` too, else 0, or -1. */
static int translate_word(const struct command *subcommand, const char *word, const char *next, struct name_list *out,
                          struct error *err)
{
    const char *value = word + strcspn(word, "=");
    char name[64];
    snprintf(name, sizeof(name), "%.*s", (int)(value - word), word);
    const struct foreign_flag *foreign = find_foreign(name);
    bool is_long = text_starts_with(word, "--");
    const struct flag *flag = is_long ? find_by_start(subcommand, name + 2) : NULL;
    if (foreign && foreign->refusal)
        return error_set(err, "%s: %s", name, foreign->refusal);
    if (foreign && !foreign->replacement)
        return 0;
    if (is_long && !foreign && !flag) {
        bool takes_next = !*value && next && *next != '-';
        words_add(out, "--gcloud-flag=%s%s%s", word, takes_next ? "=" : "", takes_next ? next : "");
        return takes_next;
    }
    if (foreign)
        words_add(out, "%s%s", foreign->replacement, value);
    else if (flag)
        words_add(out, "--%s%s", flag->name, value);
    else if (*word == '-' && value == word + 2 && *value)
        words_add(out, "%s%s", name, value + 1); /* Python reads -l=PATH as -l PATH. */
    else
        words_add(out, "%s", word);
    if (!next || !command_flag_awaiting_value(subcommand, out->items[out->count - 1]))
        return 0;
    words_add(out, "%s", next);
    return 1;
}

int xprofiler_translate(const struct command *subcommand, struct name_list *words, struct error *err)
{
    struct name_list translated = {0};
    int used = 0;
    for (char **word = words_argv(words); used >= 0 && *word; word += used + 1)
        used = translate_word(subcommand, word[0], word[1], &translated, err);
    name_list_free(words);
    *words = translated;
    return used < 0 ? -1 : 0;
}

void xprofiler_print_flags(void)
{
    puts("\nxprofiler's --zones, --quiet, --skip-creation-if-exists and\n"
         "--auto-delete-on-failure-off work too. Any other long option goes to gcloud.");
}
