#include "compat/perun/plan.h"

#include "base/file_server.h"
#include "base/json.h"
#include "base/text.h"
#include "compat/output_folder.h"
#include "compat/perun/filters.h"
#include "compat/perun/subcommands.h"
#include "sensors/selection.h"

#include <limits.h>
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
static const char *chosen(const struct perun_config *config, const char *key, const char *variable)
{
    const char *text = perun_config_text(config, key);
    text = text_equal(text, "SLURM") ? getenv(variable) : text;
    return text && *text ? text : NULL;
}

json_t *perun_plan_make(const struct perun_config *config, const char *default_name)
{
    static const char *const numbers[] = {"rounds", "warmup_rounds", "queue_timeout"};
    const char *name = chosen(config, "app_name", getenv("SBATCH_JOB_NAME") ? "SBATCH_JOB_NAME" : "SLURM_JOB_NAME");
    char path[PATH_MAX];
    json_t *plan = json_pack("{sOs[]}", "values", config->values, "live_callback_files");
    json_put_text(plan, "app_name", name ? name : default_name);
    json_put_text(plan, "run_id", chosen(config, "run_id", "SLURM_JOB_ID"));
    json_put(plan, "user_chose_data_out", json_boolean(perun_config_is_users_choice(config, "data_out")));
    json_put_text(plan, "program", realpath("/proc/self/exe", path));
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        json_put_number(plan, numbers[i], perun_config_number(config, numbers[i]));
    return plan;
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

static struct output_folder data_out(const json_t *plan)
{
    const char *folder = json_text_at(plan, "values/output.data_out", "");
    return (struct output_folder){*folder ? folder : ".", json_true_at(plan, "user_chose_data_out")};
}

char *perun_plan_data_out(const json_t *plan, struct buffer *messages)
{
    return output_folder_path(data_out(plan), messages);
}

int perun_plan_apply(json_t *plan, struct settings *settings, struct error *err)
{
    int status = output_folder_take_recordings(data_out(plan), settings, "data_out", err);
    /* The session need not wait for the same server again. */
    if (file_server_is_silent())
        json_put(plan, "server_is_silent", json_true());
    if (status < 0 || assign_folder_name(settings, SETTING_NAME, json_text_at(plan, "app_name", NULL), err) < 0)
        return -1;
    return assign_folder_name(settings, SETTING_RUN_ID, json_text_at(plan, "run_id", NULL), err);
}

json_t *perun_plan_receive(struct invocation *invocation, struct perun_config *config, struct error *err)
{
    /* Unbuffered, so that poll can tell when the next line comes. */
    setvbuf(stdin, NULL, _IONBF, 0);
    json_t *plan = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL);
    getchar();
    file_server_set_silent(json_true_at(plan, "server_is_silent"));
    int status = json_object_update(config->values, json_object_get(plan, "values"));
    if (status < 0)
        error_set(err, "this subcommand is a part of the Python package, and got no plan from it");
    if (status == 0 && perun_prepare_settings(invocation, config, err) == 0 &&
        perun_plan_apply(plan, &invocation->settings, err) == 0)
        return plan;
    json_decref(plan);
    return NULL;
}

static int print_plan(struct invocation *invocation, struct perun_config *config)
{
    struct error err = {0};
    if (invocation->operand_count != 1)
        return invocation_misuse(invocation, "plan needs the function's name");
    if (perun_prepare_settings(invocation, config, &err) < 0)
        return invocation_misuse(invocation, "%s", err.message);
    json_t *plan = perun_plan_make(config, invocation->operands[0]);
    json_print(plan);
    json_decref(plan);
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
