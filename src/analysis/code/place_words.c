#include "analysis/code/place_words.h"

#include "base/text.h"

#include <stdarg.h>

#define LONGEST_NAME_BYTES 60
#define LONGEST_TARGET_BYTES 120

static struct phrase phrase_of(const char *format, ...) PRINTF_LIKE(1);
static struct phrase phrase_of(const char *format, ...)
{
    struct phrase phrase;
    va_list args;
    va_start(args, format);
    text_vformat(phrase.text, sizeof(phrase.text), format, args);
    va_end(args);
    return phrase;
}

static struct phrase phrase_take(struct buffer *words)
{
    struct phrase phrase = phrase_of("%s", buffer_text(words));
    buffer_free(words);
    return phrase;
}

struct phrase place_name(const struct code_place *place)
{
    const struct profile_dictionary *dictionary = &place->path->profile->dictionary;
    const struct profile_frame *frame = profile_frame(dictionary, place->frame);
    if (!place->is_own || !frame->function)
        return *place->program ? phrase_of("the program %s", place->program) : phrase_of("a program without a name");
    struct buffer words = {0};
    profile_append_function(&words, place->function);
    const char *file = text_basename(profile_text(dictionary, frame->file));
    if (*file && frame->line)
        buffer_printf(&words, " (%.*s:%u)", TEXT_AT_MOST(LONGEST_NAME_BYTES, file), frame->line);
    return phrase_take(&words);
}

struct phrase place_call(const struct code_place *place)
{
    const struct profile_dictionary *dictionary = &place->path->profile->dictionary;
    profile_id callee = place->is_own ? place->callee : place->frame;
    double share = place->is_own ? place->callee_seconds / place->seconds : 0.75;
    if (place->is_import)
        return phrase_of(", in imports");
    if (!callee || !(share >= NOTABLE_CALL_SHARE))
        return phrase_of("%s", "");
    struct frame_names names = frame_names(dictionary, callee);
    /* Code that was compiled into the caller's own binary is not that binary's to the reader. */
    bool is_apart = names.is_python || !text_equal(names.module, frame_names(dictionary, place->frame).module);
    char *library = is_apart ? library_of(names) : NULL, *function = frame_function_name(dictionary, callee);
    struct buffer words = {0};
    buffer_printf(&words, ", %s ", callee_share_words(share));
    profile_append_call(&words, library, function);
    free(library);
    free(function);
    return phrase_take(&words);
}

struct phrase place_awaited(const struct code_place *place)
{
    const char *kind = wait_kind_choices()->items[place->wait.kind].label, *target = place->wait.target;
    if (!*target)
        return phrase_of("%s", kind);
    return phrase_of("%s (%.*s%s)", kind, TEXT_AT_MOST(LONGEST_TARGET_BYTES, target),
                     place->target_share < 0.5 ? " and others" : "");
}

struct phrase place_activity(const struct code_place *place)
{
    if (place->wait.kind == WAIT_NONE || place->is_import)
        return phrase_of("%s%s", place_name(place).text, place_call(place).text);
    if (place->runs_program)
        return phrase_of("the program %s, which %s waited for", place->wait.target, place_name(place).text);
    return phrase_of("%s, waiting for %s", place_name(place).text, place_awaited(place).text);
}
