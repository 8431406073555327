#include "base/helper.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/complete.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static int refuse_command(const char *name)
{
    for (const struct command *const *command = command_table; *command; command++) {
        if (text_resembles(name, (*command)->name)) {
            say("unknown command '%s'; did you mean '%s'?", name, (*command)->name);
            return USAGE_STATUS;
        }
    }
    if (text_starts_with(name, "--local_rank="))
        say("DeepSpeed has put %s before jobmeter's command; give it --no_local_rank", name);
    else if (name[0] == '-')
        say("unknown option %s; options go after the command, as in: jobmeter run %s ...", name, name);
    else
        say("unknown command '%s'; to record it as a job, use: jobmeter run -- %s ...", name, name);
    say("See 'jobmeter --help'.");
    return USAGE_STATUS;
}

static int help(char **topic)
{
    const struct command *command = topic[0] ? command_find(topic[0]) : NULL;
    if (topic[0] && *topic[0] != '-' && !text_equal(topic[0], "help") && !command)
        return refuse_command(topic[0]);
    if (command && command->subcommand && topic[1])
        return command_dispatch(command, 3, (char *[]){topic[0], topic[1], "--help", NULL});
    if (command)
        help_print_command(command);
    else
        help_print_overview();
    return 0;
}

static int choose(int argc, char **argv)
{
    const struct command *linked = argc > 0 ? command_find(text_basename(argv[0])) : NULL;
    if (linked && linked->answers_to_a_link)
        return command_dispatch(linked, argc, argv);
    const char *word = argc > 1 ? argv[1] : NULL;
    if (!word) {
        help_print_overview();
        return USAGE_STATUS;
    }
    if (text_is_one_of(word, (const char *const[]){"--help", "-h", "help", NULL}))
        return help(argv + 2);
    if (text_is_one_of(word, (const char *const[]){"--version", "-V", "version", NULL})) {
        puts("jobmeter " JOBMETER_VERSION);
        return 0;
    }
    if (text_equal(word, "--complete")) {
        complete_words(argv + 2, (size_t)argc - 2);
        return 0;
    }
    const struct command *command = command_find(word);
    return command ? command_dispatch(command, argc - 1, argv + 1) : refuse_command(word);
}

int main(int argc, char **argv)
{
    if (argc > 0)
        helper_remember_arguments(argc, argv);
    json_setup();
    int status = choose(argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == 0) {
        say("cannot write to standard output: %s", strerror(errno));
        return FAILURE_STATUS;
    }
    return status;
}
