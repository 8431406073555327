#include "base/json.h"
#include "base/text.h"
#include "capture/metadata.h"
#include "compat/perun/files/pipe_table.h"
#include "compat/perun/files/sources.h"
#include "compat/perun/filters.h"
#include "compat/perun/gather.h"
#include "compat/perun/plan.h"
#include "compat/perun/subcommands.h"
#include "model/records.h"
#include "sensors/survey.h"

#include <ctype.h>
#include <stdio.h>

static json_t *row_of(const struct perun_source *source)
{
    char device[32];
    snprintf(device, sizeof(device), "DeviceType.%s", source->device);
    for (char *c = device + sizeof("DeviceType"); *c; c++)
        *c = (char)toupper((unsigned char)*c);
    return json_pack("{sossssss}", "Sensor", json_text(source->id), "Source", source->backend, "Device", device, "Unit",
                     source->unit);
}

/* The rows of this rank's table, by sensor. */
static json_t *survey(const struct settings *settings)
{
    json_t *series, *records = survey_sensors(sensor_table, settings, &series), *rows = json_object(), *entities,
                    *entity;
    const char *metric;
    size_t index;
    json_object_foreach (series, metric, entities) {
        json_array_foreach (entities, index, entity) {
            struct perun_source source;
            if (perun_source_of(&source, (enum metric_id)metric_find(metric), json_string_value(entity), index,
                                records_get(records, RECORD_GPU, json_string_value(entity))))
                json_put(rows, source.id, row_of(&source));
        }
    }
    json_decref(series);
    json_decref(records);
    return rows;
}

/* With a configuration, only those that it keeps. */
static void print_table(json_t *sensors, struct perun_config *config)
{
    json_t *rows = json_array(), *row;
    const char *id;
    json_object_foreach (sensors, id, row)
        if (!config || perun_keeps_sensor(id, json_text_at(row, "Source", ""), config))
            json_array_append(rows, row);
    if (json_array_size(rows))
        pipe_table_print(rows, (const char *[]){"Source", "Sensor", NULL}, stdout);
    else
        puts("No sensors.");
    putchar('\n');
    json_decref(rows);
}

static void print_hosts(const json_t *answers)
{
    json_t *hosts = json_object(), *answer, *ranks, *each;
    const char *host;
    size_t rank, index;
    json_array_foreach (answers, rank, answer)
        if (json_text_at(answer, "host", NULL))
            json_array_append_new(json_child_array(hosts, json_text_at(answer, "host", "")),
                                  json_integer((json_int_t)rank));
    puts("Hostnames:");
    json_object_foreach (hosts, host, ranks) {
        char *name = xstrdup(host);
        text_make_printable(name);
        printf("   %s: [", name);
        json_array_foreach (ranks, index, each)
            printf("%s%d", index ? ", " : "", (int)json_integer_value(each));
        puts("]");
        free(name);
    }
    json_decref(hosts);
}

static void print_answers(const struct invocation *invocation, struct perun_config *config, const json_t *answers)
{
    bool is_active = invocation_flag(invocation, "active"), has_ranks = json_array_size(answers) > 1;
    bool by_rank =
        is_active || invocation_flag(invocation, "by-rank") || (has_ranks && !invocation_flag(invocation, "all"));
    json_t *all = json_object(), *answer;
    size_t rank;
    json_array_foreach (answers, rank, answer) {
        json_object_update(all, json_object_get(answer, "sensors"));
        if (!by_rank || json_is_null(answer))
            continue;
        printf("RANK %zu:\n", rank);
        print_table(json_object_get(answer, "sensors"), is_active ? config : NULL);
    }
    if (!by_rank)
        print_table(all, NULL);
    if (by_rank || has_ranks)
        print_hosts(answers);
    json_decref(all);
}

static int sensors(struct invocation *invocation, struct perun_config *config)
{
    struct error err = {0};
    if (invocation->flags.count > 1)
        return invocation_misuse(invocation, "--all, --by-rank and --active exclude each other");
    if (settings_load(&invocation->settings, &err) < 0 || perun_filters_check(config, &err) < 0)
        return invocation_fail(invocation, &err);
    settings_print_warnings(&invocation->settings, SETTINGS_ROOTS);
    json_t *own =
        json_pack("{soso}", "host", json_text(metadata_host_name().text), "sensors", survey(&invocation->settings));
    json_t *answers = perun_gather(own, &invocation->settings, "sensors", perun_config_number(config, "queue_timeout"));
    if (answers)
        print_answers(invocation, config, answers);
    json_decref(answers);
    return 0;
}

const struct perun_subcommand perun_sensors_subcommand = {
    {
        .name = "perun sensors",
        .summary = "list the sensors, by perun's names",
        .description = "Lists the sensors that perun's files can hold here. Under a launcher it lists each rank's, and "
                       "which ranks are on which host. 'jobmeter sensors' says why one is missing.",
        .examples = "  mpirun -n 4 jobmeter perun sensors --active\n",
        .flags =
            (const struct flag[]){
                {"all", 0, NULL, "one table for all ranks"},
                {"by-rank", 0, NULL, "a table for each rank"},
                {"active", 0, NULL, "the same, with only those that the configuration keeps"},
                {NULL},
            },
    },
    sensors,
};
