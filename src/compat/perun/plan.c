#include "compat/perun/plan.h"

#include "base/file_server.h"
#include "base/text.h"
#include "compat/output_folder.h"
#include "compat/perun/filters.h"
#include "compat/perun/subcommands.h"
#include "model/object_io.h"
#include "model/object_json.h"
#include "sensors/selection.h"

#include <string.h>

#define LONGEST_FOLDER_NAME 100

int perun_prepare_settings(struct invocation *invocation, const struct perun_config *config, struct error *err)
{
    struct settings *settings = &invocation->settings;
    if (settings_load(settings, err) < 0)
        return -1;
    /* A process that Python starts comes after one that has warned. */
    if (!invocation->command->ignores_settings)
        settings_print_warnings(settings, SETTINGS_ALL);
    if (selection_check(settings, err) < 0 || perun_filters_check(config, err) < 0)
        return -1;
    return perun_config_translate(config, settings, err) < 0 ? -1 : perun_filters_translate(config, settings, err);
}

/* The word SLURM stands for what a variable of Slurm's holds. */
static const char *chosen(const struct perun_config *config, enum config_key key, const char *variable)
{
    const char *text = perun_config_text(config, key);
    text = text_equal(text, "SLURM") ? getenv(variable) : text;
    return text && *text ? text : NULL;
}

void perun_plan_make(struct perun_plan *plan, const struct perun_config *config, const char *default_name)
{
    const char *name =
        chosen(config, CONFIG_APP_NAME, getenv("SBATCH_JOB_NAME") ? "SBATCH_JOB_NAME" : "SLURM_JOB_NAME");
    const char *id = chosen(config, CONFIG_RUN_ID, "SLURM_JOB_ID");
    perun_plan_init(plan);
    perun_config_list(config, &plan->values);
    plan->app_name = text_as_utf8(text_or(name, default_name));
    plan->run_id = id ? text_as_utf8(id) : NULL;
    plan->user_chose_data_out = perun_config_is_users_choice(config, CONFIG_DATA_OUT);
    plan->program = realpath("/proc/self/exe", NULL);
    plan->rounds = perun_config_number(config, CONFIG_ROUNDS);
    plan->warmup_rounds = perun_config_number(config, CONFIG_WARMUP_ROUNDS);
    plan->queue_timeout = perun_config_number(config, CONFIG_QUEUE_TIMEOUT);
}

static int assign_folder_name(struct settings *settings, enum setting_id id, const char *text, struct error *err)
{
    char name[LONGEST_FOLDER_NAME];
    text_copy(name, sizeof(name), text ? text : "");
    text_make_printable(name);
    for (char *c = name; *c; c++)
        *c = (char)(*c == '/' || (*c == '.' && c == name) ? '_' : *c);
    return settings_assign(settings, id, name, SETTING_FROM_FLAG, setting_table[id].key, err);
}

static struct output_folder data_out(const struct perun_plan *plan, const struct perun_config *config)
{
    const char *folder = perun_config_text(config, CONFIG_DATA_OUT);
    return (struct output_folder){*folder ? folder : ".", plan->user_chose_data_out};
}

char *perun_plan_data_out(const struct perun_plan *plan, const struct perun_config *config, struct buffer *messages)
{
    return output_folder_path(data_out(plan, config), messages);
}

int perun_plan_apply(struct perun_plan *plan, const struct perun_config *config, struct settings *settings,
                     struct error *err)
{
    int status = output_folder_take_recordings(data_out(plan, config), settings, "data_out", err);
    /* The session need not wait for the same server again. */
    plan->server_is_silent |= file_server_is_silent();
    if (status < 0 || assign_folder_name(settings, SETTING_NAME, plan->app_name, err) < 0)
        return -1;
    return assign_folder_name(settings, SETTING_RUN_ID, plan->run_id, err);
}

int perun_plan_receive(struct perun_plan *plan, struct invocation *invocation, struct perun_config *config,
                       struct error *err)
{
    /* Without a buffer, poll can tell when the next line comes. */
    setvbuf(stdin, NULL, _IONBF, 0);
    object_take_json(perun_plan_type(), plan, json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL));
    getchar();
    file_server_set_silent(plan->server_is_silent);
    perun_config_adopt(config, &plan->values);
    if (!plan->values.count)
        error_set(err, "this subcommand is a part of the Python package, and got no plan from it");
    else if (perun_prepare_settings(invocation, config, err) == 0 &&
             perun_plan_apply(plan, config, &invocation->settings, err) == 0)
        return 0;
    perun_plan_free(plan);
    return -1;
}

static int print_plan(struct invocation *invocation, struct perun_config *config)
{
    struct error err = {0};
    if (invocation->operand_count != 1)
        return invocation_misuse(invocation, "plan needs the function's name");
    if (perun_prepare_settings(invocation, config, &err) < 0)
        return invocation_misuse(invocation, "%s", err.message);
    struct perun_plan plan;
    perun_plan_make(&plan, config, invocation->operands[0]);
    object_print_json(perun_plan_type(), &plan);
    perun_plan_free(&plan);
    return 0;
}

const struct perun_subcommand perun_plan_subcommand = {
    {
        .name = "perun plan",
        .operands = "NAME",
        .description = "A part of @perun.perun: prints the settled configuration.",
        .examples = "",
        .flags = (const struct flag[]){{"set", 0, "KEY=VALUE", "a keyword"}, {NULL}},
    },
    print_plan,
    .is_internal = true,
};
