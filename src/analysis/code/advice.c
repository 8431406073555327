#include "analysis/code/advice.h"

#include "analysis/code/thread_mix.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

#define USUAL_LEAST_SHARE 0.3
#define SPARE_CORES 0.7
#define CORES_MARK "$N"

struct advice_row {
    unsigned cases;
    const char *signs, *text;
    const char *also;   /* A sample must have one of these signs too. */
    const char *unless; /* The row does not fit a place in which a sample has one of these, as when the fix is there. */
    double least_share; /* So much of the place's time must fit. With 0, it is USUAL_LEAST_SHARE. */
    double saved_share; /* It is 0 without a basis. */
    bool is_fault;
    /* The fix puts idle cores to work, so the row fits only if there were any. It then saves `saved_share` of what
     * they could win at best. */
    bool needs_cores;
};

static const struct advice_row rows[] = {
#define ADVICE(...) {__VA_ARGS__},
#include "analysis/code/advice.def"
#include "analysis/code/memory_advice.def"
#include "analysis/code/gpu_advice.def"
#undef ADVICE
};

static void put_text(struct advice *advice, const char *text, double cores)
{
    struct buffer words = {0};
    for (const char *mark; (mark = strstr(text, CORES_MARK)); text = mark + strlen(CORES_MARK))
        buffer_printf(&words, "%.*s%.0f", (int)(mark - text), text, floor(cores));
    buffer_add(&words, text);
    text_copy(advice->text, sizeof(advice->text), buffer_text(&words));
    buffer_free(&words);
}

struct advice advice_for(const struct code_place *place, enum advice_case what, double cores)
{
    double running = fmax(place_thread_mix(place).running, 1);
    for (const struct advice_row *row = rows; row < rows + COUNT_OF(rows); row++) {
        if (!(row->cases & what) || (row->needs_cores && !(cores - running >= SPARE_CORES)))
            continue;
        double seconds = place_seconds_under(place, row->signs, row->also);
        if (seconds < (row->least_share > 0 ? row->least_share : USUAL_LEAST_SHARE) * place->seconds ||
            (row->unless && place_seconds_under(place, row->unless, NULL) > 0))
            continue;
        struct advice advice = {.seconds = seconds, .is_fault = row->is_fault};
        advice.saved_share = row->saved_share > 0 ? row->saved_share : NAN;
        advice.saved_share *= row->needs_cores ? 1 - running / cores : 1;
        put_text(&advice, row->text, cores);
        return advice;
    }
    return (struct advice){.saved_share = NAN};
}
