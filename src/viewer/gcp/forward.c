#include "viewer/gcp/forward.h"

#include "base/json.h"
#include "base/text.h"
#include "viewer/gcp/gcloud.h"
#include "viewer/gcp/startup.h"
#include "viewer/loopback.h"
#include "viewer/state.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>
#include <zlib.h>

/* A socket's path holds 107 bytes, of which ssh wants 17 for a temporary name. */
#define LONGEST_RUNTIME_DIR 56

struct forward_files {
    char folder[96], socket[108], port[116];
};

/* Not in the state folder, whose path may be too long, and whose file system may have no sockets. */
static struct forward_files files_of(const struct viewer *viewer)
{
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    /* ssh would expand '%' and '$'. */
    if (!runtime || *runtime != '/' || strlen(runtime) > LONGEST_RUNTIME_DIR || strpbrk(runtime, "%$") ||
        !folder_exists(runtime))
        runtime = "/tmp";
    char *identity = xformat("%s %s %s", json_text_at(viewer->details, "id", ""), viewer->zone, viewer->name);
    struct forward_files files;
    snprintf(files.folder, sizeof(files.folder), "%s/jobmeter-ssh-%u", runtime, (unsigned)geteuid());
    snprintf(files.socket, sizeof(files.socket), "%s/%08lx", files.folder,
             crc32(0, (const Bytef *)identity, (uInt)strlen(identity)));
    snprintf(files.port, sizeof(files.port), "%s.port", files.socket);
    free(identity);
    return files;
}

static bool is_private(const char *folder)
{
    struct stat status;
    return lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & 077);
}

static bool ssh_listens(const struct forward_files *files)
{
    struct sockaddr_un address = {AF_UNIX};
    text_copy(address.sun_path, sizeof(address.sun_path), files->socket);
    int fd = is_private(files->folder) ? socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0) : -1;
    if (fd < 0)
        return false;
    bool listens = connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0 || errno == EAGAIN;
    close(fd);
    return listens;
}

int forward_port(const struct viewer *viewer)
{
    struct forward_files files = files_of(viewer);
    uint64_t port;
    return ssh_listens(&files) && file_read_u64(files.port, &port) && port <= UINT16_MAX ? (int)port : 0;
}

int forward_close(const struct viewer_options *options, const struct viewer *viewer, struct error *err)
{
    struct forward_files files = files_of(viewer);
    int status = 0;
    if (ssh_listens(&files)) {
        struct name_list words = {0};
        struct program_output output = {0};
        words_add_all(&words, (const char *const[]){"ssh", "-S", files.socket, "-O", "exit", viewer->name, NULL});
        status = program_run(&words, options->is_verbose, &output, err);
        if (status > 0)
            status = error_set(err, "cannot close the port forward: %s", last_line_of(&output.complaints));
        program_output_free(&output);
    }
    if (status == 0 && is_private(files.folder)) {
        unlink(files.socket);
        unlink(files.port);
    }
    return status;
}

static int choose_port(int wanted, struct error *err)
{
    int port = loopback_free_port(wanted ? wanted : VM_PORT);
    if (port < 0 && !wanted)
        port = loopback_free_port(0);
    return port < 0 ? error_from_errno(err, "cannot listen on port %d", wanted) : port;
}

static int start_ssh(const struct viewer_options *options, const struct viewer *viewer,
                     const struct forward_files *files, const struct viewer_route *route, struct error *err)
{
    int port = choose_port(route->port, err);
    char text[16];
    snprintf(text, sizeof(text), "%d\n", port);
    if (port < 0 || forward_close(options, viewer, err) < 0 || state_write(files->port, text, err) < 0)
        return -1;
    struct name_list words = gcloud_words(options, (const char *const[]){"compute", "ssh", viewer->name, NULL});
    words_add(&words, "--zone=%s", viewer->zone);
    gcloud_add_own_flags(&words, options);
    /* The keep-alives end it when the VM has gone. */
    words_add_all(&words,
                  (const char *const[]){"--", "-f", "-N", "-M", "-S", files->socket, "-o", "ExitOnForwardFailure=yes",
                                        "-o", "ServerAliveInterval=30", "-L", NULL});
    words_add(&words, "127.0.0.1:%d:127.0.0.1:%d", port, route->host_port ? route->host_port : VM_PORT);
    say("opening an SSH port forward to %s", viewer->name);
    return gcloud_run_asking(options, &words, "open the port forward", err) < 0 ? -1 : port;
}

int forward_open(const struct viewer_options *options, const struct viewer *viewer, const struct viewer_route *route,
                 struct error *err)
{
    struct forward_files files = files_of(viewer);
    if (mkdir(files.folder, 0700) < 0 && errno != EEXIST)
        return error_from_errno(err, "cannot create the folder %s", files.folder);
    if (!is_private(files.folder))
        return error_set(err, "%s is not a private folder of your own", files.folder);
    int port = forward_port(viewer);
    if (port && (!route->port || route->port == port))
        return port;
    return start_ssh(options, viewer, &files, route, err);
}
