/* Folded stacks, one line each, as flamegraph.pl, inferno and speedscope read them. */
#include "analysis/profile/meaning.h"
#include "report/format.h"

static void write_stack(FILE *out, const struct profile_dictionary *dictionary, profile_id id)
{
    if (!id)
        return;
    const struct profile_stack *stack = profile_stack(dictionary, id);
    const struct profile_frame *frame = profile_frame(dictionary, stack->frame);
    write_stack(out, dictionary, stack->caller);
    char *name = frame_function_name(dictionary, stack->frame);
    fprintf(out, ";%s (%s:%u)", name, profile_text(dictionary, frame->file), frame->line);
    free(name);
}

static int write_folded(const struct report *report, FILE *out, struct error *err)
{
    (void)err;
    ARRAY_EACH (node, report->run->nodes) {
        const struct profile_dictionary *dictionary = &node->profile.dictionary;
        ARRAY_EACH (total, node->profile.totals) {
            struct activity_wait wait = activity_wait(dictionary, total->activity);
            fputs(profile_text(dictionary, profile_thread(dictionary, total->thread)->program), out);
            write_stack(out, dictionary, profile_activity(dictionary, total->activity)->stack);
            if (wait.kind != WAIT_NONE)
                fprintf(out, ";[%s: %s]", wait_kind_name(wait.kind), wait.target);
            fprintf(out, " %.0f\n", total->seconds * 1000);
        }
    }
    return 0;
}

const struct format folded_format = {"folded", ".folded", "the profile's stacks, for flame graphs",
                                     .needs_samples = true, .write = write_folded};
