#include "capture/launcher_watch.h"

#include "base/file.h"
#include "base/text.h"
#include "capture/command_words.h"
#include "capture/script_commands.h"

#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

/* The job waits while its scripts are read. */
#define MAX_SCRIPT_BYTES (256U << 10)
#define MAX_FILES_TRIED 32
#define DEEPEST_SCRIPT 4
#define MAX_LAUNCHERS 16

struct search {
    struct launcher_watch *watch;
    size_t bytes_left;
    int files_tried;
    bool may_change_path, may_change_folder;
};

static char *find_program(const char *word)
{
    if (!strchr(word, '/'))
        return file_find_program(word);
    return file_is_regular(word) ? xstrdup(word) : NULL;
}

static bool has_shell_line(const char *path)
{
    char line[128];
    if (!file_read_short(path, line, sizeof(line)) || !text_starts_with(line, "#!"))
        return false;
    line[strcspn(line, "\n")] = '\0';
    char **words = command_split_next(&(const char *){line + 2});
    bool is_shell = words[0] && command_is_shell(words[command_skip_wrappers(words)]);
    command_free(words);
    return is_shell;
}

/* Returns the shell script that a command runs, or NULL. The caller frees it. */
static char *script_file_of(char *const *words, struct search *search, int depth)
{
    bool takes_script = command_is_shell(words[0]) || word_is_in(words[0], " . source ");
    /* Looking up each command of a script on PATH would keep the job waiting. */
    if ((depth > 0 && !takes_script && !strchr(words[0], '/')) || search->files_tried++ >= MAX_FILES_TRIED)
        return NULL;
    if (takes_script) {
        size_t i = 1;
        while (words[i] && (words[i][0] == '-' || words[i][0] == '+'))
            i += strchr("oO", words[i][strlen(words[i]) - 1]) && words[i + 1] ? 2 : 1;
        /* Reading a pipe would take the script away from the shell. */
        return words[i] && file_is_regular(words[i]) ? xstrdup(words[i]) : NULL;
    }
    char *path = find_program(words[0]);
    if (path && has_shell_line(path))
        return path;
    free(path);
    return NULL;
}

static void add_launcher(struct launcher_watch *watch, char *const *words)
{
    size_t launched;
    const struct remote_launcher *launcher = remote_launcher_of(words, &launched);
    /* The name alone is a pattern of a case, or a function's. mpirun stays for as long as its work does. */
    if (!launcher || launcher->is_mpi || watch->called.count == MAX_LAUNCHERS || (!words[1] && launcher->operands >= 0))
        return;
    ARRAY_EACH (called, watch->called)
        if (text_equal(called->program, words[0]))
            return;
    *ARRAY_PUSH(watch->called) = (struct called_launcher){xstrdup(words[0]), launcher, .watch = -1};
}

static void note_changes_of_lookup(struct search *search, char *const *words)
{
    search->may_change_folder |= word_is_in(words[0], " cd pushd ");
    search->may_change_path |= word_is_in(words[0], " . source module ml conda spack ");
    for (; *words; words++)
        search->may_change_path |= text_starts_with(*words, "PATH=");
}

// NOLINTBEGIN(misc-no-recursion): scripts call scripts, and the depth is bounded.
static void search_command(struct search *search, char *const *command, int depth);

static void search_script(struct search *search, const char *script, int depth)
{
    char *commands = script_commands(script);
    for (const char *rest = commands; *rest;) {
        char **words = command_split_next(&rest), **command = words;
        while (*command && word_is_in(*command, " if then elif else while until do ! { command eval "))
            command++;
        if (*command) {
            note_changes_of_lookup(search, command);
            search_command(search, command, depth + 1);
        }
        command_free(words);
    }
    free(commands);
}

static void search_command(struct search *search, char *const *command, int depth)
{
    char *const *words = command + command_skip_wrappers(command);
    /* A launcher's file is never read, since another run may be watching it. */
    if (remote_launcher_is_named(text_basename(words[0]))) {
        add_launcher(search->watch, words);
        return;
    }
    if (depth >= DEEPEST_SCRIPT)
        return;
    const char *script = command_shell_script(words);
    char *path = script ? NULL : script_file_of(words, search, depth);
    struct buffer text = {0};
    if (path && file_read_all(path, search->bytes_left, &text)) {
        search->bytes_left -= text.size;
        script = buffer_text(&text);
    }
    if (script)
        search_script(search, script, depth);
    buffer_free(&text);
    free(path);
}
// NOLINTEND(misc-no-recursion)

static bool may_be_found_later(const struct search *search, const char *program)
{
    if (!strchr(program, '/'))
        return search->may_change_path;
    return strpbrk(program, "$~") || (program[0] != '/' && search->may_change_folder);
}

void launcher_watch_open(struct launcher_watch *watch, char *const *command)
{
    *watch = (struct launcher_watch){.inotify = -1};
    struct search search = {watch, MAX_SCRIPT_BYTES};
    if (command && command[0])
        search_command(&search, command, 0);
    ARRAY_EACH (called, watch->called) {
        char *path = find_program(called->program);
        called->is_absent = !path && !may_be_found_later(&search, called->program);
        if (path && watch->inotify < 0)
            watch->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
        if (path)
            called->watch = inotify_add_watch(watch->inotify, path, IN_OPEN | IN_ONESHOT);
        free(path);
    }
}

static const struct called_launcher *first_opened(const struct launcher_watch *watch)
{
    /* An event of a file has no name after it. */
    struct inotify_event event;
    while (watch->inotify >= 0 && read(watch->inotify, &event, sizeof(event)) == sizeof(event))
        ARRAY_EACH (called, watch->called)
            if (called->watch == event.wd && (event.mask & IN_OPEN))
                return called;
    return NULL;
}

static char *reason_for(const struct called_launcher *called, const char *evidence)
{
    return xformat("the script has a call of %s, which %s, so work may have started %s", text_basename(called->program),
                   evidence, called->launcher->place);
}

char *launcher_watch_close(struct launcher_watch *watch)
{
    const struct called_launcher *opened = first_opened(watch);
    char *reason = opened ? reason_for(opened, "was used on this machine meanwhile") : NULL;
    ARRAY_EACH (called, watch->called) {
        if (!reason && called->watch < 0 && !called->is_absent)
            reason = reason_for(called, "jobmeter could not watch");
        free(called->program);
    }
    free(watch->called.items);
    if (watch->inotify >= 0)
        close(watch->inotify);
    return reason;
}
