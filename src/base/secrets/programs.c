/* Options and operands that are secret only for certain programs: mysql's -p is a password, and ssh's a port. */
#include "base/memory.h"
#include "base/secrets/parts.h"
#include "base/shell.h"
#include "base/text.h"

#include <string.h>

#define SHORTEST_LOGIN_PASSWORD 2
#define SHORTEST_JOINED_PASSWORD 6

struct program {
    const char *names;
    const char *passwords; /* These short options have a secret value. */
    const char *logins;    /* Those whose value is a user, then one of `separators`, then a password. */
    const char *separators;
    const char *switches;    /* These have no value, and may stand in front in a cluster. */
    const char *words;       /* A secret follows these long options and subcommands. */
    int skipped;             /* This many operands lie between such a word and the secret. */
    bool is_joined_only;     /* "-p VALUE" asks for the password, and VALUE is something else. */
    bool runs_command;       /* Its options end at the first operand. */
    bool has_login_operand;  /* It takes "user/password@database". */
    bool ends_with_password; /* With -b, its last word is one. */
    bool has_plain_options;  /* Its -u and -p hold no secret, however the value looks. */
};

static const struct program programs[] = {
    {" mysql mysqldump mysqladmin mysqlimport mysqlshow mysqlcheck mysqlpump mysqlslap mysqlbinlog mysqlsh mariadb "
     "mariadb-dump mariadb-admin mariadb-import mariabackup xtrabackup mycli ",
     "p", .switches = "ABCENcdfnqrstv", .words = " password ", .is_joined_only = true},
    {" 7z 7za 7zr 7zz rar unrar ", "p", .switches = "h", .is_joined_only = true},
    {" sshpass ", "p", .switches = "v", .runs_command = true},
    {" redis-cli redis-benchmark valkey-cli keydb-cli ", "a", .switches = "c", .words = " AUTH auth "},
    {" zip unzip zipcloak ", "P", .switches = "0123456789ejoqrtuv"},
    {" curl ", NULL, "uUE", ":", "#0346BGIJLMNORSZafgijklnpqsv", " -b "},
    {" ab ", NULL, "AP", ":"},
    {" http https xh ", NULL, "a", ":"},
    {" lftp ", NULL, "u", ",:"},
    {" smbclient smbcacls smbget smbmap rpcclient net winexe ", NULL, "U", "%"},
    {" mongo mongosh mongodump mongorestore mongoexport mongoimport mongostat cqlsh beeline cypher-shell twine "
     "rdesktop useradd usermod ncftp ncftpget ncftpput mqttx rabbitmqadmin couchbase-cli ",
     "p"},
    {" sqlcmd bcp osql tsql ipmitool mosquitto_pub mosquitto_sub ", "P"},
    {" ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd vsql ", "w", .switches = "LZvx"},
    {" snmpwalk snmpget snmpset snmpbulkwalk ", "cAX"},
    {" ssh-keygen ", "NP", .switches = "pqy"},
    {" influx ", .words = " -t "},
    {" openssl ", .words = " -k -K -hmac -passin -passout "},
    {" ngrok ", .words = " authtoken add-authtoken "},
    {" wandb vault swanlab comet ", .words = " login "},
    {" rabbitmqctl ", .words = " add_user change_password authenticate_user ", .skipped = 1},
    {" htpasswd ", .ends_with_password = true},
    {" mc mcli ", .words = " set ", .skipped = 3},
    {" wpa_passphrase ", .words = " wpa_passphrase ", .skipped = 1},
    {" sqlplus sqlldr expdp impdp rman ", .has_login_operand = true},
    {" rsync scp cp mkdir tar git sort find ps gcc g++ cc clang nvcc sbatch srun salloc squeue sinfo sacct ",
     .has_plain_options = true},
};

/* This covers "docker login -p", "az login -p" and "helm registry login -p". */
static const struct program any_login = {" login ", "p"};

static const char *option_value(const struct secret_word **word, const struct secret_word *end, const char *letter,
                                bool is_joined_only)
{
    if (letter[1])
        return letter + 1 + (letter[1] == '=');
    return is_joined_only || *word + 1 == end ? "" : (++*word)->text;
}

static void mark_login(const struct secret_word *word, const char *login, const char *separators)
{
    const char *password = strpbrk(login, separators);
    secret_mark_key_as_user(word, SECRECY_CERTAIN, login, strlen(login));
    if (password && !text_starts_with(password, "://"))
        secret_mark_value(word, SECRECY_CERTAIN, password + 1, strlen(password + 1));
}

/* In "docker run --name db mysql -p 3306:3306", the value of -p is no password. */
static bool is_port_mapping(const char *value)
{
    return strchr(value, ':') && !value[strspn(value, DIGITS ".:")];
}

static bool has(const char *letters, char letter)
{
    return letters && letter && strchr(letters, letter);
}

static void mark_short_option(const struct program *program, const struct secret_word *word,
                              const struct secret_word *end)
{
    const char *letter = word->text + 1 + strspn(word->text + 1, program->switches ? program->switches : "");
    if (has(program->passwords, *letter)) {
        const char *value = option_value(&word, end, letter, program->is_joined_only);
        if (!is_port_mapping(value) && !text_starts_with(value, "--"))
            secret_mark_value(word, SECRECY_CERTAIN, value, strlen(value));
    } else if (program->ends_with_password && strchr(word->text, 'b') && word + 1 < end) {
        const char *value = end[-1].text;
        if (!end[-1].marks[0])
            secret_mark(end - 1, value, strlen(value), MARK_SECRET);
    } else if (has(program->logins, *letter)) {
        const char *value = option_value(&word, end, letter, false);
        mark_login(word, value, program->separators);
    }
}

/* Docker's "1000:1000" and "app:app" are a user and a group, "host:/path" is a place, and "a.py:main" a function. */
static bool is_login(const char *value)
{
    const char *colon = strchr(value, ':');
    size_t user = colon ? (size_t)(colon - value) : 0;
    if (!colon || strlen(colon + 1) < SHORTEST_LOGIN_PASSWORD || strpbrk(value, BLANKS) || has("/$~", colon[1]) ||
        memchr(value, '/', user) || strstr(value, ".py:"))
        return false;
    return !is_port_mapping(value);
}

static bool is_user_and_group(const char *value)
{
    const char *group = strchr(value, ':') + 1;
    size_t user = (size_t)(group - 1 - value);
    return (strlen(group) == user && strncmp(value, group, user) == 0) || !group[strspn(group, DIGITS)] ||
           word_is_in(group, " root users staff nogroup docker video ");
}

static void mark_possible_login(const struct secret_word *word, const char *value, bool is_container)
{
    secret_mark_key_as_user(word, SECRECY_POSSIBLE, value, strlen(value));
    if (is_login(value) && !(is_container && is_user_and_group(value)))
        mark_login(word, value, ":");
}

static bool is_python(const char *word)
{
    const char *name = text_basename(word);
    size_t length = text_starts_with(name, "python") ? strlen("python")
                    : text_starts_with(name, "pypy") ? strlen("pypy")
                                                     : 0;
    return length && !name[length + strspn(name + length, DIGITS ".")];
}

static bool is_python_switches(const char *word)
{
    return *word == '-' && (strchr("WX", word[1]) || !word[1 + strspn(word + 1, "bBdEiIOPqsSuv")]);
}

/* Passes over Python and its own options. Its -u has no value, as in "python -u package:main". */
static const struct secret_word *skip_python(const struct secret_word *word, const struct secret_word *end)
{
    if (!is_python(word->text))
        return word;
    while (word + 1 < end && (is_python_switches(word[1].text) || word_is_in(word->text, " -W -X ")))
        word++;
    return word;
}

static bool names_user(const struct secret_word *words, size_t count)
{
    for (const struct secret_word *word = words, *end = words + count; word + 1 < end;
         word = skip_python(word, end) + 1)
        if (word > words && word_is_in(word->text, " -u -U --user --username ") && *word[1].text != '-' &&
            !text_equal(word[-1].text, "sudo"))
            return true;
    return false;
}

/* What follows "-p" may be the rest of an option's name, as in "-pthread" and "-postProcess". */
static enum secrecy secrecy_of_joined(const char *value, bool has_user)
{
    bool is_likely =
        strlen(value) >= SHORTEST_JOINED_PASSWORD && !is_port_mapping(value) && (has_user || has(CAPITALS, *value));
    return is_likely ? SECRECY_LIKELY : SECRECY_POSSIBLE;
}

/* The commonest forms count for a program that is not known, if the value looks the part. */
static void mark_common_option(const struct secret_word *word, const struct secret_word *end, bool is_container,
                               bool has_user)
{
    const char *text = word->text;
    size_t letters = strspn(text + 1, SMALL_LETTERS CAPITALS);
    if (text[1] == 'p' && secret_mark_value(word, secrecy_of_joined(text + 2, has_user), text + 2, strlen(text + 2)))
        return;
    if (has_user && word + 1 < end && word_is_in(text, " -p -P "))
        secret_mark_value(word + 1, SECRECY_POSSIBLE, word[1].text, strlen(word[1].text));
    const char *last = text[1] == 'u' && text[1 + letters]                     ? text + 1
                       : letters && !text[1 + letters] && text[letters] == 'u' ? text + letters
                                                                               : NULL;
    const char *value = last ? option_value(&word, end, last, false) : "";
    mark_possible_login(word, value, is_container);
}

static void mark_long_login(const struct program *program, const struct secret_word *word,
                            const struct secret_word *end, bool is_container)
{
    static const char *const options[] = {"--user", "--proxy-user", "--username", "--login"};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        size_t length = strlen(options[i]);
        if (!text_starts_with(word->text, options[i]) || (word->text[length] && word->text[length] != '='))
            continue;
        const char *value = option_value(&word, end, word->text + length - 1, false);
        if (program && program->logins)
            mark_login(word, value, program->separators);
        else
            mark_possible_login(word, value, is_container);
        return;
    }
}

/* `left` counts the operands before the secret one, and is below 0 while none is awaited. */
static void mark_operand(const struct program *program, const struct secret_word *word, int *left)
{
    const char *text = word->text;
    if (program->words && word_is_in(text, program->words)) {
        *left = program->skipped;
        return;
    }
    if (*text == '-')
        return;
    const char *slash = program->has_login_operand && !strchr("@/.", *text) ? strchr(text, '/') : NULL;
    if (slash && (!memchr(text, '=', (size_t)(slash - text)) || text_starts_with(text, "userid="))) {
        const char *at = strrchr(slash, '@');
        secret_mark_value(word, SECRECY_CERTAIN, slash + 1, at ? (size_t)(at - slash - 1) : strlen(slash + 1));
    }
    /* An address is the value of an option, as in "wandb login --host URL KEY". */
    if (*left < 0 || (*left == 0 && strstr(text, "://")))
        return;
    /* A random key keeps its start, as it does anywhere else, also when a report masks it again. */
    bool keeps_start = text_ends_with(text, MASK)
                           ? strlen(text) == KEPT_CHARACTERS + strlen(MASK)
                           : strlen(text) > KEPT_CHARACTERS && word->marks[strlen(text) - 1] == MARK_RANDOM;
    if ((*left)-- != 0)
        return;
    if (keeps_start)
        secret_mark(word, text + KEPT_CHARACTERS, strlen(text + KEPT_CHARACTERS), MARK_SECRET);
    else
        secret_mark_value(word, SECRECY_LIKELY, text, strlen(text));
}

static const struct program *program_named(const char *name)
{
    for (const struct program *program = programs; program < programs + COUNT_OF(programs); program++)
        if (word_is_in(name, program->names))
            return program;
    return NULL;
}

/* Returns the program whose options follow `word`. Any word may name one, as after sudo or "docker exec NAME". */
static const struct program *program_after(const struct program *current, const char *word, const char *previous)
{
    if (*word == '-')
        return current;
    if (current && current->runs_command && !word_is_in(previous, " -p -f -d -P "))
        current = NULL;
    bool is_settled = current && (current->passwords || current->logins || current->words);
    if (text_equal(word, "login") && !is_settled)
        return &any_login;
    /* A value can have a program's name, as in "mysql -D net -pX" and "--name mongo". */
    if (is_settled || word_is_in(previous, " --name --job-name -J -name -iname -user -group "))
        return current;
    const struct program *named = program_named(text_basename(word));
    return named ? named : current;
}

void secrets_mark_program_options(const struct secret_word *words, size_t count)
{
    const struct program *program = NULL;
    int left = -1;
    for (const struct secret_word *word = words, *end = words + count; word < end; word++) {
        program = program_after(program, word->text, word > words ? word[-1].text : "");
        if (program)
            mark_operand(program, word, &left);
        if (program && *word->text == '-' && word->text[1] != '-')
            mark_short_option(program, word, end);
    }
}

void secrets_mark_common_options(const struct secret_word *words, size_t count)
{
    const struct program *program = NULL;
    bool is_container = false, has_user = names_user(words, count);
    for (const struct secret_word *word = words, *end = words + count; word < end; word = skip_python(word, end) + 1) {
        const char *text = word->text;
        program = program_after(program, text, word > words ? word[-1].text : "");
        is_container = is_container || word_is_in(text_basename(text), " docker podman nerdctl docker-compose ");
        if (text_starts_with(text, "--"))
            mark_long_login(program, word, end, is_container);
        else if (*text == '-' && !(program && program->has_plain_options))
            mark_common_option(word, end, is_container, has_user);
    }
}
