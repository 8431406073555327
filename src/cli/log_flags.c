#include "cli/log_flags.h"

#include "base/units.h"
#include "import/gpu_log/gpu_log.h"

#include <math.h>

#define SHORTEST_INTERVAL_SECONDS 1e-3
#define LONGEST_INTERVAL_SECONDS 86400.0

int log_flags_read(const struct invocation *invocation, struct import_options *options, struct error *err)
{
    const char *interval = invocation_flag(invocation, "interval");
    const char *gpus = invocation_flag(invocation, "gpus");
    *options = (struct import_options){invocation_flag(invocation, "columns"), invocation_flag(invocation, "encoding")};
    if (options->encoding && !line_reader_knows_encoding(options->encoding))
        return error_set(err, "--encoding: '%s' is unknown; 'iconv -l' lists the names", options->encoding);
    double count = 0;
    if (gpus && (!parse_number(gpus, &count) || count < 1 || count > IMPORT_MOST_GPUS || count != floor(count)))
        return error_set(err, "--gpus must be a count from 1 to %d, and not '%s'", IMPORT_MOST_GPUS, gpus);
    options->gpus = (int)count;
    if (interval && (!parse_duration(interval, &options->interval) || options->interval < SHORTEST_INTERVAL_SECONDS ||
                     options->interval > LONGEST_INTERVAL_SECONDS))
        return error_set(err, "--interval must be a time from 1ms to 1d, such as 5 or 200ms, and not '%s'", interval);
    return options->columns ? gpu_log_check_columns(options->columns, err) : 0;
}

int run_id_choose(struct settings *settings, const char *id, struct error *err)
{
    struct setting_value *value = &settings->values[SETTING_RUN_ID];
    if (id && !*id)
        return error_set(err, "--run-id needs an id");
    /* This avoids settings_assign, since perun's ids need not be fit for a folder's name. */
    free(value->text);
    value->text = id ? xstrdup(id) : NULL;
    value->source = id ? SETTING_FROM_FLAG : SETTING_FROM_DEFAULT;
    return 0;
}
