#include "base/libexec.h"

#include "base/helper.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"

#include <limits.h>
#include <unistd.h>

#define LIBEXEC "libexec/jobmeter/"

char *libexec_find(const char *name)
{
    /* The last place serves a libexec program that runs another. */
    static const char *const places[] = {"", "../", "../../"};
    char own[PATH_MAX];
    if (!realpath("/proc/self/exe", own))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char *path = xformat("%.*s%s" LIBEXEC "%s", (int)(text_basename(own) - own), own, places[i], name);
        if (access(path, X_OK) == 0)
            return path;
        free(path);
    }
    return NULL;
}

int libexec_exec(const char *name, const json_t *options, const struct settings *settings, const char *fix,
                 struct error *err)
{
    char *program = libexec_find(name);
    if (!program) {
        error_set(err, "this needs " LIBEXEC "%s, which was not built", name);
        return error_advise(err, 0, fix);
    }
    json_t *plan = json_deep_copy(options);
    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        if (setting_table[id].group == SETTINGS_ROOTS && !settings_is_default(settings, id))
            json_put_text(json_child_object(plan, "settings"), setting_table[id].key, settings_text(settings, id));
    struct buffer text = {0};
    json_append_compact(&text, plan);
    execv(program, (char *[]){program, text.data, NULL});
    error_from_errno(err, "cannot run %s", program);
    buffer_free(&text);
    json_decref(plan);
    free(program);
    return -1;
}

int libexec_fail(const struct error *err)
{
    say("%s", err->message);
    if (err->fix)
        say("%s", err->fix);
    return 1;
}

json_t *libexec_begin(int argc, char **argv, struct settings *settings)
{
    json_setup();
    json_t *options = argc == 2 ? json_loads(argv[1], 0, NULL) : NULL, *value;
    if (!json_is_object(options)) {
        say("this program is a part of jobmeter, which starts it; see 'jobmeter --help'");
        exit(2);
    }
    helper_remember_arguments(argc, argv);
    if (!settings)
        return options;
    settings_init(settings);
    const char *key;
    struct error err = {0};
    json_object_foreach (json_object_get(options, "settings"), key, value)
        if (setting_find(key) >= 0 && json_is_string(value) &&
            settings_assign(settings, (enum setting_id)setting_find(key), json_string_value(value), SETTING_FROM_FLAG,
                            key, &err) < 0)
            exit(libexec_fail(&err));
    return options;
}
