#include "analysis/profile/naming.h"

#include "model/built_in.h"

#include <string.h>

#define LONGEST_NAME_COLUMNS 60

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
    const char *module = text_after_prefix(frame.file, BUILT_IN_FILE_START " ");
    if (module)
        return text_equal(module, BUILTINS_MODULE ">") ? NULL : xformat("%.*s", (int)strcspn(module, ">"), module);
    const char *package = find_package(frame.is_python ? frame.file : frame.module);
    if (package && strcspn(package, "/.>"))
        return xformat("%.*s", (int)strcspn(package, "/.>"), package);
    const char *name = text_basename(frame.module);
    if (!*name)
        return NULL;
    return xformat("%.*s", (int)(strstr(name, ".so") ? strcspn(name, ".") : strlen(name)), name);
}

void profile_append_function(struct buffer *out, const char *function)
{
    struct buffer name = {0};
    const char *rest = text_or(text_after_prefix(function, "void "), function);
    if (text_starts_with(function, ".omp_outlined") || text_equal(function, "[unknown]")) {
        buffer_add(out, *function == '[' ? "unnamed code" : "an OpenMP region");
        return;
    }
    /* In Python's and Rust's names, a bracket that follows no word is a part of the name. */
    for (int depth = 0; *rest; rest++) {
        if (text_starts_with(rest, ".<locals>."))
            rest += strlen(".<locals>");
        bool opens =
            strchr("<(", *rest) &&
            (depth || (name.size && !strchr(".: <", name.data[name.size - 1]) && !strstr(name.data, "operator")));
        if (opens)
            depth++;
        else if (depth)
            depth -= strchr(">)", *rest) != NULL;
        else
            buffer_append(&name, rest, 1);
    }
    size_t size = text_size_within_columns(buffer_text(&name), LONGEST_NAME_COLUMNS);
    buffer_printf(out, "%.*s%s", (int)size, buffer_text(&name), size < name.size ? "..." : "");
    buffer_free(&name);
}

void profile_append_call(struct buffer *out, const char *library, const char *function)
{
    if (library && *function == '[') {
        buffer_add(out, library);
        return;
    }
    if (library)
        buffer_printf(out, "%s's ", library);
    profile_append_function(out, function);
}

const char *callee_share_words(double share)
{
    return share >= 0.9 ? "in" : share > 0.5 ? "mostly in" : "partly in";
}
