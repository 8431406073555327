#include "analysis/rules/finding_code.h"

#include "base/text.h"
#include "base/units.h"

#include <math.h>

#define MIN_JUDGED_TICKS 10
#define MIN_PLACE_TICKS 4
#define WELL_COVERED_SHARE 0.8

void code_places_where(struct code_places *places, const struct node_evidence *seen, slice_test *test,
                       const void *context, step_weigher *weigh)
{
    const struct profile_window *window = NULL;
    double share = 0;
    code_places_start(places, &seen->path);
    ARRAY_EACH (step, seen->path.steps) {
        if (step->window != window) {
            window = step->window;
            share = 0;
            ARRAY_EACH (slice, seen->timeline.slices) {
                double overlap = fmin(slice->to, window->to) - fmax(slice->from, window->from);
                share += overlap > 0 && test(slice, context) ? overlap / (window->to - window->from) : 0;
            }
        }
        double seconds = share * (weigh ? weigh(step, context) : step->seconds);
        code_places_add(places, (struct path_step){window, step->end, step->waiter, seconds});
    }
    code_places_finish(places);
}

static struct summary_code *add_entry(struct code_list *code, const struct code_place *place, double percent)
{
    struct summary_code *entry = summary_code_init(ARRAY_PUSH(*code));
    entry->percent = round(fmin(percent, 100));
    text_set(&entry->program, place->program);
    return entry;
}

void code_set_frame(struct summary_code *entry, const struct profile_dictionary *dictionary, profile_id frame)
{
    struct frame_names names = frame_names(dictionary, frame);
    uint32_t line = profile_frame(dictionary, frame)->line;
    text_set(&entry->file, *names.file ? names.file : NULL);
    entry->line = line ? (int)line : NO_INTEGER;
    entry->library = entry->own ? NULL : library_of(names);
}

void code_list_add(struct code_list *code, const struct code_place *place, double span_seconds)
{
    const struct profile_dictionary *dictionary = &place->path->profile->dictionary;
    struct summary_code *entry = add_entry(code, place, 100 * place->seconds / span_seconds);
    entry->own = place->is_own;
    entry->function = place->is_own ? xstrdup(place->function) : xformat("[%s]", place->program);
    if (!place->is_own)
        return;
    code_set_frame(entry, dictionary, place->frame);
    if (place->runs_program) {
        entry = add_entry(code, place, 100 * place->target_share * place->seconds / span_seconds);
        entry->function = xformat("[%s]", place->wait.target);
        text_set(&entry->program, place->wait.target);
        return;
    }
    if (!place->callee || place->callee_seconds < NOTABLE_CALL_SHARE * place->seconds)
        return;
    entry = add_entry(code, place, 100 * place->callee_seconds / span_seconds);
    entry->function = frame_function_name(dictionary, place->callee);
    code_set_frame(entry, dictionary, place->callee);
    /* The call's time is summed over all its lines. */
    entry->line = NO_INTEGER;
}

void finding_wait_set(struct finding_wait *field, struct activity_wait wait)
{
    field->exists = wait.kind != WAIT_NONE;
    field->kind = wait.kind;
    text_set(&field->target, *wait.target ? wait.target : NULL);
}

void finding_set_wait(struct finding *finding, struct activity_wait wait)
{
    finding_wait_set(&finding->wait, wait);
}

void finding_add_code(struct finding *finding, const struct code_place *place, double span_seconds)
{
    if (!finding->code.count)
        finding_set_wait(finding, place->wait);
    code_list_add(&finding->code, place, span_seconds);
}

bool code_is_judged(const struct node_evidence *seen)
{
    return seen->places.all.count && seen->path.profile->ticks >= MIN_JUDGED_TICKS &&
           !seen->timeline.working_gpus.count && !seen->timeline.has_unread_gpu;
}

bool place_is_well_sampled(const struct code_place *place)
{
    const struct profile *profile = place->path->profile;
    return place->seconds * (double)profile->ticks >= MIN_PLACE_TICKS * profile->seconds;
}

void finding_note_profile_gaps(struct finding *finding, const struct node_evidence *seen)
{
    double share = share_of_run(seen, seen->path.profile->seconds);
    if (finding->code.count && share < WELL_COVERED_SHARE)
        finding_say(finding, "The profile covers only %s of the run, and the code's time counts only there.",
                    format_percent(100 * share).text);
}

bool code_is_named(const struct node_evidence *seen, const struct code_place *place)
{
    ARRAY_EACH (finding, seen->findings) {
        const struct summary_code *first = finding->code.items;
        if (finding->rule->is_about_code && finding->code.count && first->own == place->is_own &&
            (first->own ? text_equal(first->function, place->function) : text_equal(first->program, place->program)))
            return true;
    }
    return false;
}

double share_of_run(const struct node_evidence *seen, double seconds)
{
    return fmin(seconds / seen->node->seconds, 1);
}

struct finding *finding_of_place(struct node_evidence *seen, const struct code_place *place, double seconds)
{
    struct finding *finding = finding_add(seen, "%s", "");
    finding->to = fmin(place->to, seen->node->seconds);
    finding->from = fmin(place->from, finding->to);
    finding->evidence.affected_seconds = fmin(seconds, finding->to - finding->from);
    finding_bound_share(finding, share_of_run(seen, seconds), seen->node->seconds);
    finding_add_code(finding, place, finding->to - finding->from);
    return finding;
}

struct advice finding_advise_place(struct finding *finding, const struct node_evidence *seen,
                                   const struct code_place *place, enum advice_case what)
{
    struct advice advice = advice_for(place, what, seen->cores_allowed);
    finding_advise(finding, "%s", advice.text);
    finding->likely_gain = advice.seconds * advice.saved_share;
    return advice;
}
