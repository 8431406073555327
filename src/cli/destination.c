#include "cli/destination.h"

#include "base/links.h"
#include "base/text.h"
#include "cli/input/input.h"
#include "cli/input/readers.h"
#include "store/folders.h"
#include "store/load.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void destination_warn_of_text(const struct invocation *invocation)
{
    const char *path = invocation_flag(invocation, "output"), *ending = path ? strrchr(text_basename(path), '.') : NULL;
    if (ending && !invocation_flag(invocation, "format") &&
        !text_is_one_of(ending, (const char *const[]){".txt", ".log", ".out", NULL}))
        say("warning: %s knows no format by the ending %s, so %s is plain text; --format chooses one",
            invocation->command->name, ending, path);
}

static bool stat_source(const char *source, struct stat *status)
{
    return (text_equal(source, "-") ? fstat(STDIN_FILENO, status) : stat(source, status)) == 0;
}

static bool is_a_source(const struct stat *file, char *const *sources)
{
    struct stat other;
    for (; *sources; sources++)
        if (stat_source(*sources, &other) && file_is_same(&other, file))
            return true;
    return false;
}

static bool has_a_pipe(char *const *sources)
{
    struct stat status;
    for (; *sources; sources++)
        if (stat_source(*sources, &status) && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
            return true;
    return false;
}

/* A pipe does not tell which file feeds it, as in "cat g.csv | jobmeter report - -o g.csv". Any file that reads as a
 * log or a summary may be the one. Files of whole runs cannot be piped. */
static bool may_feed_a_pipe(const struct invocation *invocation, const struct import_options *log_options, char *path,
                            bool is_a_summary)
{
    if (!has_a_pipe(invocation->operands) || reader_of_whole_runs(path))
        return false;
    struct input input;
    struct settings defaults;
    settings_init(&defaults);
    bool is_source = input_read_with(&input, &path, 1, &defaults, log_options, &(struct error){0}) == 0 &&
                     (input.run.nodes.count || !is_a_summary);
    input_free(&input);
    settings_free(&defaults);
    return is_source;
}

/* A report holds one run, and perun's files collect many. */
static bool holds_several_runs(const char *path)
{
    const struct reader *reader = reader_of_whole_runs(path);
    return reader && reader->holds_several_runs(path);
}

static bool is_own_descriptor(const char *path)
{
    char *target = link_resolve(path);
    bool is_own = link_own_descriptor(target) >= 0;
    free(target);
    return is_own;
}

int destination_check(const struct invocation *invocation, const struct import_options *log_options, bool is_a_summary,
                      struct error *err)
{
    const char *path = invocation_flag(invocation, "output");
    char real[PATH_MAX];
    struct stat file;
    if (!path || text_equal(path, "-")) {
        bool is_source = fstat(STDOUT_FILENO, &file) == 0 && S_ISREG(file.st_mode) && file.st_size > 0 &&
                         is_a_source(&file, invocation->operands);
        return is_source ? error_set(err, "standard output is a source, which the output would damage") : 0;
    }
    if (!realpath(path, real) || stat(real, &file) < 0 || !S_ISREG(file.st_mode))
        return 0;
    if (is_a_source(&file, invocation->operands) || text_ends_with(real, RECORDING_SUFFIX) ||
        (!is_a_summary && text_equal(text_basename(real), SUMMARY_FILE)) || holds_several_runs(real) ||
        (!is_own_descriptor(path) && may_feed_a_pipe(invocation, log_options, real, is_a_summary)))
        return error_set(err, "%s holds measurements, which the output would replace", path);
    return 0;
}
