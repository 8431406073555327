#include "capture/elsewhere.h"

#include "base/file.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/scan.h"
#include "base/secrets.h"
#include "base/text.h"
#include "capture/command_words.h"

#include <string.h>

#define LARGEST_HOST_FILE (1U << 20)

struct launcher {
    const char *programs;    /* Words with a blank on each side, as in the lists below. */
    const char *subcommands; /* NULL if it has none. */
    const char *place;
    const char *switches;      /* Options without a value. Any other takes the next word. */
    const char *double_takers; /* Options with two values. */
    int operands;              /* Words between the options and the command; -1 if it takes a script. */
    bool is_mpi;               /* Its options can be long with one dash, and it may well stay on this host. */
};

static const struct launcher launchers[] = {
    {" srun ", NULL, "through Slurm's daemons",
     " -l -u -v -K -k -O -Q -s -X -E -H -I -Z --label --unbuffered --verbose --pty --exclusive --overlap --exact "
     "--overcommit --oversubscribe --kill-on-bad-exit --no-kill --quiet --contiguous --multi-prog --preserve-env ",
     "", 0},
    {" aprun jsrun ibrun ", NULL, "on the compute nodes", " -q -B ", "", 0},
    {" flux ", " run submit ", "on the compute nodes", " -l -v --label-io --exclusive ", "", 0},
    {" sbatch qsub bsub ", NULL, "later, on the compute nodes", "", "", -1},
    {" mpirun mpiexec mpiexec.hydra mpirun.openmpi mpiexec.openmpi mpirun.mpich mpiexec.mpich orterun prterun ", NULL,
     "on other hosts",
     " -v -q -l --verbose --quiet --allow-run-as-root --oversubscribe -oversubscribe --tag-output --report-bindings "
     "--display-map --use-hwthread-cpus --timestamp-output --pernode -pernode -prepend-rank -genvall -envall ",
     " --mca -mca --gmca --prtemca --pmixmca -genv -env ", 0, true},
    {" docker nerdctl ", " run exec ", "in a container, under Docker's daemon",
     " -d -i -t -T -P -q --rm --detach --interactive --tty --privileged --init --read-only --publish-all --quiet "
     "--no-deps --service-ports --oom-kill-disable --no-healthcheck ",
     "", 1},
    {" docker docker-compose ", " up start ", "in a container, under Docker's daemon", "", "", -1},
    {" kubectl oc ", " run exec ", "in a pod", " -i -t -q --stdin --tty --rm --command --attach --quiet ", "", 1},
    {" ssh ", NULL, "on another host", " -4 -6 -A -a -C -f -g -K -k -M -N -n -q -s -T -t -v -X -x -Y -y ", "", 1},
};

static bool is_this_host(const char *name, size_t length, const char *host)
{
    char word[256];
    text_copy(word, length < sizeof(word) ? length + 1 : sizeof(word), name);
    size_t short_length = strcspn(host, ".");
    return !length || word_is_in(word, " localhost 127.0.0.1 ") ||
           (strcspn(word, ".") == short_length && strncmp(word, host, short_length) == 0);
}

/* "a:2,b:2" on a command line, or lines such as "a slots=2" in a file. */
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
    uint64_t count;
    return (nodes && scan_u64(&nodes, &count) && count > 1) || (node_file && file_names_other_host(node_file, host));
}

static size_t values_taken(const struct launcher *launcher, const char *option)
{
    bool is_cluster = option[1] != '-' && strlen(option) > 2 && !launcher->is_mpi;
    bool has_number = launcher->is_mpi && option[1] != '-' && strpbrk(option, "0123456789");
    if (strchr(option, '=') || is_cluster || has_number || word_is_in(option, launcher->switches))
        return 0;
    return word_is_in(option, launcher->double_takers) ? 2 : 1;
}

/* Where the launched command starts among `words`, which begin with the launcher. 0 if this is another subcommand. */
static size_t find_launched(const struct launcher *launcher, char *const *words)
{
    bool needs_subcommand = launcher->subcommands != NULL;
    int operands = launcher->operands;
    size_t i = 1;
    for (; words[i]; i++) {
        if (text_equal(words[i], "--"))
            return needs_subcommand ? 0 : i + 1 + (operands > 0 && words[i + 1]);
        if (words[i][0] == '-') {
            for (size_t values = values_taken(launcher, words[i]); values && words[i + 1]; values--)
                i++;
        } else if (needs_subcommand) {
            needs_subcommand = word_is_in(words[i], " container compose ");
            if (!needs_subcommand && !word_is_in(words[i], launcher->subcommands))
                return 0;
        } else if (operands-- <= 0) {
            break;
        }
    }
    return needs_subcommand ? 0 : i;
}

static char *advice_for(const struct launcher *launcher, char *const *command, size_t position)
{
    if (launcher->operands < 0)
        return xstrdup("Put 'jobmeter run --' in front of the command that it starts, in its script or definition.");
    json_t *masked = secrets_mask_command(command);
    struct buffer line = {0};
    buffer_add(&line, "With jobmeter installed there, run:");
    for (size_t i = 0; i <= json_array_size(masked); i++) {
        const char *word = json_string_value(json_array_get(masked, i));
        if (i == position)
            buffer_add(&line, word ? " jobmeter run --" : " jobmeter run -- COMMAND");
        /* ssh hands its words to a shell there, which takes one layer of quotes off. */
        if (i == position && word && text_equal(launcher->programs, " ssh ") && strpbrk(word, ";&|")) {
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
    json_decref(masked);
    return buffer_take(&line);
}

static bool detect_in(char *const *command, const char *host, struct elsewhere *elsewhere)
{
    size_t first = command_skip_wrappers(command);
    char *const *words = command + first;
    const char *program = text_basename(words[0]);
    for (const struct launcher *launcher = launchers; launcher < launchers + COUNT_OF(launchers); launcher++) {
        size_t launched = word_is_in(program, launcher->programs) ? find_launched(launcher, words) : 0;
        if (!launched || (launcher->is_mpi && !mpi_leaves_host(words, launched, host)))
            continue;
        elsewhere->reason = xformat("%s starts the work %s, where jobmeter cannot see it", program, launcher->place);
        elsewhere->advice = advice_for(launcher, command, first + launched);
        return true;
    }
    return false;
}

bool elsewhere_detect(char *const *command, const char *host, struct elsewhere *elsewhere)
{
    if (detect_in(command, host, elsewhere))
        return true;
    const char *script = command_shell_script(command + command_skip_wrappers(command));
    bool found = false;
    for (const char *rest = script; rest && *rest && !found;) {
        char **words = command_split_next(&rest);
        found = words[0] && detect_in(words, host, elsewhere);
        command_free(words);
    }
    return found;
}
