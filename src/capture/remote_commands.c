#include "capture/remote_commands.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/scan.h"
#include "base/secrets.h"
#include "base/text.h"
#include "capture/command_words.h"
#include "model/remote_launchers.h"

#include <string.h>

#define LARGEST_HOST_FILE (1U << 20)

static bool is_this_host(const char *name, size_t length, const char *host)
{
    char word[256];
    text_copy(word, length < sizeof(word) ? length + 1 : sizeof(word), name);
    size_t short_length = strcspn(host, ".");
    return !length || word_is_in(word, " localhost 127.0.0.1 ") ||
           (strcspn(word, ".") == short_length && strncmp(word, host, short_length) == 0);
}

/* The list is "a:2,b:2" on a command line, or lines such as "a slots=2" in a file. */
static bool names_other_host(const char *list, const char *host)
{
    for (const char *item = list; *item; item += *item != '\0') {
        item += strspn(item, " \t");
        if (!is_this_host(item, strcspn(item, ",:# \t\r\n"), host))
            return true;
        item += strcspn(item, *item == '#' ? "\n" : ",\n");
    }
    return false;
}

static bool file_names_other_host(const char *path, const char *host)
{
    struct buffer text = {0};
    /* Reading a pipe would take the list away from the launcher. */
    bool other = file_is_regular(path) && file_read_all(path, LARGEST_HOST_FILE, &text) &&
                 names_other_host(buffer_text(&text), host);
    buffer_free(&text);
    return other;
}

/* The mpiexec of Cray PALS starts all ranks through a daemon, also those on this host. */
static bool is_of_pals(const char *program)
{
    char *path = strchr(program, '/') ? xstrdup(program) : file_find_program(program);
    bool is = path && strstr(path, "/pals/");
    free(path);
    return is;
}

static bool mpi_leaves_host(char *const *words, size_t end, const char *host)
{
    for (size_t i = 1; i < end; i++) {
        char option[32];
        size_t length = strcspn(words[i], "=");
        const char *value = words[i][length] ? words[i] + length + 1 : words[i + 1];
        text_copy(option, length < sizeof(option) ? length + 1 : sizeof(option), words[i]);
        if (value && word_is_in(option, " -H -host --host -hosts --hosts "))
            return names_other_host(value, host);
        if (value && word_is_in(option, " -f -hostfile --hostfile -machinefile --machinefile "))
            return file_names_other_host(value, host);
    }
    const char *nodes = getenv("SLURM_JOB_NUM_NODES"), *node_file = getenv("PBS_NODEFILE");
    node_file = node_file ? node_file : getenv("LSB_DJOB_HOSTFILE");
    uint64_t count;
    return (nodes && scan_u64(&nodes, &count) && count > 1) || (node_file && file_names_other_host(node_file, host));
}

static char *advice_for(const struct remote_launcher *launcher, char *const *command, size_t position)
{
    if (launcher->operands < 0)
        return xstrdup("Put 'jobmeter run --' in front of the command that it starts, in its script or definition.");
    struct name_list masked = secrets_mask_command(command);
    struct buffer line = {0};
    buffer_add(&line, "With jobmeter installed there, run:");
    for (size_t i = 0; i <= masked.count; i++) {
        const char *word = i < masked.count ? masked.items[i] : NULL;
        if (i == position)
            buffer_add(&line, word ? " jobmeter run --" : " jobmeter run -- COMMAND");
        /* ssh hands its words to a shell there, which takes one layer of quotes off. */
        if (i == position && word && word_is_in("ssh", launcher->programs) && strpbrk(word, ";&|")) {
            struct buffer script = {0};
            text_append_quoted(&script, word);
            buffer_add(&line, " sh -c ");
            text_append_quoted(&line, buffer_text(&script));
            buffer_free(&script);
            continue;
        }
        if (word) {
            buffer_add(&line, " ");
            text_append_quoted(&line, word);
        }
    }
    name_list_free(&masked);
    return buffer_take(&line);
}

static bool detect_in(char *const *command, const char *host, struct remote_command *remote)
{
    size_t first = command_skip_wrappers(command);
    char *const *words = command + first;
    size_t launched;
    const struct remote_launcher *launcher = remote_launcher_of(words, &launched);
    bool uses_daemon = launcher && launcher->is_mpi && is_of_pals(words[0]);
    if (!launcher || (launcher->is_mpi && !uses_daemon && !mpi_leaves_host(words, launched, host)))
        return false;
    struct remote_launcher seen = *launcher;
    seen.place = uses_daemon ? "through the daemons of PALS" : seen.place;
    remote->reason = remote_launcher_reason(&seen, text_basename(words[0]));
    remote->advice = advice_for(launcher, command, first + launched);
    return true;
}

bool remote_command_detect(char *const *command, const char *host, struct remote_command *remote)
{
    if (detect_in(command, host, remote))
        return true;
    const char *script = command_shell_script(command + command_skip_wrappers(command));
    bool found = false;
    for (const char *rest = script; rest && *rest && !found;) {
        char **words = command_split_next(&rest);
        found = words[0] && detect_in(words, host, remote);
        command_free(words);
    }
    return found;
}
