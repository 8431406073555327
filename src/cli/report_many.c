#include "cli/report_many.h"

#include "analysis/totals/totals.h"
#include "base/memory.h"
#include "base/secrets.h"
#include "cli/destination.h"
#include "cli/formats.h"
#include "cli/input/many_inputs.h"
#include "cli/input/many_results.h"
#include "cli/run_choice.h"
#include "report/text.h"

#include <stdio.h>
#include <string.h>

struct collector {
    struct totals *totals;
    struct run_choice choice;
    struct saved_results saved_results;
    struct codecarbon_results results;
};

bool report_many_is_asked_for(const struct invocation *invocation)
{
    return run_choice_is_given(invocation) || invocation_flag(invocation, "group-by");
}

bool report_many_is_wanted(const struct invocation *invocation)
{
    for (char **source = invocation->operands; *source; source++)
        if (many_inputs_is_collection(*source, &invocation->settings))
            return true;
    return report_many_is_asked_for(invocation);
}

static void take(void *context, const struct summary *summary)
{
    struct collector *collector = context;
    char *doubt;
    if (run_choice_takes(&collector->choice, &summary->run, &doubt))
        totals_add(collector->totals, summary);
    else if (doubt)
        totals_leave_out(collector->totals, "its tag is masked", doubt);
    free(doubt);
}

static void skip(void *context, const char *why)
{
    const struct collector *collector = context;
    totals_leave_out(collector->totals, "the run cannot be read", why);
}

static void warn(void *context, const char *sentence, bool lacks_a_run)
{
    const struct collector *collector = context;
    totals_warn(collector->totals, "%s", sentence);
    if (lacks_a_run)
        totals_note_missing_run(collector->totals, "a run cannot be read");
}

/* The mask itself can be asked for, as a report shows it. */
static void warn_of_wanted_masks(const struct collector *collector)
{
    ARRAY_EACH (wanted, collector->choice.wanted_tags)
        if (collector->choice.taken > 1 && strstr(wanted->value, MASK))
            totals_warn(collector->totals, "The tag '%s' is masked as a secret, so the runs may differ in it.",
                        wanted->key);
}

static int write_table(const struct invocation *invocation, const struct format *format,
                       const struct import_options *log_options, struct collector *collector, struct error *err)
{
    const char *path = invocation_flag(invocation, "output");
    struct many_inputs inputs = {&invocation->settings,
                                 log_options,
                                 report_many_is_asked_for(invocation),
                                 take,
                                 skip,
                                 warn,
                                 collector,
                                 &collector->results,
                                 &collector->saved_results};
    if (destination_check(invocation, log_options, false, err) < 0)
        return -1;
    if ((collector->results.rows.count
             ? many_results_take(&inputs, err)
             : many_inputs_read(&inputs, invocation->operands, invocation->operand_count, err)) < 0)
        return -1;
    if (run_choice_check(&collector->choice, err) < 0)
        return -1;
    warn_of_wanted_masks(collector);
    const struct totals_table *table = totals_finish(collector->totals, &collector->choice.sort, err);
    if (!table)
        return -1;
    struct buffer warnings = {0};
    text_warnings(&warnings, &(struct summary){.warnings = table->report.warnings});
    fputs(buffer_text(&warnings), stderr);
    buffer_free(&warnings);
    return format_save_many(format, table, path, err);
}

static int refuse_format(const struct invocation *invocation, const struct format *format, const char *advice)
{
    char *names = format_names_for_many();
    int status =
        invocation_misuse(invocation, "%s shows one run, so %s; a table of many is %s", format->name, advice, names);
    free(names);
    return status;
}

int report_many(const struct invocation *invocation, const struct format *format,
                const struct import_options *log_options, struct codecarbon_results *results)
{
    if (!format->write_many)
        return refuse_format(invocation, format, results ? "choose one with --run-id" : "name a job or a run's folder");
    struct collector collector = {totals_new(invocation_flag(invocation, "group-by"))};
    struct error err = {0};
    int status = 0;
    if (results)
        codecarbon_merge(&collector.results, results);
    if (run_choice_read(&collector.choice, invocation, &err) < 0)
        status = invocation_misuse(invocation, "%s", err.message);
    else if (write_table(invocation, format, log_options, &collector, &err) < 0)
        status = invocation_fail(invocation, &err);
    totals_free(collector.totals);
    run_choice_free(&collector.choice);
    saved_results_free(&collector.saved_results);
    codecarbon_free(&collector.results);
    return status;
}
