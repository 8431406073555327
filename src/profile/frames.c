#include "profile/frames.h"

#include "base/secrets.h"
#include "base/text.h"

#include <string.h>

/* A C++ template's name can fill pages. */
#define MAX_TEXT_BYTES 1024
#define MAX_UNMASKED_TEXTS 512

static void forget_unmasked_texts(struct sampler_dictionary *dictionary)
{
    item_set_free(&dictionary->unmasked);
    dictionary->masked_ids.count = 0;
}

void frames_begin_generation(struct sampler_dictionary *dictionary)
{
    profile_dictionary_free(&dictionary->items);
    forget_unmasked_texts(dictionary);
    dictionary->generation++;
}

static profile_id add_text(struct sampler_dictionary *dictionary, const char *text)
{
    char *valid = text_as_utf8(text_or(text, ""));
    valid[text_fitting_size(valid, MAX_TEXT_BYTES)] = '\0';
    profile_id id = profile_add_text(&dictionary->items, valid);
    free(valid);
    return id;
}

profile_id frames_add_masked_text(struct sampler_dictionary *dictionary, const char *text)
{
    if (!text || !*text)
        return 0;
    /* A text that the dictionary has as it stands was found to need no mask. */
    size_t size = strlen(text) + 1;
    profile_id id = item_set_find(&dictionary->items.texts, text, size);
    if (id)
        return id;
    uint32_t number = item_set_find(&dictionary->unmasked, text, size);
    if (number)
        return dictionary->masked_ids.items[number - 1];
    char *masked = secrets_mask_text(text);
    id = add_text(dictionary, masked);
    free(masked);
    if (text_equal(profile_text(&dictionary->items, id), text))
        return id;
    if (dictionary->masked_ids.count == MAX_UNMASKED_TEXTS)
        forget_unmasked_texts(dictionary);
    item_set_add(&dictionary->unmasked, text, size);
    return *ARRAY_PUSH(dictionary->masked_ids) = id;
}

static struct profile_frame describe(struct sampler_dictionary *dictionary, const struct seen_frame *seen)
{
    struct code_names *names = seen->names;
    if (names->generation != dictionary->generation) {
        names->generation = dictionary->generation;
        names->function_id = add_text(dictionary, names->function);
        names->file_id = frames_add_masked_text(dictionary, names->file);
        names->module_id = frames_add_masked_text(dictionary, names->module);
    }
    return (struct profile_frame){names->function_id, names->file_id, names->module_id, seen->line, names->language};
}

profile_id frames_add_stack(struct sampler_dictionary *dictionary, profile_id caller, const struct seen_stack *seen,
                            profile_id similar)
{
    struct profile_dictionary *items = &dictionary->items;
    profile_id earlier[2 * MAX_SEEN_FRAMES];
    size_t depth = 0;
    for (; similar > caller && depth < COUNT_OF(earlier); similar = profile_stack(items, similar)->caller)
        earlier[depth++] = similar;
    if (similar != caller)
        depth = 0;

    profile_id stack = caller;
    for (size_t i = seen->count; i-- > 0;) {
        struct profile_frame frame = describe(dictionary, &seen->frames[i]);
        if (depth &&
            memcmp(&frame, profile_frame(items, profile_stack(items, earlier[depth - 1])->frame), sizeof(frame)) == 0) {
            stack = earlier[--depth];
        } else {
            depth = 0;
            stack = profile_add_stack(items, (struct profile_stack){stack, profile_add_frame(items, frame)});
        }
    }
    return stack;
}
