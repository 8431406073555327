#include "capture/timeout_command.h"

#include "base/text.h"
#include "base/units.h"
#include "capture/command_words.h"

#include <math.h>
#include <signal.h>
#include <string.h>

/* Long options may be shortened. */
static bool is_long_option(const char *word, const char *option)
{
    return strlen(word) > 2 && text_starts_with(option, word);
}

static bool is_cluster(const char *word)
{
    return word[0] == '-' && word[1] != '-';
}

static bool takes_next_word(const char *word)
{
    const char *letter = is_cluster(word) ? strpbrk(word, "ks") : NULL;
    return (letter && !letter[1]) || is_long_option(word, "--kill-after") || is_long_option(word, "--signal");
}

/* Returns the duration among timeout's arguments, or INFINITY if running out of it could not give the status 0. */
static double hidden_limit(char *const *arguments)
{
    bool preserves_status = false;
    double seconds;
    for (; *arguments && **arguments == '-'; arguments++) {
        const char *word = *arguments;
        preserves_status |=
            is_long_option(word, "--preserve-status") || (is_cluster(word) && word[strcspn(word, "pks")] == 'p');
        arguments += takes_next_word(word) && arguments[1];
    }
    return preserves_status && *arguments && parse_duration(*arguments, &seconds) && seconds > 0 ? seconds : INFINITY;
}

bool timeout_command_expired(char *const *command, const struct job *job, const struct reaper *reaper)
{
    if (job->wait_status != 0)
        return false;
    double limit = NAN;
    for (size_t i = 0, program = command_skip_wrappers(command); i < program; i++)
        if (text_equal(text_basename(command[i]), "timeout"))
            limit = fmin(limit, hidden_limit(command + i + 1));
    if (!isnan(limit))
        return job->ended - job->started >= limit;
    /* A script has replaced itself with timeout, so the duration is unknown. GNU's ignores each signal that it has sent
     * to its group, and SIGCONT is always among them. */
    return text_equal(job->name, "timeout") && (reaper->ignored_signals >> (SIGCONT - 1) & 1);
}
