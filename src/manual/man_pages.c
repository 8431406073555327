#include "manual/man_pages.h"

#include "base/file.h"
#include "base/output.h"
#include "base/text.h"
#include "cli/commands.h"
#include "manual/roff.h"

#include <ctype.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define LONGEST_HELP_BYTES 65536

static void save(const char *folder, const char *name, int section, struct buffer *page)
{
    struct error err = {0};
    char *parent = xformat("%s/man%d", folder, section), *path = xformat("%s/%s.%d", parent, name, section);
    if (folder_create(parent, &err) < 0 || output_save(path, buffer_text(page), &err) < 0) {
        say("%s", err.message);
        exit(FAILURE_STATUS);
    }
    free(parent);
    free(path);
    buffer_free(page);
}

/* A command prints its extra help on stdout, so this captures stdout to copy that help into the page. */
static void add_more_help(struct buffer *page, void (*print)(void))
{
    static char text[LONGEST_HELP_BYTES];
    int copy = memfd_create("help", 0);
    ssize_t size = -1;
    if (copy >= 0 && dup2(copy, STDOUT_FILENO) >= 0) {
        print();
        size = fflush(stdout) == 0 ? pread(copy, text, sizeof(text) - 1, 0) : -1;
    }
    if (size < 0) {
        perror("cannot read a command's help");
        exit(FAILURE_STATUS);
    }
    close(copy);
    text[size] = '\0';
    roff_section(page, "NOTES");
    roff_verbatim(page, text + strspn(text, "\n"));
}

static void add_options(struct buffer *page, const struct command *command)
{
    struct command_options options = command_list_options(command);
    roff_section(page, "OPTIONS");
    ARRAY_EACH (option, options) {
        const char *name = option->name.text;
        char *term = option->letter ? xformat("-%c, --%s", option->letter, name) : xformat("--%s", name);
        roff_entry(page, term, option->placeholder, option->help, option->fallback);
        free(term);
    }
    free(options.items);
}

static char *page_name(const char *words)
{
    char *name = xstrdup(words);
    for (char *space; (space = strchr(name, ' '));)
        *space = '-';
    return name;
}

static void add_command_entry(struct buffer *page, const char *parent, const struct command *command)
{
    char *words = xformat("%s %s", parent, command_last_word(command)), *name = page_name(words);
    char *term = xformat("%s(1)", name);
    roff_entry(page, term, NULL, command->summary, NULL);
    free(term);
    free(name);
    free(words);
}

/* `parent` holds the words before the command's own. */
static void write_command(const char *folder, const char *parent, const struct command *command)
{
    struct buffer page = {0};
    char *words = xformat("%s %s", parent, command_last_word(command)), *name = page_name(words);
    char *arguments = xformat("[options] %s", command->operands ? command->operands : "");
    roff_begin(&page, name, 1, command->summary);
    roff_synopsis(&page, words, text_trim(arguments));
    roff_section(&page, "DESCRIPTION");
    roff_paragraph(&page, command->description);
    if (command->subcommand)
        roff_section(&page, "COMMANDS");
    const struct command *subcommand;
    for (size_t i = 0; command->subcommand && (subcommand = command->subcommand(i)); i++) {
        add_command_entry(&page, words, subcommand);
        struct command with_note = *subcommand;
        with_note.print_more_help =
            subcommand->print_more_help ? subcommand->print_more_help : command->print_more_help;
        write_command(folder, words, &with_note);
    }
    add_options(&page, command);
    if (command->print_more_help)
        add_more_help(&page, command->print_more_help);
    roff_section(&page, "EXAMPLES");
    roff_verbatim(&page, command->examples);
    roff_section(&page, "SEE ALSO");
    roff_paragraph(&page, command->setting_groups ? "jobmeter(1), jobmeter.ini(5)" : "jobmeter(1)");
    save(folder, name, 1, &page);
    free(arguments);
    free(name);
    free(words);
}

static void write_overview(const char *folder)
{
    struct buffer page = {0};
    roff_begin(&page, "jobmeter", 1, "say what a job used, what held it back, and what to change");
    roff_synopsis(&page, "jobmeter", "COMMAND [options]");
    roff_section(&page, "DESCRIPTION");
    roff_paragraph(&page, "Put 'jobmeter run' in front of any command. It says what the job really used (CPU, memory, "
                          "GPU, I/O, energy, CO2, money), what held it back, and what to change. It needs no root, no "
                          "daemon and no change to the job.");
    roff_section(&page, "COMMANDS");
    for (const struct command *const *command = command_table; *command; command++)
        add_command_entry(&page, "jobmeter", *command);
    roff_section(&page, "OPTIONS");
    roff_entry(&page, "-h, --help", NULL, "list the commands; after a command, explain it", NULL);
    roff_entry(&page, "-V, --version", NULL, "print the version", NULL);
    roff_section(&page, "EXIT STATUS");
    roff_paragraph(&page, "0 on success, 1 on failure, and 2 on wrong usage. A command that runs a job ends as the job "
                          "did; see jobmeter-run(1).");
    roff_section(&page, "EXAMPLES");
    roff_verbatim(&page, help_overview_examples);
    roff_section(&page, "SEE ALSO");
    roff_paragraph(&page, "jobmeter.ini(5), and the manual in share/doc/jobmeter under the installation's prefix.");
    save(folder, "jobmeter", 1, &page);
}

static void write_settings(const char *folder)
{
    struct buffer page = {0};
    roff_begin(&page, "jobmeter.ini", 5, "settings of jobmeter");
    roff_section(&page, "DESCRIPTION");
    roff_paragraph(&page, "Weakest first, settings come from the defaults, ~/.config/jobmeter.ini (or under "
                          "$XDG_CONFIG_HOME), ./.jobmeter.ini, variables and flags. 'jobmeter config' shows those in "
                          "force, and where each comes from.");
    roff_section(&page, "SETTINGS");
    for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT; setting++) {
        char *term = xformat("%s =", setting->key), *variable = xstrdup(setting->key);
        for (char *c = variable; *c; c++)
            *c = (char)toupper((unsigned char)*c);
        roff_entry(&page, term, setting->placeholder ? setting->placeholder : "true|false", setting->help,
                   setting->fallback);
        char *others = xformat("Also JOBMETER_%s and --%s.%s", variable, setting_flag_name(setting).text,
                               setting->is_users_only ? " It is ignored in ./.jobmeter.ini." : "");
        roff_next_line(&page, others);
        free(others);
        free(variable);
        free(term);
    }
    roff_section(&page, "EXAMPLES");
    roff_verbatim(&page, "  [jobmeter]\n  output_dir = ~/runs\n  interval = 500ms\n");
    roff_section(&page, "SEE ALSO");
    roff_paragraph(&page, "jobmeter(1), jobmeter-config(1)");
    save(folder, "jobmeter.ini", 5, &page);
}

void man_pages_write(const char *folder)
{
    write_overview(folder);
    write_settings(folder);
    for (const struct command *const *command = command_table; *command; command++)
        write_command(folder, "jobmeter", *command);
}
