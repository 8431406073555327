#include "analysis/profile/naming.h"

#include "base/text.h"

#include <string.h>

static bool is_word_of_mark(const char *word)
{
    for (enum wait_kind kind = WAIT_NONE + 1; kind <= WAIT_OTHER; kind++)
        if (text_equal(word, wait_kind_name(kind)))
            return true;
    return text_equal(word, KERNEL_WORD);
}

char *frame_function_name(const struct profile_dictionary *dictionary, profile_id frame)
{
    struct frame_names names = frame_names(dictionary, frame);
    if (*names.function)
        return xstrdup(names.function);
    const char *module = *names.module ? text_basename(names.module) : "unknown";
    return *module == '[' ? xstrdup(module) : xformat("[%s%s]", is_word_of_mark(module) ? "code of " : "", module);
}

/* Returns the part of the path that starts with the installed package or standard module, or NULL. */
static const char *find_package(const char *path)
{
    static const char *const folders[] = {"/site-packages/", "/dist-packages/", "/lib-dynload/",
                                          "<frozen ",        "/lib/python3",    "/lib64/python3"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const char *found = strstr(path, folders[i]);
        if (!found)
            continue;
        found += strlen(folders[i]);
        if (!text_ends_with(folders[i], "3"))
            return found;
        if ((found = strchr(found, '/')))
            return found + 1;
    }
    return NULL;
}

char *library_of(struct frame_names frame)
{
    const char *package = find_package(frame.is_python ? frame.file : frame.module);
    if (package && strcspn(package, "/.>"))
        return xformat("%.*s", (int)strcspn(package, "/.>"), package);
    const char *name = text_basename(frame.module);
    if (!*name)
        return NULL;
    return xformat("%.*s", (int)(strstr(name, ".so") ? strcspn(name, ".") : strlen(name)), name);
}
