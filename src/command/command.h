/* Describes a command, parses its flags and runs it. jobmeter's own commands and those in compat/ share this. */
#pragma once

#include "base/memory.h"
#include "base/settings.h"

#define FAILURE_STATUS 1
#define USAGE_STATUS 2

/* This describes a flag that is no setting. */
struct flag {
    const char *name;
    char letter;
    const char *placeholder; /* A switch has none. For one like "text|json", command_dispatch takes only those words. */
    const char *help;
    const char *(*list_choices)(void); /* If set, it gives a placeholder like "text|json" that is made from a table. */
};

struct given_flag {
    const struct flag *flag;
    const char *value;
};

struct invocation {
    const struct command *command;
    struct settings settings;
    ARRAY(struct given_flag) flags; /* They are in the order given. */
    char **operands;                /* The list ends with NULL. */
    size_t operand_count;
    bool wants_help;
};

struct command {
    const char *name;
    const char *operands; /* The usage line shows this. It is NULL if the command takes none. */
    const char *summary;
    const char *description;
    const char *examples;
    const struct flag *flags; /* The list ends with a NULL name, and may itself be NULL. */
    unsigned setting_groups;
    /* Its flags end at the first operand, and its own failures have a status that jobs rarely use. */
    bool wraps_a_job;
    bool records;          /* A job may be waiting for it, although it does not wrap one as `run` does. */
    bool ends_in_a_number; /* Its last word may be a negative number, which is then no flag. */
    bool ignores_settings; /* A broken settings file then cannot make it fail. */
    void (*print_more_help)(void);
    /* It gives the subcommands in turn, and then NULL. Help, man pages and completion use it. */
    const struct command *(*subcommand)(size_t index);
    int (*run)(struct invocation *invocation);
    /* A command that reads its own words has this in place of `run`. */
    int (*run_words)(int argc, char **argv);
    /* A link to jobmeter with the command's name runs it. */
    bool answers_to_a_link;
};

/* Returns the flag that takes the next word as its value, as "--zone" or "-vz" do, or NULL. */
const struct flag *command_flag_awaiting_value(const struct command *command, const char *word);
/* Gives "export" for "perun export". */
const char *command_last_word(const struct command *command);

/* In both, `argv[0]` is the command's name. The first gives the status to exit with. */
int command_dispatch(const struct command *command, int argc, char **argv);
int invocation_parse(struct invocation *invocation, const struct command *command, int argc, char **argv,
                     struct error *err);
/* Returns the last value of a flag, "" for a switch that is on, or NULL. */
const char *invocation_flag(const struct invocation *invocation, const char *name);
void invocation_free(struct invocation *invocation);

/* These print the error, and return the status to exit with. */
int invocation_fail(const struct invocation *invocation, const struct error *err);
int invocation_misuse(const struct invocation *invocation, const char *format, ...) PRINTF_LIKE(2);
/* Refuses a word that is none of the command's subcommands. `word` is NULL where there was none. */
int command_refuse_subcommand(const struct command *command, const char *word);
bool invocation_wants_json(const struct invocation *invocation);
/* Reads a live view's flag --interval. Returns the seconds, or -1 after printing an error. */
double invocation_interval(const struct invocation *invocation, double fallback);

void help_print_command(const struct command *command);

struct flag_name {
    char text[32];
};

/* Gives "output-dir" for output_dir. */
struct flag_name setting_flag_name(const struct setting *setting);

/* An option is one of a command's flags, one of its settings, or --help. */
struct command_option {
    struct flag_name name;
    char letter;
    const char *placeholder; /* A switch has none. */
    const char *help;
    const char *fallback;    /* It is NULL where the help shows no default. */
    const struct flag *flag; /* It is NULL for a setting, and for --help. */
    int setting;             /* It is -1 for a flag, and for --help. */
};

struct command_options {
    struct command_option *items;
    size_t count, capacity;
};

/* Lists them in the order of the help. The caller frees the items. */
struct command_options command_list_options(const struct command *command);
