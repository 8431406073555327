#include "analysis/profile/meaning.h"

#include "base/text.h"

#include <string.h>

bool frame_is_own(const struct profile_dictionary *dictionary, profile_id frame)
{
    const struct profile_frame *item = profile_frame(dictionary, frame);
    return !strstr(profile_text(dictionary, item->module ? item->module : item->file), "/lib/");
}

profile_id stack_user_frame(const struct profile_dictionary *dictionary, profile_id stack)
{
    for (profile_id at = stack; at; at = profile_stack(dictionary, at)->caller)
        if (frame_is_own(dictionary, profile_stack(dictionary, at)->frame))
            return profile_stack(dictionary, at)->frame;
    return profile_stack(dictionary, stack)->frame;
}

char *frame_function_name(const struct profile_dictionary *dictionary, profile_id frame)
{
    const struct profile_frame *item = profile_frame(dictionary, frame);
    if (item->function)
        return xstrdup(profile_text(dictionary, item->function));
    return xformat("[%s]", item->module ? text_basename(profile_text(dictionary, item->module)) : "unknown");
}

struct activity_wait activity_wait(const struct profile_dictionary *dictionary, profile_id activity)
{
    const struct profile_activity *item = profile_activity(dictionary, activity);
    return (struct activity_wait){item->wait, profile_text(dictionary, item->target)};
}
