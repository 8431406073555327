#include "capture/spool_message.h"

#include "base/file_server.h"
#include "base/message.h"
#include "capture/recorder_protocol.h"

#include <stdio.h>
#include <string.h>

struct header {
    char type;
    bool is_unclaimed, began_pending, has_gitignore, is_silent;
    struct claim_identity claim_identity;
};

void spool_message_send(int socket, const struct run_folder *folder, bool is_silent)
{
    struct header header = {RECORDER_SPOOLED, folder->is_unclaimed,  folder->began_pending, folder->has_gitignore,
                            is_silent,        folder->claim_identity};
    struct iovec parts[] = {{&header, sizeof(header)}, {folder->destination, strlen(folder->destination)}};
    message_send(socket, parts, COUNT_OF(parts), folder->fd, 0);
}

void spool_message_send_file(int socket, const struct run_folder *folder)
{
    char type = RECORDER_FILE;
    message_send(socket, &(struct iovec){&type, 1}, 1, folder->fd, 0);
}

void spool_message_take(const char *message, size_t size, struct run_folder *folder)
{
    struct header header;
    if (size <= sizeof(header))
        return;
    memcpy(&header, message, sizeof(header));
    folder->is_spooled = true;
    folder->claim_identity = header.claim_identity;
    folder->is_unclaimed = header.is_unclaimed;
    folder->began_pending = header.began_pending;
    folder->has_gitignore = header.has_gitignore;
    snprintf(folder->new_destination, PATH_MAX, "%.*s", (int)(size - sizeof(header)), message + sizeof(header));
    file_server_set_silent(header.is_silent);
}
