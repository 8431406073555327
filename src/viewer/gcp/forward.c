#include "viewer/gcp/forward.h"

#include "base/text.h"
#include "viewer/gcp/gcloud.h"
#include "viewer/gcp/startup.h"
#include "viewer/loopback.h"
#include "viewer/server.h"
#include "viewer/state.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* A socket's path holds 107 bytes, of which ssh wants 17 for a temporary name. */
#define LONGEST_RUNTIME_DIR 56

struct forward_files {
    char folder[96];
    char socket[108];                  /* This is ssh's control socket. */
    char web_socket[112], record[116]; /* ssh forwards from the first, and the second is the proxy's record. */
};

/* The files are not in the state folder, whose path may be too long, and whose file system may have no sockets. */
static struct forward_files files_of(const struct viewer *viewer)
{
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    /* ssh would expand '%' and '$', and split at ':'. */
    if (!runtime || *runtime != '/' || strlen(runtime) > LONGEST_RUNTIME_DIR || strpbrk(runtime, "%$:") ||
        !folder_exists(runtime))
        runtime = "/tmp";
    char *identity = xformat("%s %s %s", text_or(viewer->vm.id, ""), viewer->zone, viewer->name);
    struct forward_files files;
    snprintf(files.folder, sizeof(files.folder), "%s/jobmeter-ssh-%u", runtime, (unsigned)geteuid());
    snprintf(files.socket, sizeof(files.socket), "%s/%08lx", files.folder,
             crc32(0, (const Bytef *)identity, (uInt)strlen(identity)));
    snprintf(files.web_socket, sizeof(files.web_socket), "%s.web", files.socket);
    snprintf(files.record, sizeof(files.record), "%s.json", files.socket);
    free(identity);
    return files;
}

static bool ssh_listens(const struct forward_files *files)
{
    int fd = state_folder_is_private(files->folder) ? loopback_connect_path(files->socket) : -1;
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

static struct server_record proxy_record(const struct forward_files *files)
{
    return state_folder_is_private(files->folder) ? server_record_load(files->record) : (struct server_record){0};
}

int forward_port(const struct viewer *viewer)
{
    struct forward_files files = files_of(viewer);
    struct server_record record = proxy_record(&files);
    int port = server_is_alive(&record) && ssh_listens(&files) ? integer_or(record.port, 0) : 0;
    server_record_free(&record);
    return port;
}

int forward_close(const struct viewer_options *options, const struct viewer *viewer, struct error *err)
{
    struct forward_files files = files_of(viewer);
    struct server_record record = proxy_record(&files);
    int status = server_stop(&record, err);
    server_record_free(&record);
    if (status == 0 && ssh_listens(&files)) {
        struct name_list words = {0};
        struct program_output output = {0};
        words_add_all(&words, (const char *const[]){"ssh", "-S", files.socket, "-O", "exit", viewer->name, NULL});
        status = program_run(&words, options->is_verbose, &output, err);
        if (status > 0)
            status = error_set(err, "cannot close the port forward: %s", program_last_line(&output.complaints));
        program_output_free(&output);
    }
    if (status == 0 && state_folder_is_private(files.folder)) {
        unlink(files.socket);
        unlink(files.web_socket);
        unlink(files.record);
    }
    return status;
}

static int start_ssh(const struct viewer_options *options, const struct viewer *viewer,
                     const struct forward_files *files, int host_port, struct error *err)
{
    struct name_list words = gcloud_words(options, (const char *const[]){"compute", "ssh", viewer->name, NULL});
    words_add(&words, "--zone=%s", viewer->zone);
    gcloud_add_own_flags(&words, options);
    /* The keep-alives end it when the VM has gone. */
    words_add_all(&words,
                  (const char *const[]){"--", "-f", "-N", "-M", "-S", files->socket, "-o", "ExitOnForwardFailure=yes",
                                        "-o", "ServerAliveInterval=30", "-L", NULL});
    words_add(&words, "%s:127.0.0.1:%d", files->web_socket, host_port);
    say("opening an SSH port forward to %s", viewer->name);
    return gcloud_run_asking(options, &words, "open the port forward", err);
}

/* Any user could use a port that ssh listened on. So ssh gets a private socket, and the proxy gets the port. */
static int start_forward(const struct viewer_options *options, const struct viewer *viewer,
                         const struct forward_files *files, const struct viewer_route *route, struct error *err)
{
    int port = route->port ? route->port : VM_PORT, listener = loopback_listen(&port);
    if (listener < 0 && !route->port) {
        port = 0;
        listener = loopback_listen(&port);
    }
    if (listener < 0)
        return error_from_errno(err, "cannot listen on port %d", port);
    struct server server = {{listener, files->web_socket, .path_prefix = "", .ends_with = files->socket}};
    struct server_record record;
    server_record_init(&record)->port = port;
    int status = forward_close(options, viewer, err);
    if (status == 0)
        status = start_ssh(options, viewer, files, route->host_port ? route->host_port : VM_PORT, err);
    if (status == 0 && (status = server_start(&server, &record, files->record, err)) < 0)
        forward_close(options, viewer, &(struct error){0});
    server_record_free(&record);
    close(listener);
    return status < 0 ? -1 : port;
}

int forward_open(const struct viewer_options *options, const struct viewer *viewer, const struct viewer_route *route,
                 struct error *err)
{
    struct forward_files files = files_of(viewer);
    if (mkdir(files.folder, 0700) < 0 && errno != EEXIST)
        return error_from_errno(err, "cannot create the folder %s", files.folder);
    if (!state_folder_is_private(files.folder))
        return error_set(err, "%s is not a private folder of your own", files.folder);
    int port = forward_port(viewer);
    if (port && (!route->port || route->port == port))
        return port;
    return start_forward(options, viewer, &files, route, err);
}
