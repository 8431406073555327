#include "analysis/compare/mismatch.h"

#include "base/buffer.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

/* A factor that is worked out from a file's rounded figures differs by this much from run to run. */
#define FACTOR_ROUNDING 1e-4

enum energy_source {
    SOURCE_NONE,
    SOURCE_METER,
    SOURCE_MODEL,
};

static const char *const part_names[] = {"CPU", "memory", "GPU"};

/* This says which parts a sum of energy covers, and how each is known. */
struct energy_basis {
    bool is_codecarbons;
    enum energy_source parts[COUNT_OF(part_names)];
};

static enum energy_source source_of(struct figure counted, struct figure metered)
{
    return !figure_known(counted) ? SOURCE_NONE : figure_known(metered) ? SOURCE_METER : SOURCE_MODEL;
}

static struct energy_basis basis_of(const struct summary *summary, enum compared_energy energy)
{
    const struct energy_figures *metered = &summary->energy.metered;
    const struct energy_figures *counted = energy == SUM_OF_JOB_ENERGY ? &summary->energy.job : metered;
    if (summary->run.mode == MODE_TOTALS)
        return (struct energy_basis){.is_codecarbons = true};
    return (struct energy_basis){.parts = {source_of(counted->cpu_joules, metered->cpu_joules),
                                           source_of(counted->dram_joules, metered->dram_joules),
                                           source_of(counted->gpu_joules, metered->gpu_joules)}};
}

/* Appends "modelled CPU + modelled memory + metered GPU", for example. */
static void append_basis(struct buffer *out, const struct energy_basis *basis)
{
    size_t start = out->size;
    for (size_t i = 0; i < COUNT_OF(part_names); i++)
        if (basis->parts[i] != SOURCE_NONE)
            buffer_printf(out, "%s%s %s", out->size > start ? " + " : "",
                          basis->parts[i] == SOURCE_METER ? "metered" : "modelled", part_names[i]);
    if (out->size == start)
        buffer_add(out, basis->is_codecarbons ? "what CodeCarbon counts" : "parts that it does not name");
}

static char *factor_mismatch(const size_t *factors, const struct summary *baseline, const struct summary *candidate)
{
    /* A summary that states any factors states its PUE. */
    if (isnan(baseline->run.factors.pue) || isnan(candidate->run.factors.pue))
        return NULL;
    for (; *factors; factors++) {
        struct value a = value_at(summary_type(), baseline, *factors),
                     b = value_at(summary_type(), candidate, *factors);
        double in_a = value_figure(a).value, in_b = value_figure(b).value;
        if (!value_equal(a, b) && !(fabs(in_a - in_b) <= FACTOR_ROUNDING * in_a))
            return xformat("A and B were worked out with different values of %s", a.field->name);
    }
    return NULL;
}

static char *energy_mismatch(enum compared_energy energy, const struct summary *baseline,
                             const struct summary *candidate)
{
    static const size_t model_factors[] = {offsetof(struct summary, run.factors.core_watts),
                                           offsetof(struct summary, run.factors.memory_watts), 0};
    struct energy_basis a = basis_of(baseline, energy), b = basis_of(candidate, energy);
    if (a.is_codecarbons != b.is_codecarbons || memcmp(a.parts, b.parts, sizeof(a.parts)) != 0) {
        struct buffer words = {0};
        buffer_add(&words, "the energy covers ");
        append_basis(&words, &a);
        buffer_add(&words, " in A, but ");
        append_basis(&words, &b);
        buffer_add(&words, " in B");
        return buffer_take(&words);
    }
    for (size_t i = 0; i < COUNT_OF(a.parts); i++)
        if (a.parts[i] == SOURCE_MODEL)
            return factor_mismatch(model_factors, baseline, candidate);
    return NULL;
}

/* Gives NULL for the whole run. */
static const char *region_of_count(const struct summary *summary, const char *name)
{
    ARRAY_EACH (count, summary->counts)
        if (count->region && text_equal(text_or(count->name, ""), name))
            return count->region;
    return NULL;
}

static void append_span(struct buffer *out, const char *region)
{
    if (region)
        buffer_printf(out, "the region \"%s\"", region);
    else
        buffer_add(out, "the whole run");
}

static char *rate_mismatch(const char *name, const struct summary *baseline, const struct summary *candidate)
{
    const char *a = region_of_count(baseline, name), *b = region_of_count(candidate, name);
    if (a == b || text_equal(a, b))
        return NULL;
    struct buffer words = {0};
    buffer_add(&words, "the rate is taken over ");
    append_span(&words, a);
    buffer_add(&words, " in A, but over ");
    append_span(&words, b);
    buffer_add(&words, " in B");
    return buffer_take(&words);
}

char *compared_mismatch(const struct compared_figure *figure, const struct summary *baseline,
                        const struct summary *candidate, const char *mark)
{
    bool is_rate = figure->place == PLACE_COUNT && figure->offset != offsetof(struct summary_count, total);
    char *mismatch = is_rate ? rate_mismatch(mark, baseline, candidate) : NULL;
    if (!mismatch && figure->energy != NO_SUM_OF_ENERGY)
        mismatch = energy_mismatch(figure->energy, baseline, candidate);
    return mismatch ? mismatch : factor_mismatch(figure->factors, baseline, candidate);
}
