#include "viewer/install.h"

#include "base/program.h"
#include "base/text.h"
#include "viewer/state.h"
#include "viewer/viewer.h"

#include <errno.h>
#include <unistd.h>

#define FOLDER "tensorboard"
#define VENV FOLDER "/venv"
/* The receipt is written last, so that an installation that was cut short does not count. */
#define RECEIPT VENV "/installed.txt"
#define REQUIREMENTS TENSORBOARD_REQUIREMENT " " XPROF_REQUIREMENT

char *tensorboard_find(struct error *err)
{
    char *receipt = state_path(RECEIPT);
    char *program = file_exists(receipt) ? state_path(VENV "/bin/tensorboard") : file_find_program("tensorboard");
    free(receipt);
    if (!program) {
        error_set(err, "tensorboard is not on PATH");
        error_advise(err, ENOENT,
                     "Add --install to put TensorBoard and XProf into a private virtualenv, or run "
                     "'pip install tensorboard xprof'.");
    }
    return program;
}

static int run_step(struct name_list *words, const char *action, bool is_verbose, struct error *err)
{
    struct program_output output = {0};
    int status = program_run(words, is_verbose, is_verbose ? NULL : &output, err);
    if (status > 0)
        error_set(err, "cannot %s: %s", action,
                  is_verbose ? "see above"
                             : program_last_line(output.complaints.size ? &output.complaints : &output.out));
    program_output_free(&output);
    return status == 0 ? 0
                       : error_advise(err, 0,
                                      "--install needs Python 3.10 or later with its venv module (python3-venv on "
                                      "Debian), and a package index. -v shows the whole output.");
}

static int install(const char *receipt, bool is_verbose, struct error *err)
{
    char *venv = state_path(VENV);
    say("installing TensorBoard and XProf into %s", venv);
    struct name_list words = {0};
    /* Without -I, Python would take a venv.py or pip.py from the working folder. */
    words_add_all(&words, (const char *const[]){"python3", "-Im", "venv", "--clear", venv, NULL});
    int status = run_step(&words, "make a virtualenv", is_verbose, err);
    if (status == 0) {
        words_add(&words, "%s/bin/python", venv);
        words_add_all(&words, (const char *const[]){"-Im", "pip", "install", "--disable-pip-version-check",
                                                    TENSORBOARD_REQUIREMENT, XPROF_REQUIREMENT, NULL});
        status = run_step(&words, "install TensorBoard and XProf", is_verbose, err);
    }
    free(venv);
    return status < 0 ? -1 : state_write(receipt, REQUIREMENTS "\n", err);
}

int tensorboard_install(bool is_verbose, struct error *err)
{
    char *folder = state_path(FOLDER), *receipt = state_path(RECEIPT), *python = state_path(VENV "/bin/python");
    char installed[256];
    int lock = state_lock(folder, err), status = lock < 0 ? -1 : 0;
    file_read_short(receipt, installed, sizeof(installed));
    /* An upgrade of the system's Python leaves the link dangling. */
    if (lock >= 0 && (!text_equal(installed, REQUIREMENTS) || !file_exists(python)))
        status = install(receipt, is_verbose, err);
    if (lock >= 0)
        close(lock);
    free(folder);
    free(receipt);
    free(python);
    return status;
}
