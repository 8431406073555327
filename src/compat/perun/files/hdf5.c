#include "compat/perun/files/hdf5.h"

#include "base/libexec.h"
#include "base/text.h"
#include "compat/perun/files/document.h"
#include "compat/perun/files/writers.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int run_program(const char *action, const struct buffer *input, int output, struct error *err)
{
    char *program = libexec_find("jobmeter-hdf5");
    if (!program) {
        error_set(err, "HDF5 needs libexec/jobmeter/jobmeter-hdf5, which is built only where its library is found");
        return error_advise(
            err, 0, "Install libhdf5-dev (Debian, Ubuntu) or hdf5-devel (Fedora, RHEL) and build jobmeter again.");
    }
    int status = libexec_run(program, action, input, output,
                             "Install HDF5: libhdf5-dev on Debian and Ubuntu, hdf5 on Fedora and RHEL.", err);
    free(program);
    return status;
}

static int parse_output(struct perun_node *app, int fd, const char *path, struct error *err)
{
    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    char *pickle = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (pickle == MAP_FAILED)
        return error_from_errno(err, "cannot read %s", path);
    int status = perun_parse_pickle(app, pickle, size, path, err);
    munmap(pickle, size);
    return status;
}

int perun_hdf5_read(struct perun_node *app, const char *path, struct perun_selection selection, struct error *err)
{
    static const char *const actions[] = {"read-outline", "read-one", "read-all"};
    *app = (struct perun_node){0};
    int output = memfd_create("pickle", MFD_CLOEXEC);
    if (output < 0)
        return error_from_errno(err, "cannot read %s", path);
    struct buffer request = {0};
    buffer_append(&request, path, strlen(path) + 1);
    buffer_add(&request, selection.run_id ? selection.run_id : "");
    int status = run_program(actions[selection.depth], &request, output, err);
    buffer_free(&request);
    if (status == 0) {
        status = parse_output(app, output, path, err);
    } else if (!text_starts_with(err->message, "cannot read ")) {
        struct error cause = *err;
        const char *guess = cause.fix || cause.code                  ? ""
                            : strstr(cause.message, "out of memory") ? "it is damaged, or memory ran out: "
                                                                     : "it is probably damaged, since ";
        error_set(err, "cannot read %s: %s%s", path, guess, cause.message);
        error_advise(err, cause.code, cause.fix);
    }
    close(output);
    return status;
}

static int send_tree(const char *action, const struct perun_node *app, int fd, struct error *err)
{
    struct buffer pickle = {0};
    FILE *out = open_memstream(&pickle.data, &pickle.size);
    if (!out)
        return error_from_errno(err, "cannot make HDF5");
    perun_write_pickle(app, out);
    int status = fclose(out) == 0 ? run_program(action, &pickle, fd, err) : error_from_errno(err, "cannot make HDF5");
    free(pickle.data);
    return status;
}

int perun_hdf5_write(const struct perun_node *app, int fd, struct error *err)
{
    return send_tree("write", app, fd, err);
}

int perun_hdf5_extend(const struct perun_node *app, int fd, struct error *err)
{
    struct perun_node addition = *app;
    addition.children.items += app->children.count - 1;
    addition.children.count = 1;
    return send_tree("extend", &addition, fd, err);
}
