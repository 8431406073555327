/* The text of --help, which is made from a command's flags and settings. */
#include "base/text.h"
#include "command/command.h"

#include <stdio.h>
#include <string.h>

#define HELP_COLUMN 30

static void print_paragraph(const char *start, const char *text)
{
    struct buffer out = {0};
    text_append_wrapped(&out, start, text);
    fputs(buffer_text(&out), stdout);
    buffer_free(&out);
}

static void print_option(const struct command_option *option)
{
    struct buffer start = {0};
    if (option->letter)
        buffer_printf(&start, "  -%c, --%s", option->letter, option->name.text);
    else
        buffer_printf(&start, "      --%s", option->name.text);
    if (option->placeholder)
        buffer_printf(&start, " %s", option->placeholder);
    if (start.size + 2 > HELP_COLUMN) {
        puts(buffer_text(&start));
        buffer_truncate(&start, 0);
    }
    buffer_printf(&start, "%*s", (int)(HELP_COLUMN - start.size), "");
    char *text = option->fallback ? xformat("%s (default: %s)", option->help, option->fallback) : xstrdup(option->help);
    print_paragraph(buffer_text(&start), text);
    free(text);
    buffer_free(&start);
}

void help_print_command(const struct command *command)
{
    char *usage = xformat("Usage: jobmeter %s ", command->name);
    char *arguments = xformat("[options]%s%s", command->operands ? " " : "", text_or(command->operands, ""));
    print_paragraph(usage, arguments);
    puts("");
    free(arguments);
    free(usage);
    print_paragraph("", command->description);
    puts("\nOptions:");
    struct command_options options = command_list_options(command);
    ARRAY_EACH (option, options)
        print_option(option);
    free(options.items);
    if (command->subcommand)
        puts("\nSubcommands, each with its own --help:");
    const struct command *subcommand;
    for (size_t i = 0; command->subcommand && (subcommand = command->subcommand(i)); i++)
        printf("  %-10s%s\n", command_last_word(subcommand), subcommand->summary);
    if (command->print_more_help)
        command->print_more_help();
    printf("\nExamples:\n%s", command->examples);
}
