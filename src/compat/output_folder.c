#include "compat/output_folder.h"

#include "base/file_server.h"
#include "base/links.h"
#include "base/text.h"

char *output_folder_path(struct output_folder folder, struct buffer *messages)
{
    char *path = folder.is_users_choice ? xstrdup(folder.path) : link_free_path(folder.path);
    if (messages && !text_equal(path, folder.path)) {
        char *warning = xformat("there is a link on the way to %s, so the results go to %s. To follow the link, give "
                                "the folder as an option",
                                folder.path, path);
        text_make_printable(warning);
        buffer_printf(messages, "jobmeter: warning: %s.\n", warning);
        free(warning);
    }
    return path;
}

int output_folder_take_recordings(struct output_folder folder, struct settings *settings, const char *origin,
                                  struct error *err)
{
    /* Making the run's folder refuses any link that a silent server hides now. */
    char *path = file_server_answers(folder.path) ? output_folder_path(folder, NULL) : xstrdup(folder.path);
    char *wanted = xformat("%s/%s", path, setting_table[SETTING_OUTPUT_DIR].fallback);
    char *recordings = file_server_answers(wanted) ? link_free_name(wanted) : xstrdup(wanted);
    int status = settings_assign(settings, SETTING_OUTPUT_DIR, recordings, SETTING_FROM_FLAG, origin, err);
    settings->values[SETTING_OUTPUT_DIR].is_untrusted = !folder.is_users_choice;
    free(recordings);
    free(wanted);
    free(path);
    return status;
}
