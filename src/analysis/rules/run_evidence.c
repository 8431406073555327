#include "analysis/rules/run_evidence.h"

#include "base/text.h"

#include <math.h>

#define MIN_BUSY_SHARE 0.5

struct finding *run_finding_add(struct run_evidence *seen, struct name_list hosts, const char *summary_format, ...)
{
    struct finding *finding = findings_push(seen->findings, seen->rule, seen->wall_seconds);
    finding->hosts = hosts;
    va_list args;
    va_start(args, summary_format);
    text_vformat(finding->summary, sizeof(finding->summary), summary_format, args);
    va_end(args);
    return finding;
}

bool workloads_can_show_imbalance(const struct workloads *work)
{
    return work->known > 1 &&
           (work->busy_share >= MIN_BUSY_SHARE || (work->basis != BASIS_CPU_TIME && work->basis != BASIS_PROFILE));
}

double workloads_lost_share(const struct workloads *work, double even_load)
{
    return work->busy_share * fmin((work->most - even_load) / (work->most - work->idle_level), 1);
}

struct quantity workloads_format(const struct workloads *work, double value)
{
    return work->unit == UNIT_SECONDS ? format_duration(value)
           : work->unit == UNIT_WATTS ? format_power(value)
                                      : format_percent(value);
}

void workloads_store(const struct workloads *work, double value, double *seconds, double *watts, double *percent)
{
    *(work->unit == UNIT_SECONDS ? seconds : work->unit == UNIT_WATTS ? watts : percent) = value;
}
