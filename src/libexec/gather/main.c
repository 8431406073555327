/* Collects a run's recordings at rank 0, which then tells jobmeter the outcome. It is built once for each MPI. */
#include "base/clock.h"
#include "base/json.h"
#include "base/libexec.h"
#include "base/memory.h"
#include "libexec/gather/transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#define TOKEN_SIZE 64
#define POLL_MICROSECONDS 2000

/* A blocking call would spin, and take the CPU from the ranks that copy. */
static void wait_for_all(void)
{
    MPI_Request request;
    int is_over = 0;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    while (MPI_Test(&request, &is_over, MPI_STATUS_IGNORE), !is_over)
        usleep(POLL_MICROSECONDS);
}

/*
 * Of all the ranks that see one folder, on one node or over a network, the one that makes this file offers its
 * recordings. Where none can be made they all do, which only takes longer.
 */
static bool claim(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return errno != EEXIST;
    close(fd);
    return true;
}

static void collect(struct collection *collection, const int *offers, int size, int outcome)
{
    collection_begin(collection);
    for (int rank = 1; rank < size; rank++)
        if (offers[rank])
            transfer_receive(collection, rank);
    dprintf(outcome, "{\"copied\":%d,\"bytes\":%.0f,\"present\":%d,\"refused\":%d}", collection->copied,
            collection->bytes, collection->present, collection->refused);
}

static void gather(const char *folder, int rank, int size, int outcome)
{
    char token[TOKEN_SIZE];
    snprintf(token, sizeof(token), ".gather-%d-%.0f", (int)getpid(), clock_unix() * 1e6);
    char *marker = xformat("%s/%s", folder, token);
    bool owns_folder = rank == 0 && claim(marker);
    MPI_Bcast(token, sizeof(token), MPI_CHAR, 0, MPI_COMM_WORLD);
    free(marker);
    marker = xformat("%s/%s", folder, token);
    owns_folder = owns_folder || claim(marker);

    struct name_list names = owns_folder && rank > 0 ? recordings_in(folder) : (struct name_list){0};
    int offer = names.count > 0, *offers = xcalloc(rank == 0 ? (size_t)size : 1, sizeof(*offers));
    MPI_Gather(&offer, 1, MPI_INT, offers, 1, MPI_INT, 0, MPI_COMM_WORLD);
    wait_for_all();
    if (owns_folder)
        unlink(marker);
    if (rank == 0)
        collect(&(struct collection){.folder = folder, .token = token}, offers, size, outcome);
    else if (offer)
        transfer_send(folder, &names);
    close(outcome);
    wait_for_all();
    name_list_free(&names);
    free(offers);
    free(marker);
}

int main(int argc, char **argv)
{
    json_t *options = libexec_begin(argc, argv, NULL);
    int rank, size, launched = json_int_at(options, "ranks", 0), outcome = json_int_at(options, "outcome", -1);
    fcntl(outcome, F_SETFD, FD_CLOEXEC);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    /* Under another MPI's launcher, each process takes itself for the only one. */
    if (size < launched)
        say("the launcher started %d ranks, but this MPI library sees %d; use the launcher of the MPI that "
            "jobmeter was built with",
            launched, size);
    else
        gather(json_text_at(options, "folder", "."), rank, size, outcome);
    MPI_Finalize();
    /* This avoids exit(), where a leak checker would list what MPI keeps. */
    _exit(size < launched);
}
