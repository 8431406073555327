#include "capture/rank_table.h"

#include "base/clock.h"
#include "capture/rank_socket.h"
#include "model/ranks.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define SPARE_CONNECTIONS 16
/* A launcher starts a node's ranks closer together than this. */
#define ARRIVAL_GAP_SECONDS 1.0

static void note_state(struct rank_table *rank_table, size_t slot)
{
    const struct job *rank = &rank_table->ranks[slot];
    /* The pid of a rank that has ended can be given to another process. */
    pid_t root = job_is_over(rank) ? -1 : rank->is_hidden ? 0 : job_root(rank);
    rank_table->roots[slot] = (struct rank_root){root, rank->rank};
}

static void add(struct rank_table *rank_table, const struct job *job, int socket)
{
    rank_table->ranks[rank_table->count] = *job;
    rank_table->peers[rank_table->count] = (struct peer){socket};
    note_state(rank_table, rank_table->count++);
    rank_table->has_changed = true;
    rank_table->last_arrival = clock_monotonic();
}

void rank_table_open(struct rank_table *rank_table, const struct job *first, int socket, int listener,
                     const struct launch *launch)
{
    int world_size = launch->world_size == UNKNOWN_SIZE ? MAX_LAUNCH_RANKS : launch->world_size;
    int most = world_size < MAX_LOCAL_RANKS ? world_size : MAX_LOCAL_RANKS;
    size_t expected = listener < 0 ? 1 : (size_t)(launch->local_size == UNKNOWN_SIZE ? most : launch->local_size);
    *rank_table = (struct rank_table){xcalloc(expected, sizeof(*rank_table->ranks)),
                                      xcalloc(expected, sizeof(*rank_table->roots)),
                                      xcalloc(expected, sizeof(*rank_table->peers)),
                                      .expected = expected,
                                      .all = *first,
                                      .world_size = world_size,
                                      .is_count_known = launch->local_size != UNKNOWN_SIZE,
                                      .listener = listener};
    add(rank_table, first, socket);
}

size_t rank_table_most_descriptors(const struct rank_table *rank_table)
{
    return 2 * rank_table->expected + SPARE_CONNECTIONS + 1;
}

size_t rank_table_descriptors(const struct rank_table *rank_table, struct pollfd *descriptors)
{
    size_t count = 0;
    for (size_t slot = 0; slot < rank_table->count; slot++)
        descriptors[count++] = (struct pollfd){.fd = rank_table->peers[slot].socket, .events = POLLIN};
    if (rank_table->listener < 0)
        return count;
    ARRAY_EACH (socket, rank_table->unidentified)
        descriptors[count++] = (struct pollfd){.fd = *socket, .events = POLLIN};
    descriptors[count++] = (struct pollfd){.fd = rank_table->listener, .events = POLLIN};
    return count;
}

static void hang_up(struct peer *peer)
{
    if (peer->socket >= 0)
        close(peer->socket);
    peer->socket = -1;
}

static void read_peer(struct rank_table *rank_table, size_t slot)
{
    struct job *rank = &rank_table->ranks[slot], latest;
    enum job_stage before = rank->stage;
    ssize_t size;
    /* A supervisor that left with our messages unread gives one error first, and then what it had sent. */
    while ((size = recv(rank_table->peers[slot].socket, &latest, sizeof(latest), MSG_DONTWAIT)) == sizeof(latest) ||
           (size < 0 && errno == ECONNRESET)) {
        latest.is_hidden = rank->is_hidden;
        if (size > 0)
            *rank = latest;
    }
    if (size >= 0 || errno != EAGAIN) {
        hang_up(&rank_table->peers[slot]);
        /* Its command could not be run. */
        if (rank->stage == JOB_PENDING)
            rank->started = 0;
        rank->stage = rank->stage == JOB_ENDED ? JOB_ENDED : JOB_LOST;
    }
    note_state(rank_table, slot);
    rank_table->has_changed |= rank->stage != before;
}

static bool has_room_for(const struct rank_table *rank_table, const struct job *job)
{
    for (size_t slot = 0; slot < rank_table->count; slot++)
        if (rank_table->ranks[slot].rank == job->rank)
            return false;
    return rank_table->count < rank_table->expected && job->rank >= 0 && job->rank < rank_table->world_size &&
           job->kind == rank_table->all.kind;
}

/* Returns false while the peer has sent nothing. */
static bool identify_connection(struct rank_table *rank_table, int socket)
{
    struct job job;
    pid_t pid;
    bool is_ours = rank_socket_peer_is_ours(socket, &pid);
    ssize_t size = is_ours ? recv(socket, &job, sizeof(job), MSG_DONTWAIT | MSG_TRUNC) : 0;
    if (size < 0 && errno == EAGAIN)
        return false;
    if (size == sizeof(job) && has_room_for(rank_table, &job)) {
        job.is_hidden = pid != job.supervisor;
        add(rank_table, &job, socket);
    } else {
        close(socket);
    }
    return true;
}

void rank_table_stop_admitting(struct rank_table *rank_table)
{
    if (rank_table->listener >= 0)
        close(rank_table->listener);
    rank_table->listener = -1;
    ARRAY_EACH (socket, rank_table->unidentified)
        close(*socket);
    rank_table->unidentified.count = 0;
}

static void admit(struct rank_table *rank_table)
{
    size_t kept = 0, most = rank_table->expected + SPARE_CONNECTIONS;
    ARRAY_EACH (socket, rank_table->unidentified)
        if (!identify_connection(rank_table, *socket))
            rank_table->unidentified.items[kept++] = *socket;
    rank_table->unidentified.count = kept;
    int socket = 0;
    /* The loop is bounded, so that a flood of connections cannot keep the samples waiting. */
    for (size_t tries = 0; tries < most && (socket = accept4(rank_table->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;
         tries++) {
        if (identify_connection(rank_table, socket))
            continue;
        if (rank_table->unidentified.count < most)
            *ARRAY_PUSH(rank_table->unidentified) = socket;
        else
            close(socket);
    }
    if (rank_table->count == rank_table->expected || (socket < 0 && (errno == EMFILE || errno == ENFILE)))
        rank_table_stop_admitting(rank_table);
}

void rank_table_read(struct rank_table *rank_table, const struct pollfd *descriptors)
{
    size_t known = rank_table->count;
    bool has_news = false, has_caller = false;
    for (size_t slot = 0; slot < known; slot++) {
        if (descriptors[slot].revents)
            read_peer(rank_table, slot);
        has_news |= descriptors[slot].revents != 0;
    }
    for (size_t i = 0; rank_table->listener >= 0 && i <= rank_table->unidentified.count; i++)
        has_caller |= descriptors[known + i].revents != 0;
    if (has_caller)
        admit(rank_table);
    if (has_news || has_caller)
        rank_table->all = job_of_ranks(rank_table->ranks, rank_table->count);
}

bool rank_table_has_failure(const struct rank_table *rank_table)
{
    for (const struct job *rank = rank_table->ranks; rank < rank_table->ranks + rank_table->count; rank++)
        if (rank->stage == JOB_LOST || (rank->stage == JOB_ENDED && (job_exit_code(rank) || rank->was_asked_to_end)))
            return true;
    return false;
}

double rank_table_stay_deadline(const struct rank_table *rank_table)
{
    bool stays = !rank_table->is_count_known && rank_table->listener >= 0 && job_is_over(&rank_table->all);
    return stays ? rank_table->last_arrival + ARRIVAL_GAP_SECONDS : 0;
}

static void send_message(const struct peer *peer, enum recorder_message_type type, const char *text, size_t size)
{
    char message[RECORDER_MESSAGE_SIZE];
    message[0] = (char)type;
    memcpy(message + 1, text, size);
    /* A rank that is stopped must not stop the others' recording. */
    if (peer->socket >= 0)
        send(peer->socket, message, size + 1, MSG_NOSIGNAL | (type == RECORDER_SEALED ? MSG_DONTWAIT : 0));
}

void rank_table_send(const struct rank_table *rank_table, size_t slot, enum recorder_message_type type)
{
    send_message(&rank_table->peers[slot], type, "", 0);
}

void rank_table_send_text(const struct rank_table *rank_table, size_t slot, enum recorder_message_type type,
                          const char *text)
{
    for (size_t left = strlen(text), size; left; left -= size, text += size) {
        size = left < RECORDER_MESSAGE_SIZE ? left : RECORDER_MESSAGE_SIZE - 1;
        send_message(&rank_table->peers[slot], type, text, size);
    }
}

void rank_table_release(struct rank_table *rank_table, size_t slot)
{
    rank_table_send(rank_table, slot, RECORDER_DONE);
    hang_up(&rank_table->peers[slot]);
}
