#include "profile/sample.h"

static struct seen_stack seen;

static void add_seen_frames(struct sample *sample)
{
    struct sampler_dictionary *dictionary = &sample->sampler->builder.dictionary;
    profile_id last_stack = profile_activity(&dictionary->items, sample->thread->activity)->stack;
    if (seen.is_cut && !sample->activity.stack)
        sample->activity.flags |= ACTIVITY_IS_CUT;
    sample->activity.stack = frames_add_stack(dictionary, sample->activity.stack, &seen, last_stack);
}

void sample_add_python_stack(struct sample *sample, bool may_wait_for_gil)
{
    struct target_process *process = sample->process;
    seen.count = 0;
    seen.is_cut = false;
    sample->is_in_python = sample->sampler->wants_stacks && process->has_python &&
                           python_read_stack(process->python, sample->thread->tid, &seen) && seen.count;
    if (!sample->is_in_python)
        return;
    python_add_callee(process->python, may_wait_for_gil, &seen);
    layers_note_success(&sample->sampler->targets.layers, LAYER_PYTHON);
    add_seen_frames(sample);
}

void sample_add_native_stack(struct sample *sample, const struct thread_state *state)
{
    struct targets *targets = &sample->sampler->targets;
    struct target_process *process = sample->process;
    seen.count = 0;
    seen.is_cut = false;
    seen.mpi_caller = 0;
    targets->native->unwind(process->native, state,
                            sample->is_in_python ? python_interpreter_code(process->python) : NULL, &seen);
    if (seen.count || sample->is_in_python)
        layers_note_success(&targets->layers, LAYER_NATIVE);
    if (seen.mpi_caller && sample->thread->mpi_caller && seen.mpi_caller != sample->thread->mpi_caller)
        sample->activity.flags |= ACTIVITY_CALLED_AGAIN;
    if (seen.mpi_caller)
        sample->thread->mpi_caller = seen.mpi_caller;
    /* Where frames are missing between the two parts, the Python line must not seem to have called the inner one. */
    static struct code_names missing = {.language = LANGUAGE_NATIVE};
    if (sample->is_in_python && seen.is_cut && seen.count && seen.count < MAX_SEEN_FRAMES &&
        seen.frames[seen.count - 1].names->function)
        seen.frames[seen.count++] = (struct seen_frame){&missing};
    add_seen_frames(sample);
}

void sample_count(struct sample *sample, uint32_t samples, double seconds)
{
    sample->thread->activity = profile_add_activity(&sample->sampler->builder.dictionary.items, sample->activity);
    slice_builder_count(sample->thread, samples, seconds);
}
