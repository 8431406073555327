/* Memory that keeps growing. docs/memory.md says how that is told from a job that loads its data. */
#include "analysis/code/advice.h"
#include "analysis/rules/memory.h"
#include "analysis/rules/memory_code.h"
#include "analysis/rules/memory_need.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>

#define PARTS 6
#define LAST_PART_SHARE 0.12
#define MIN_GROWTH_BYTES (32 * MIB)
#define MIN_GROWTH_SHARE 0.15
#define LARGE_GROWTH_BYTES (64 * MIB)
#define LARGE_GROWTH_SHARE 0.3
#define SOON_SECONDS 3600
#define LONG_RUN_SECONDS 600
#define LATER_WORK_SHARE 0.04
#define LEAST_LATER_WORK_SECONDS 0.25
#define WRITTEN_SHARE 0.25
/* No share of the run is larger. */
#define LEAK_PRIORITY 1.1

struct growth {
    double from, to;    /* The span leaves out imports at the start, and the freeing at the end. */
    double first, last; /* These are the floors of the span's second part and of its last. */
    double rate, level; /* The level is the one at the span's end. */
};

static double end_of_imports(const struct node_evidence *seen)
{
    double end = 0;
    ARRAY_EACH (place, seen->places.all)
        if (place->is_import && place->seconds > seen->node->seconds / PARTS)
            ARRAY_EACH (step, place->steps)
                end = step->window->to < 0.6 * seen->node->seconds ? fmax(end, step->window->to) : end;
    return end;
}

static double start_of_freeing(const struct node_evidence *seen)
{
    double end = seen->node->seconds, step = end / 100, peak = needed_between(seen, 0, end).maximum;
    for (int i = 100; i > 80; i--)
        if (needed_between(seen, (i - 1) * step, i * step).minimum >= 0.9 * peak)
            return i * step;
    return end;
}

/* The floor must rise in every part after the first, which leaves out warming up and a single step. */
static bool find_growth(struct growth *growth, const struct node_evidence *seen)
{
    double from = end_of_imports(seen), to = start_of_freeing(seen), width = (to - from) / PARTS, floors[PARTS];
    for (int i = 1; i < PARTS; i++)
        floors[i] = needed_between(seen, from + i * width, from + (i + 0.8) * width).minimum;
    double first = floors[1], last = floors[PARTS - 1], mean_step = (last - first) / (PARTS - 2);
    double level = fmin(last + mean_step, needed_between(seen, from, to).maximum);
    *growth = (struct growth){from + width, to, first, last, mean_step / width, level};
    for (int i = 2; i < PARTS; i++)
        if (!(floors[i] - floors[i - 1] >= 0.4 * mean_step))
            return false;
    return last - first >= fmax(MIN_GROWTH_BYTES, MIN_GROWTH_SHARE * first);
}

static bool levels_off(const struct node_evidence *seen, const struct growth *growth)
{
    double seconds = LAST_PART_SHARE * growth->to, start = growth->to - seconds;
    return needed_between(seen, start, growth->to).maximum - needed_between(seen, start - seconds, start).maximum <
               growth->rate * seconds / 4 &&
           needed_between(seen, start + seconds / 2, growth->to).minimum -
                   needed_between(seen, start, growth->to).minimum <
               growth->rate * seconds / 8;
}

static bool is_late(const struct slice *slice, const void *context)
{
    return slice->to > *(const double *)context;
}

/* A job that goes on to other work, or writes out as much, has only filled its data. */
static bool uses_its_data(const struct node_evidence *seen, const struct growth *growth)
{
    double wall = seen->node->seconds, late = wall * (PARTS - 1) / PARTS;
    struct stretch end = timeline_where(&seen->timeline, is_late, &late);
    struct stretch all = timeline_where(&seen->timeline, is_late, &growth->from);
    double written = (end.mean[SIGNAL_TOTAL_WRITTEN] - all.mean[SIGNAL_TOTAL_WRITTEN]) * end.seconds;
    return levels_off(seen, growth) || written >= WRITTEN_SHARE * (growth->last - growth->first) ||
           seconds_in_new_code(seen, late) >= fmax(LATER_WORK_SHARE * wall, LEAST_LATER_WORK_SECONDS);
}

/* A function that fills the job's data also takes its time. One that leaks mostly does so on the side. */
static bool grows_on_the_side(const struct node_evidence *seen, const struct growth_code *code)
{
    const struct code_place *hottest = code_places_heaviest(&seen->places, WAIT_NONE);
    return code->is_of_touches && code->chief && code->chief->is_own && hottest &&
           !text_equal(hottest->function, code->chief->function);
}

static void advise(struct finding *finding, const struct node_evidence *seen, const struct growth *growth,
                   const struct growth_code *code)
{
    struct advice advice =
        code->chief ? advice_for(code->chief, CASE_MEMORY_GROWS, seen->cores_allowed) : (struct advice){0};
    double needed = MEMORY_HEADROOM * (growth->level + growth->rate * seen->node->seconds);
    if (needed > seen->job->memory_limit_bytes.value)
        finding_advise(finding, "%s%sIf the growth is meant, a run twice as long needs %s.", advice.text,
                       *advice.text ? " " : "", memory_request_for(finding, seen, needed).text);
    else
        finding_advise(finding, "%s", advice.text);
}

void find_memory_growth(struct node_evidence *seen)
{
    struct growth growth;
    double limit = seen->job->memory_limit_bytes.value, wall = seen->node->seconds;
    if (!find_growth(&growth, seen) || isnan(limit))
        return;
    bool was_killed = finding_exists(seen, RULE_OOM_KILLED);
    if (!was_killed && wall < LONG_RUN_SECONDS && uses_its_data(seen, &growth))
        return;
    double seconds_left = fmax(limit - growth.level, 0) / growth.rate;
    struct growth_code code;
    growth_code_between(&code, seen, growth.from, growth.to);
    /* A module is loaded only once, so this growth ends by itself. */
    if (code.chief && code.chief->is_import) {
        code_places_free(&code.places);
        return;
    }
    struct finding *finding = finding_add(seen, "Memory grew steadily, by %s a minute, to %s.",
                                          format_bytes(60 * growth.rate).text, format_bytes(growth.level).text);
    finding_add_growth_code(finding, &code, "the new memory");
    if (was_killed)
        finding_say(finding, "That growth ran into the limit.");
    else
        finding_say(finding, "At that rate it reaches the %s available in another %s.", format_bytes(limit).text,
                    format_duration(seconds_left).text);
    bool is_large = growth.last - growth.first >= fmax(LARGE_GROWTH_BYTES, LARGE_GROWTH_SHARE * growth.first);
    bool is_on_the_side = grows_on_the_side(seen, &code);
    bool may_go_on = ranks_exit_code(seen->node) != 0 || wall >= LONG_RUN_SECONDS ||
                     seen->job->memory_limit_source == LIMIT_OF_CGROUP || (is_large && is_on_the_side);
    bool is_soon = seconds_left < fmax(10 * wall, may_go_on ? SOON_SECONDS : 0);
    finding->severity = was_killed ? SEVERITY_CRITICAL : is_soon ? SEVERITY_WARNING : SEVERITY_INFO;
    finding->priority = is_soon || is_large || is_on_the_side ? LEAK_PRIORITY : 0.1;
    finding->from = growth.from;
    finding->evidence.growth_bytes_per_second = growth.rate;
    finding->evidence.seconds_until_limit = seconds_left;
    finding->evidence.memory_limit_bytes = limit;
    advise(finding, seen, &growth, &code);
    code_places_free(&code.places);
}
