/* perun's CSV: one row for each sample of one run. */
#include "compat/perun/files/python_text.h"
#include "compat/perun/files/writers.h"
#include "report/markup.h"

static void write_host(const struct perun_node *round, const struct perun_node *host, size_t *row, FILE *out)
{
    struct buffer cells = {0};
    ARRAY_EACH (group, host->children)
        ARRAY_EACH (sensor, group->children) {
            const struct perun_column *times = &sensor->times, *values = &sensor->values;
            const char *texts[] = {round->id, host->id, group->id, sensor->id, values->scale.unit};
            buffer_truncate(&cells, 0);
            for (size_t i = 0; i < COUNT_OF(texts); i++)
                csv_append_cell(&cells, texts[i]);
            buffer_add(&cells, python_float(values->scale.magnitude).text);
            for (size_t i = 0; i < values->numbers.count; i++)
                fprintf(out, "%zu,%s,%s,%s\n", (*row)++, buffer_text(&cells),
                        python_number(times->scale.type, times->numbers.items[i]).text,
                        python_float(values->numbers.items[i]).text);
        }
    buffer_free(&cells);
}

void perun_write_csv(const struct perun_node *app, const struct perun_node *run, FILE *out)
{
    (void)app;
    size_t row = 0;
    fputs(",run id,hostname,device_group,sensor,unit,magnitude,timestep,value\n", out);
    ARRAY_EACH (round, run->children)
        ARRAY_EACH (host, round->children)
            write_host(round, host, &row, out);
}
