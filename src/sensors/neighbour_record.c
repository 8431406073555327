#include "sensors/neighbour_record.h"

#include "base/scan.h"
#include "base/text.h"
#include "sensors/source.h"

#include <pwd.h>
#include <stdio.h>

/* A user namespace shows every user from outside under this id. */
#define OVERFLOW_USER 65534

bool neighbour_read(pid_t pid, struct neighbour *neighbour)
{
    struct process_stat stat;
    char text[1024];
    uint64_t user;
    if (!process_stat_read(pid, &stat))
        return false;
    bool has_user = path_read_text(text, sizeof(text), "/proc/%d/status", (int)pid) &&
                    scan_keyed_u64(text, "Uid:", &user) && user != OVERFLOW_USER;
    *neighbour = (struct neighbour){.pid = pid, .user = has_user ? (uid_t)user : UNKNOWN_USER};
    text_copy(neighbour->program, sizeof(neighbour->program), stat.name);
    text_make_printable(neighbour->program);
    return true;
}

/* getpwuid may wait for a directory server, so only the local file is asked. The caller frees the name. */
static char *name_of_user(uid_t user)
{
    FILE *file = fopen("/etc/passwd", "re");
    char *name = NULL;
    for (const struct passwd *entry; file && !name && (entry = fgetpwent(file));)
        name = entry->pw_uid == user ? xstrdup(entry->pw_name) : NULL;
    if (file)
        fclose(file);
    return name ? name : xformat("%u", (unsigned)user);
}

struct neighbour_record *neighbour_put(struct sensing *sensing, const char *id, const struct neighbour *neighbour)
{
    struct neighbour_record *record = RECORD_PUT(&sensing->readings->records, neighbour, id);
    text_set(&record->program, neighbour->program);
    record->pid = neighbour->pid;
    record->user = neighbour->user == UNKNOWN_USER ? NULL : name_of_user(neighbour->user);
    return record;
}
