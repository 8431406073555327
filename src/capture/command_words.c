#include "capture/command_words.h"

#include "base/buffer.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/secrets.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define LONGEST_NAME 64

size_t command_skip_wrappers(char *const *command)
{
    static const char wrappers[] = " env nice ionice nohup time timeout stdbuf sudo taskset numactl chrt setsid exec ";
    size_t i = 0;
    for (bool wrapped = false; command[i]; i++) {
        const char *word = command[i];
        bool is_argument = word[0] == '-' || isdigit((unsigned char)word[0]);
        if (word_is_in(text_basename(word), wrappers))
            wrapped = true;
        else if (wrapped && word_is_in(word, " -u -g -s -k -C --user --group --signal --kill-after --unset --chdir ") &&
                 command[i + 1])
            i++;
        else if (!(wrapped && is_argument) && !(strchr(word, '=') && word[0] != '.' && word[0] != '/'))
            return i;
    }
    return 0;
}

bool command_is_shell(const char *program)
{
    return word_is_in(text_basename(program), " sh bash dash zsh ksh ");
}

const char *command_shell_script(char *const *command)
{
    if (!command_is_shell(command[0]))
        return NULL;
    for (size_t i = 1; command[i] && command[i][0] == '-'; i++)
        if (command[i][1] != '-' && strchr(command[i], 'c'))
            return command[i + 1];
    return NULL;
}

static char *next_word(const char **script)
{
    struct buffer word = {0};
    *script = shell_read_word(*script, " \t\n;&|", &word, NULL);
    return buffer_take(&word);
}

char **command_split_next(const char **script)
{
    ARRAY(char *) words = {0};
    *script += strspn(*script, " \t\n;&|");
    for (; **script && !strchr("\n;&|", **script); *script += strspn(*script, " \t"))
        *ARRAY_PUSH(words) = next_word(script);
    *ARRAY_PUSH(words) = NULL;
    return words.items;
}

static bool is_script(const char *word)
{
    const char *extension = strrchr(word, '.');
    return extension && word[0] != '-' && !strpbrk(word, " \n=") &&
           word_is_in(extension, " .py .sh .R .r .jl .js .pl .rb .lua .jar ");
}

static bool is_interpreter(const char *program)
{
    return text_starts_with(program, "python") || text_starts_with(program, "pypy") ||
           word_is_in(program,
                      " sh bash dash zsh ksh Rscript julia node perl ruby lua java torchrun accelerate deepspeed "
                      "uv poetry conda ");
}

static bool is_launcher(const char *program)
{
    return text_starts_with(program, "mpirun") || text_starts_with(program, "mpiexec") || text_equal(program, "srun");
}

/* An interpreter is passed over, for the script that may follow. */
static bool is_program_file(const char *word)
{
    return strchr(word, '/') && !is_interpreter(text_basename(word)) && file_is_regular(word) &&
           access(word, X_OK) == 0;
}

/* Returns the position of the word that the job is named after. */
static size_t naming_word(char *const *command)
{
    size_t chosen = 0;
    const char *program = text_basename(command[0]);
    bool launches = is_launcher(program), runs_another = launches || is_interpreter(program);
    for (size_t i = 1; runs_another && command[i] && !text_equal(command[i], "-c"); i++) {
        if (i == 1 && text_equal(command[i], "-m") && command[i + 1])
            chosen = i + 1;
        /* Some file systems make every file executable. */
        if (launches &&
            word_is_in(command[i - 1], " -f -F -hostfile --hostfile -machinefile --machinefile --nodefile "))
            continue;
        if (is_script(command[i]) || (launches && is_program_file(command[i])))
            return i;
    }
    return chosen;
}

/* Words that look random may differ only in what is masked, so a checksum tells them apart. It leaves out what is
 * known to be secret, since a short password could be found from it. Takes over `name`. */
static char *with_checksum(char *name, char *const *command, size_t position, const char *masked)
{
    struct name_list words = secrets_mask_command_keeping_random(command);
    const char *whole = text_basename(words.items[position]);
    if (!text_equal(whole, masked)) {
        char *distinct = xformat("%.*s-%08lx", (int)(strstr(name, MASK) - name), name,
                                 crc32_z(0, (const Bytef *)whole, strlen(whole)));
        free(name);
        name = distinct;
    }
    name_list_free(&words);
    return name;
}

char *command_default_name(char *const *command)
{
    size_t position = command_skip_wrappers(command);
    position += naming_word(command + position);
    /* The words after it cannot show it to be a secret, and may be many. */
    char **start = xcalloc(position + 2, sizeof(*start));
    memcpy((void *)start, (const void *)command, (position + 1) * sizeof(*start));
    struct name_list masked = secrets_mask_command(start);
    const char *chosen = text_basename(masked.items[position]);
    size_t length = is_script(chosen) ? (size_t)(strrchr(chosen, '.') - chosen) : strlen(chosen);
    char *name = xformat("%.*s", TEXT_AT_MOST(length < LONGEST_NAME ? length : LONGEST_NAME, chosen));
    if (strstr(name, MASK))
        name = with_checksum(name, start, position, chosen);
    free((void *)start);
    name_list_free(&masked);
    text_make_printable(name);
    for (char *c = name; *c; c++)
        if ((!(*c & 0x80) && !isalnum((unsigned char)*c) && !strchr("._+-", *c)) || (c == name && strchr(".-", *c)))
            *c = '_';
    if (*name)
        return name;
    free(name);
    return xstrdup("job");
}

char **command_copy(char *const *command)
{
    ARRAY(char *) words = {0};
    for (; *command; command++)
        *ARRAY_PUSH(words) = xstrdup(*command);
    *ARRAY_PUSH(words) = NULL;
    return words.items;
}

char **command_masked(char *const *command)
{
    char **copy = command_copy(command);
    struct name_list masked = secrets_mask_command(command);
    /* Other words may differ only by bytes that are not UTF-8. */
    for (size_t i = 0; copy[i]; i++)
        if (strstr(masked.items[i], MASK))
            text_set(&copy[i], masked.items[i]);
    name_list_free(&masked);
    return copy;
}

void command_free(char **command)
{
    for (char **word = command; *word; word++)
        free(*word);
    free((void *)command);
}
