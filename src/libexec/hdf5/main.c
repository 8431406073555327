/* jobmeter-hdf5 turns perun's HDF5 into a pickle and back. A damaged file can crash or stall the library, but only
 * here.
 *
 *   read-outline, read-one, read-all   stdin is a path, a NUL and any run id; stdout gets a pickle
 *   write                              stdin is a pickle; stdout gets HDF5
 *   extend                             stdin is a pickle, which is added to the HDF5 file that is stdout
 */
#include "base/file.h"
#include "base/helper.h"
#include "base/json.h"
#include "base/libexec.h"
#include "base/text.h"
#include "compat/perun/files/document.h"
#include "compat/perun/files/writers.h"
#include "libexec/hdf5/h5_tree.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define MIN_CPU_SECONDS 5
#define BYTES_PER_CPU_SECOND (1 << 20)
#define MIN_DATA_BYTES ((rlim_t)128 << 20)

/* The library believes the sizes that a file states. */
static void limit_resources(const char *path)
{
    struct stat status;
    size_t size = stat(path, &status) == 0 ? (size_t)status.st_size : 0;
    helper_lower_limit(RLIMIT_CORE, 0);
    helper_lower_limit(RLIMIT_CPU, MIN_CPU_SECONDS + size / BYTES_PER_CPU_SECOND);
#ifndef __SANITIZE_ADDRESS__
    helper_lower_limit(RLIMIT_DATA, MIN_DATA_BYTES + 2 * read_limits_start(path, size, NULL).bytes_left);
#endif
}

static int read_file(struct perun_node *app, const char *action, const struct buffer *request, struct error *err)
{
    const char *path = buffer_text(request);
    struct perun_selection selection = {text_equal(action, "read-all")   ? PERUN_EVERY_RUN
                                        : text_equal(action, "read-one") ? PERUN_ONE_RUN
                                                                         : PERUN_OUTLINE,
                                        strlen(path) + 1 < request->size ? path + strlen(path) + 1 : NULL};
    limit_resources(path);
    if (h5_read_tree(app, path, selection, err) < 0)
        return -1;
    perun_write_pickle(app, stdout);
    return fflush(stdout) == 0 && !ferror(stdout) ? 0 : error_from_errno(err, "cannot read %s", path);
}

static int write_file(struct perun_node *app, const char *action, struct buffer *pickle, struct error *err)
{
    if (perun_parse_pickle(app, buffer_text(pickle), pickle->size, "the run", err) < 0)
        return -1;
    buffer_free(pickle);
    return (text_equal(action, "extend") ? h5_extend_tree : h5_write_tree)(app, STDOUT_FILENO, err);
}

int main(int argc, char **argv)
{
    struct perun_node app = {0};
    struct buffer input = {0};
    struct error err = {0};
    int status;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    json_setup();
    h5_setup();
    if (argc != 2 || isatty(STDIN_FILENO))
        status = error_set(&err, "jobmeter-hdf5 is a part of jobmeter, and not for direct use");
    else if (!file_read_all("/proc/self/fd/0", PERUN_MOST_MEMORY_BYTES, &input))
        status = error_from_errno(&err, "cannot take in the run");
    else if (text_starts_with(argv[1], "read-"))
        status = read_file(&app, argv[1], &input, &err);
    else
        status = write_file(&app, argv[1], &input, &err);
    perun_node_free(&app);
    buffer_free(&input);
    if (status < 0)
        fprintf(stderr, "%s\n", err.message);
    return status < 0 ? LIBEXEC_REFUSAL_STATUS : 0;
}
