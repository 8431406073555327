#include "libexec/gather/transfer.h"

#include "base/memory.h"
#include "base/permissions.h"
#include "base/text.h"
#include "model/records.h"
#include "store/copies.h"
#include "store/load.h"
#include "store/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define PIECE_BYTES (1 << 20)
#define NO_CHECKSUM (-1)

struct offer {
    char name[NAME_MAX + 1]; /* It is empty in the offer that ends the list. */
    char host[HOST_NAME_MAX + 1];
    char identity[IDENTITY_SIZE];
    int64_t size;
    struct timespec modified;
    int error; /* This errno says why the file cannot be read. */
};

/* The receiver sends these until it is done with an offer. */
struct transfer_request {
    enum {
        REQUEST_CHECKSUM,
        REQUEST_PIECE,
        REQUEST_NEXT
    } kind;
    int64_t offset; /* The piece starts here, or the checksum ends here. */
};

static char piece[PIECE_BYTES];

static void send_to(int rank, const void *data, size_t size)
{
    MPI_Send(data, (int)size, MPI_BYTE, rank, 0, MPI_COMM_WORLD);
}

static size_t receive_from(int rank, void *data, size_t room)
{
    MPI_Status status;
    int size;
    MPI_Recv(data, (int)room, MPI_BYTE, rank, 0, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, MPI_BYTE, &size);
    return (size_t)size;
}

/* Returns 0 after an error too. */
static size_t read_piece(int fd, int64_t offset, int64_t end)
{
    ssize_t size = pread(fd, piece, (size_t)(end - offset < PIECE_BYTES ? end - offset : PIECE_BYTES), offset);
    return size > 0 ? (size_t)size : 0;
}

static int64_t checksum_of(int fd, int64_t end)
{
    uLong checksum = 0;
    for (int64_t offset = 0, size; offset < end; offset += size) {
        if (!(size = (int64_t)read_piece(fd, offset, end)))
            return NO_CHECKSUM;
        checksum = crc32(checksum, (const Bytef *)piece, (uInt)size);
    }
    return (int64_t)checksum;
}

/* Leaves the identity empty for a file whose recorder was killed before it wrote. */
static void identify(const char *path, char identity[IDENTITY_SIZE])
{
    struct records records = recording_peek(path);
    const struct run_record *about = RECORD_ONLY(&records, run);
    char *text = about->exists ? copies_identity(about) : NULL;
    text_copy(identity, IDENTITY_SIZE, text ? text : "");
    free(text);
    records_free(&records);
}

struct name_list recordings_in(const char *folder)
{
    struct name_list all = {0}, names = {0};
    folder_list(folder, &all);
    ARRAY_EACH (name, all)
        if (text_ends_with(*name, RECORDING_SUFFIX))
            *ARRAY_PUSH(names) = xstrdup(*name);
    name_list_free(&all);
    return names;
}

void collection_begin(struct collection *collection)
{
    struct name_list names = recordings_in(collection->folder);
    collection->present = (int)names.count;
    for (size_t i = 0; i < names.count && !*collection->identity; i++) {
        char *path = xformat("%s/%s", collection->folder, names.items[i]);
        if (file_is_regular(path))
            identify(path, collection->identity);
        free(path);
    }
    name_list_free(&names);
}

static void serve(int fd, int64_t size)
{
    for (struct transfer_request request; receive_from(0, &request, sizeof(request)) && request.kind != REQUEST_NEXT;) {
        if (request.kind == REQUEST_CHECKSUM)
            send_to(0, &(int64_t){checksum_of(fd, request.offset)}, sizeof(int64_t));
        else
            send_to(0, piece, read_piece(fd, request.offset, size));
    }
}

void transfer_send(const char *folder, const struct name_list *names)
{
    ARRAY_EACH (name, *names) {
        struct offer offer = {0};
        struct stat status = {0};
        char *path = xformat("%s/%s", folder, *name);
        /* A link could hand any of the user's files to a folder that others read. */
        int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
        offer.error = fd < 0 || fstat(fd, &status) < 0 ? errno : S_ISREG(status.st_mode) ? 0 : EINVAL;
        offer.size = status.st_size;
        offer.modified = status.st_mtim;
        text_copy(offer.name, sizeof(offer.name), *name);
        gethostname(offer.host, sizeof(offer.host) - 1);
        if (!offer.error)
            identify(path, offer.identity);
        send_to(0, &offer, sizeof(offer));
        serve(fd, offer.size);
        if (fd >= 0)
            close(fd);
        free(path);
    }
    send_to(0, &(struct offer){0}, sizeof(struct offer));
}

static void send_request(int rank, struct transfer_request request)
{
    send_to(rank, &request, sizeof(request));
}

/* Recordings only grow, so of two copies of one the shorter is the start of the longer.
 * Returns 1 if the offer has more than the file here, and 0 if it has nothing new. */
static int compare(const struct offer *offer, int rank, const char *path, struct error *err)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        return 1;
    if (fd < 0 && errno == ELOOP)
        return error_set(err, "a link of that name is here, and is kept");
    if (fd < 0 || fstat(fd, &status) < 0) {
        error_from_errno(err, "cannot read %s", path);
        if (fd >= 0)
            close(fd);
        return -1;
    }
    int64_t common = status.st_size < offer->size ? status.st_size : offer->size, theirs;
    send_request(rank, (struct transfer_request){REQUEST_CHECKSUM, common});
    int64_t ours = checksum_of(fd, common);
    receive_from(rank, &theirs, sizeof(theirs));
    close(fd);
    if (ours == NO_CHECKSUM || ours != theirs)
        return error_set(err, "another file of that name is here, and is kept");
    return offer->size > status.st_size;
}

static int fill(int fd, const struct offer *offer, int rank, const char *draft, struct error *err)
{
    for (int64_t offset = 0, size; offset < offer->size; offset += size) {
        send_request(rank, (struct transfer_request){REQUEST_PIECE, offset});
        if (!(size = (int64_t)receive_from(rank, piece, sizeof(piece))))
            return error_set(err, "it could not be read to its end");
        if (file_write_all(fd, piece, (size_t)size) < (size_t)size)
            return error_from_errno(err, "cannot write %s", draft);
    }
    futimens(fd, (const struct timespec[]){offer->modified, offer->modified});
    /* The node's own copy may be wiped as soon as this is over. */
    return fsync(fd) < 0 ? error_from_errno(err, "cannot write %s", draft) : 0;
}

static int copy(const struct collection *collection, const struct offer *offer, int rank, const char *path,
                struct error *err)
{
    if (folder_create(collection->folder, err) < 0)
        return -1;
    char *draft = xformat("%s/%s.part", collection->folder, collection->token);
    struct stat old;
    bool replaces = lstat(path, &old) == 0;
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
    if (fd >= 0 && replaces)
        permissions_copy(fd, path, &old);
    int status = fd < 0 ? error_from_errno(err, "cannot create %s", draft) : fill(fd, offer, rank, draft, err);
    if (fd >= 0)
        close(fd);
    if (status == 0 && rename(draft, path) < 0)
        status = error_from_errno(err, "cannot write %s", path);
    if (status < 0)
        unlink(draft);
    free(draft);
    return status;
}

static int take(struct collection *collection, const struct offer *offer, int rank, struct error *err)
{
    if (offer->error)
        return error_set(err, "it cannot be read: %s", offer->error == ELOOP ? "it is a link" : strerror(offer->error));
    if (!*collection->identity)
        text_copy(collection->identity, sizeof(collection->identity), offer->identity);
    if (*offer->identity && !text_equal(offer->identity, collection->identity))
        return error_set(err, "it is of another run");
    char *path = xformat("%s/%s", collection->folder, offer->name);
    bool replaces = file_exists(path);
    int status = compare(offer, rank, path, err);
    if (status > 0 && (status = copy(collection, offer, rank, path, err)) == 0) {
        collection->copied++;
        collection->present -= replaces && collection->present;
        collection->bytes += (double)offer->size;
    }
    free(path);
    return status;
}

void transfer_receive(struct collection *collection, int rank)
{
    for (struct offer offer; receive_from(rank, &offer, sizeof(offer)) && *offer.name;) {
        struct error err = {0};
        if (take(collection, &offer, rank, &err) < 0) {
            collection->refused++;
            say("%s on %s was not taken: %s", offer.name, offer.host, err.message);
        }
        send_request(rank, (struct transfer_request){REQUEST_NEXT});
    }
}
