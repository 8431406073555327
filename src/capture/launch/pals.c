#include "capture/launch/pals.h"

#include "base/environment.h"
#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define LAST_KNOWN_VERSION 5

struct apinfo_table {
    size_t item_size, offset;
    int count;
};

/* The file starts with this header, which is the same in versions 1 and 5. */
struct apinfo_header {
    int version;
    size_t total_size;
    struct apinfo_table profiles, commands, ranks, nodes;
};

static bool read_header(struct apinfo_header *header)
{
    const char *path = environment_text("PALS_APINFO");
    int fd = path && file_is_regular(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    bool is_whole = read(fd, header, sizeof(*header)) == sizeof(*header);
    close(fd);
    return is_whole && header->version >= 1 && header->version <= LAST_KNOWN_VERSION && header->nodes.count > 0 &&
           header->ranks.count >= header->nodes.count;
}

void pals_read(struct launch *launch)
{
    struct apinfo_header header;
    launch->rank = environment_count("PALS_RANKID", -1);
    launch->local_size = environment_count("PALS_LOCAL_SIZE", UNKNOWN_SIZE);
    launch->world_size = environment_count("PMI_SIZE", UNKNOWN_SIZE);
    if (read_header(&header)) {
        launch->world_size = header.ranks.count;
        launch->nodes = header.nodes.count;
    }
    if (environment_text("PALS_APID"))
        launch->key = launch_key_with(0, getenv("PALS_APID"));
    text_copy(launch->id, sizeof(launch->id), "pals");
}
