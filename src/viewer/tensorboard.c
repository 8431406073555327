#include "viewer/tensorboard.h"

#include "base/memory.h"
#include "base/words.h"
#include "viewer/install.h"
#include "viewer/loopback.h"
#include "viewer/server.h"
#include "viewer/state.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX_SIZE 34

/* The secret goes into a file of flags, since ps shows arguments to everyone. */
static int write_secret_prefix(const char *folder, const char *flag_file, char prefix[PREFIX_SIZE], struct error *err)
{
    uint64_t secret[2];
    if (getrandom(secret, sizeof(secret), 0) != sizeof(secret))
        return error_from_errno(err, "cannot get random numbers");
    if (mkdir(folder, 0700) < 0)
        return error_from_errno(err, "cannot create the folder %s", folder);
    if (!state_folder_is_private(folder)) {
        error_set(err, "the file system does not keep %s private", folder);
        return error_advise(err, 0, STATE_ADVICE);
    }
    snprintf(prefix, PREFIX_SIZE, "/%016" PRIx64 "%016" PRIx64, secret[0], secret[1]);
    char *flags = xformat("--path_prefix=%s\n", prefix);
    int status = state_write(flag_file, flags, err);
    free(flags);
    return status;
}

int tensorboard_start(const char *log_path, const struct tensorboard_files *files, bool is_verbose,
                      struct server_record *record, struct error *err)
{
    char *program = tensorboard_find(err), *flag_file = xformat("%s/flags", files->folder), prefix[PREFIX_SIZE];
    struct name_list words = {0};
    int port = 0;
    /* TensorBoard describes itself, with the secret, in a file under TMPDIR that anyone could read. */
    struct server server = {{loopback_listen(&port), .port = loopback_free_port(), .path_prefix = prefix},
                            &words,
                            files->log,
                            files->folder};
    int status = program ? 0 : -1;
    if (status == 0 && (server.proxy.listener < 0 || server.proxy.port < 0))
        status = error_from_errno(err, "cannot find a free port on 127.0.0.1");
    if (status == 0)
        status = write_secret_prefix(files->folder, flag_file, prefix, err);
    if (status == 0) {
        /* The fast loader is a second server, which gives the data to whoever asks. The other loader follows only one
         * file of a run unless it is told otherwise, and stops for good when that file is replaced. */
        words_add_all(&words, (const char *const[]){program, "--logdir", log_path, "--load_fast=false",
                                                    "--reload_multifile=true", "--host", "127.0.0.1", "--port", NULL});
        words_add(&words, "%d", server.proxy.port);
        words_add(&words, "--flagfile=%s", flag_file);
        say("starting TensorBoard on %s", log_path);
        if (is_verbose) {
            words_print(&words);
            say("its output goes to %s", files->log);
        }
        record->port = port;
        record->tensorboard_port = server.proxy.port;
        status = server_start(&server, record, files->record, err);
    }
    if (server.proxy.listener >= 0)
        close(server.proxy.listener);
    name_list_free(&words);
    free(flag_file);
    free(program);
    return status;
}
