/* Usage: perun_save RUN FOLDER FORMAT RUN_ID [SECTION.KEY VALUE]...
 * Does with a finished run what "perun monitor" does at its end, so that tests can choose the run and the moment. */
#include "cli/input/input.h"
#include "compat/perun/files/perun.h"

int main(int argc, char **argv)
{
    if (argc < 5)
        return 2;
    struct settings settings;
    struct input input;
    struct error err = {0};
    struct tags configuration = {0};
    for (int i = 5; i + 1 < argc; i += 2)
        tags_set(&configuration, argv[i], argv[i + 1]);
    settings_init(&settings);
    int status = input_read(&input, argv + 1, 1, &settings, &err);
    struct report report = input_report(&input);
    struct perun_request request = {argv[2], argv[3], "app", argv[4], configuration};
    if (status < 0 || (status = perun_save_run(&report, &request, &err)) < 0)
        say("%s", err.message);
    input_free(&input);
    settings_free(&settings);
    tags_free(&configuration);
    return status < 0;
}
