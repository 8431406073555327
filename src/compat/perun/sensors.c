#include "base/text.h"
#include "capture/metadata.h"
#include "compat/perun/files/pipe_table.h"
#include "compat/perun/files/sources.h"
#include "compat/perun/filters.h"
#include "compat/perun/gather.h"
#include "compat/perun/plan.h"
#include "compat/perun/subcommands.h"
#include "model/object_json.h"
#include "sensors/survey.h"

#include <ctype.h>
#include <stdio.h>

static void describe_sensor(struct perun_listed_sensor *sensor, const struct perun_source *source)
{
    text_set(&sensor->id, source->id);
    text_set(&sensor->backend, source->backend);
    text_set(&sensor->unit, source->unit);
    sensor->device = xformat("DeviceType.%s", source->device);
    for (char *c = sensor->device + sizeof("DeviceType"); *c; c++)
        *c = (char)toupper((unsigned char)*c);
}

static json_t *own_answer(const struct settings *settings)
{
    struct perun_rank_sensors own;
    text_set(&perun_rank_sensors_init(&own)->host, metadata_host_name().text);
    struct survey survey = survey_sensors(sensor_table, settings);
    ARRAY_EACH (found, survey.metrics) {
        for (size_t i = 0; i < found->entities.count; i++) {
            const char *entity = found->entities.items[i];
            struct perun_source source;
            if (perun_source_of(&source, found->metric, entity, i, &survey.records))
                describe_sensor(perun_listed_sensor_init(ARRAY_PUSH(own.sensors)), &source);
        }
    }
    json_t *answer = object_to_json(perun_rank_sensors_type(), &own, NULL);
    survey_free(&survey);
    perun_rank_sensors_free(&own);
    return answer;
}

/* Prints the sensors of `count` ranks, each once. With a configuration, it prints only those that are kept. */
static void print_table(const struct perun_rank_sensors *ranks, size_t count, struct perun_config *config)
{
    struct pipe_table table = {0};
    struct text_index ids = {0};
    for (const struct perun_rank_sensors *rank = ranks; rank < ranks + count; rank++) {
        ARRAY_EACH (sensor, rank->sensors) {
            const char *id = text_or(sensor->id, ""), *backend = text_or(sensor->backend, "");
            if ((config && !perun_keeps_sensor(id, backend, config)) ||
                text_index_add(&ids, id, table.count) < table.count)
                continue;
            struct tags *row = pipe_table_add_row(&table);
            tags_set(row, "Sensor", id);
            tags_set(row, "Source", backend);
            tags_set(row, "Device", text_or(sensor->device, ""));
            tags_set(row, "Unit", text_or(sensor->unit, ""));
        }
    }
    if (table.count)
        pipe_table_print(&table, (const char *[]){"Source", "Sensor", NULL}, stdout);
    else
        puts("No sensors.");
    putchar('\n');
    text_index_free(&ids);
    pipe_table_free(&table);
}

static void print_hosts(const struct perun_rank_sensors *ranks, size_t count)
{
    ARRAY(struct buffer) lines = {0};
    struct text_index hosts = {0};
    for (size_t rank = 0; rank < count; rank++) {
        if (!ranks[rank].host)
            continue;
        size_t place = text_index_add(&hosts, ranks[rank].host, lines.count);
        if (place == lines.count)
            buffer_printf(ARRAY_PUSH(lines), "   %s: [%zu", ranks[rank].host, rank);
        else
            buffer_printf(&lines.items[place], ", %zu", rank);
    }
    puts("Hostnames:");
    ARRAY_EACH (line, lines) {
        text_make_printable(line->data);
        printf("%s]\n", line->data);
        buffer_free(line);
    }
    free(lines.items);
    text_index_free(&hosts);
}

static void print_ranks(const struct invocation *invocation, struct perun_config *config,
                        const struct perun_rank_sensors *ranks, size_t count)
{
    bool is_active = invocation_flag(invocation, "active");
    bool by_rank =
        is_active || invocation_flag(invocation, "by-rank") || (count > 1 && !invocation_flag(invocation, "all"));
    for (size_t rank = 0; by_rank && rank < count; rank++) {
        if (!ranks[rank].exists)
            continue;
        printf("RANK %zu:\n", rank);
        print_table(&ranks[rank], 1, is_active ? config : NULL);
    }
    if (!by_rank)
        print_table(ranks, count, NULL);
    if (by_rank || count > 1)
        print_hosts(ranks, count);
}

static void print_answers(const struct invocation *invocation, struct perun_config *config, const json_t *answers)
{
    size_t count = json_array_size(answers);
    struct perun_rank_sensors *ranks = xcalloc(count, sizeof(*ranks));
    for (size_t i = 0; i < count; i++)
        object_from_json(perun_rank_sensors_type(), perun_rank_sensors_init(&ranks[i]), json_array_get(answers, i),
                         NULL);
    print_ranks(invocation, config, ranks, count);
    for (size_t i = 0; i < count; i++)
        perun_rank_sensors_free(&ranks[i]);
    free(ranks);
}

static int sensors(struct invocation *invocation, struct perun_config *config)
{
    struct error err = {0};
    if (invocation->flags.count > 1)
        return invocation_misuse(invocation, "--all, --by-rank and --active exclude each other");
    if (settings_load(&invocation->settings, &err) < 0 || perun_filters_check(config, &err) < 0)
        return invocation_fail(invocation, &err);
    settings_print_warnings(&invocation->settings, SETTINGS_ROOTS);
    json_t *answers = perun_gather(own_answer(&invocation->settings), &invocation->settings, "sensors",
                                   perun_config_number(config, CONFIG_QUEUE_TIMEOUT));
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
