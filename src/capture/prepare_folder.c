/* Makes the run's folder, and finds it again for each round. */
#include "capture/prepare_folder.h"

#include "base/clock.h"
#include "base/file_server.h"
#include "base/text.h"
#include "capture/command_words.h"
#include "capture/rank_socket.h"
#include "capture/working_folder.h"
#include "model/ranks.h"
#include "store/fallback.h"
#include "store/load.h"
#include "store/markers.h"
#include "store/pending.h"
#include "store/restore.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* NAME and RUN_ID are never typed, nor is the folder that another tool's command adds to its own. */
static int untyped_parts(const struct plan *plan)
{
    bool is_relative = *settings_text(plan->settings, SETTING_OUTPUT_DIR) != '/';
    if (is_relative && !settings_is_users_choice(plan->settings, SETTING_OUTPUT_DIR))
        return INT_MAX;
    return plan->context ? 3 : 2;
}

/* A job such as "git clone URL ." needs an empty folder. The nodes of a launch have no other place that they are sure
 * to share, and whoever names a folder for this one run expects it to appear. */
static bool must_leave_folder_empty(const struct plan *plan)
{
    const char *output_dir = settings_text(plan->settings, SETTING_OUTPUT_DIR);
    bool is_chosen = plan->settings->values[SETTING_OUTPUT_DIR].source >= SETTING_FROM_VARIABLE &&
                     !text_equal(text_basename(output_dir), setting_table[SETTING_OUTPUT_DIR].fallback);
    return plan->shares_working_folder && !is_chosen && launch_is_on_one_node(&plan->launch) && folder_is_empty(".") &&
           access(".", W_OK) == 0 && working_folder_holds(output_dir);
}

/* This asks for the run's folder. It holds no pointer to what is made, since another process may make it. */
struct folder_creation {
    const struct plan *plan;
    const char *name, *file_stem, *id;
    struct claim_identity claim_identity;
    bool may_be_cut_short;
    bool needs_no_server; /* Then nothing is made yet. */
    int status, launch_slot;
    struct error err;
    char warning[sizeof((struct error){0}.message) + PATH_MAX];
    char destination[PATH_MAX], path[PATH_MAX];
    bool is_spooled, began_pending, has_gitignore;
    int untyped_parts;
};

static struct folder_request request_for(const struct folder_creation *creation)
{
    const struct plan *plan = creation->plan;
    return (struct folder_request){.output_dir = settings_text(plan->settings, SETTING_OUTPUT_DIR),
                                   .name = creation->name,
                                   .file_stem = creation->file_stem,
                                   .id = creation->id,
                                   .may_be_cut_short = creation->may_be_cut_short,
                                   .claim_identity = creation->claim_identity,
                                   .untyped_parts = untyped_parts(plan)};
}

static int create_here_or_in_fallback(struct folder_creation *creation, struct run_folder *folder,
                                      struct folder_claim *claim)
{
    const struct settings *settings = creation->plan->settings;
    struct error *err = &creation->err;
    struct folder_request request = request_for(creation);
    request.claim = claim;
    request.wants_pending = must_leave_folder_empty(creation->plan);
    if (run_folder_create(folder, &request, err) == 0)
        return 0;
    bool is_folders_link = err->code == ELOOP && !settings_is_users_choice(settings, SETTING_OUTPUT_DIR);
    if (!settings_is_default(settings, SETTING_OUTPUT_DIR) && !is_folders_link)
        return -1;
    struct error second;
    char *fallback = fallback_output_dir();
    int status = fallback_output_dir_prepare(fallback, &second);
    request = (struct folder_request){fallback,   request.name, request.file_stem,
                                      request.id, claim,        .claim_identity = request.claim_identity};
    if (status == 0)
        status = run_folder_create(folder, &request, &second);
    if (status == 0)
        snprintf(creation->warning, sizeof(creation->warning), "%s; the results go to %s", err->message, fallback);
    else
        error_set(err, "%s; and %s", err->message, second.message);
    free(fallback);
    return status < 0 ? error_advise(err, 0, "Name a writable folder with --output-dir.") : 0;
}

static void create_folder(struct folder_creation *creation, struct run_folder *folder)
{
    const struct launch *launch = &creation->plan->launch;
    bool has_slots = launch->launcher == LAUNCHER_MANUAL || launch->node != ANY_RANK;
    struct folder_claim claim = {launch->key, launch->key_can_repeat, has_slots ? launch->nodes : 0, launch->node};
    /* Without a count of the ranks, the slots tell which node is the last to end. */
    if (launch->world_size == UNKNOWN_SIZE)
        claim.launch_slots = MAX_LAUNCH_RANKS;
    creation->status = create_here_or_in_fallback(creation, folder, launch->launcher == LAUNCHER_NONE ? NULL : &claim);
    creation->launch_slot = claim.launch_slot;
}

static void create_and_describe(void *data)
{
    struct folder_creation *creation = data;
    struct run_folder folder = {.fd = -1};
    create_folder(creation, &folder);
    if (creation->status == 0) {
        text_copy(creation->destination, PATH_MAX, folder.destination);
        text_copy(creation->path, PATH_MAX, folder.path);
        creation->is_spooled = folder.is_spooled;
        creation->began_pending = folder.began_pending;
        creation->has_gitignore = folder.has_gitignore;
        creation->untyped_parts = folder.untyped_parts;
    }
    run_folder_free(&folder);
}

static void take_description(const struct folder_creation *creation, struct run_folder *folder)
{
    const struct launch *launch = &creation->plan->launch;
    run_folder_name(folder, creation->destination, creation->file_stem,
                    launch->launcher == LAUNCHER_NONE ? 0 : launch->key);
    run_folder_set_path(folder, creation->path);
    folder->claim_identity = creation->claim_identity;
    folder->began_pending = creation->began_pending;
    folder->has_gitignore = creation->has_gitignore;
    folder->untyped_parts = creation->untyped_parts;
}

static void claim_folder(const struct plan *plan, struct run_folder *folder)
{
    if (run_folder_find_claimed(folder)) {
        folder->is_unclaimed = false;
        return;
    }
    const char *file = text_basename(folder->recording);
    char *stem = xformat("%.*s", (int)(strlen(file) - strlen(RECORDING_SUFFIX)), file);
    struct folder_creation creation = {plan,       folder->name,           stem,
                                       folder->id, folder->claim_identity, .may_be_cut_short = true};
    create_and_describe(&creation);
    folder->is_unclaimed = false;
    if (creation.status == 0) {
        take_description(&creation, folder);
    } else {
        folder->began_pending = true;
        restore_to_pending(folder);
    }
    free(stem);
}

/* The job starts all the same, and the recorder makes the folder once it can. */
static void describe_unclaimed(struct plan *plan, struct folder_creation *creation)
{
    if (plan->launch.rank == ANY_RANK) {
        say("warning: a file server does not answer, so this node cannot join the others and is a run of its own.");
        launch_init_single(&plan->launch);
    }
    if (plan->launch.key_can_repeat && !launch_is_on_one_node(&plan->launch))
        say("warning: a file server does not answer, so only the nodes that started within %g s of each other will "
            "share a run's folder.",
            MARKERS_SAME_START_SECONDS);
    struct folder_request request = request_for(creation);
    char *destination = run_folder_wanted(&request);
    text_copy(creation->destination, PATH_MAX, destination);
    text_copy(creation->path, PATH_MAX, destination);
    creation->untyped_parts = request.untyped_parts;
    creation->launch_slot = plan->launch.rank;
    creation->claim_identity.is_late = true;
    creation->is_spooled = plan->folder->is_unclaimed = true;
    free(destination);
}

/* A local disk that is slow is no silent server, so the caller makes such a folder itself, however long that takes. */
static void create_if_served(void *data)
{
    struct folder_creation *creation = data;
    struct folder_request request = request_for(creation);
    char *destination = run_folder_wanted(&request);
    creation->needs_no_server = !file_server_path_is_on_nfs(destination) &&
                                !(must_leave_folder_empty(creation->plan) && pending_places_are_served());
    /* The caller will look for a pending run with this id, which must not be what holds it up. */
    if (creation->needs_no_server)
        free(pending_find(destination));
    else
        create_and_describe(creation);
    free(destination);
}

/* Where a file server may be in the way, a process that can be given up on makes the folder. */
static int create_with_time_limit(struct plan *plan, struct folder_creation *creation)
{
    struct run_folder *folder = plan->folder;
    creation->may_be_cut_short = true;
    if (!file_server_call(create_if_served, creation, sizeof(*creation)))
        describe_unclaimed(plan, creation);
    if (creation->needs_no_server) {
        creation->may_be_cut_short = false;
        create_folder(creation, folder);
        return creation->status;
    }
    if (creation->status < 0)
        return -1;
    take_description(creation, folder);
    folder->is_spooled = creation->is_spooled;
    return folder->is_spooled || run_folder_open_recording(folder)
               ? 0
               : error_from_errno(&creation->err, "cannot open %s", folder->recording);
}

/* The job on another node may have deleted the folder since the last round. */
static int add_recording(struct run_folder *folder, const char *file_stem, struct error *err)
{
    int status = run_folder_add_recording(folder, file_stem, err);
    if (status < 0 && err->code == ENOENT && (restore_to_pending(folder) || restore_to_destination(folder, err) == 0))
        status = run_folder_add_recording(folder, file_stem, err);
    return status;
}

static struct claim_identity new_claim_identity(const struct plan *plan)
{
    char identity[64];
    double now = clock_unix();
    snprintf(identity, sizeof(identity), "%d %.9f %.9f", (int)getpid(), now, clock_monotonic());
    return (struct claim_identity){launch_key_with(launch_key_with(0, plan->host), identity),
                                   now - file_server_seconds_waited()};
}

static int open_recording(struct plan *plan, const char *name, const char *file_stem, struct error *err)
{
    struct launch *launch = &plan->launch;
    if (plan->folder->path)
        return add_recording(plan->folder, file_stem, err);
    const char *id = launch->launcher == LAUNCHER_NONE ? settings_text(plan->settings, SETTING_RUN_ID) : launch->id;
    struct claim_identity claim_identity = new_claim_identity(plan);
    /* A claim that is made again must ask for the same id. */
    struct time_text date = id ? (struct time_text){0} : run_folder_default_id();
    struct folder_creation creation = {plan, name, file_stem, id ? id : date.text, claim_identity};
    if (file_server_client_is_loaded())
        creation.status = create_with_time_limit(plan, &creation);
    else
        create_folder(&creation, plan->folder);
    /* Even without a client before, making the folder may have had an automounter load one. */
    if (creation.status == 0 && plan->folder->is_spooled)
        creation.status = run_folder_add_recording(plan->folder, file_stem, &creation.err);
    if (*creation.warning)
        say("warning: %s", creation.warning);
    if (launch->launcher == LAUNCHER_MANUAL)
        launch->rank = creation.launch_slot;
    if (creation.status < 0)
        *err = creation.err;
    return creation.status;
}

bool recording_is_out_of_reach(const struct plan *plan)
{
    return plan->folder->is_spooled && file_server_is_silent();
}

void recording_find_folder(const struct plan *plan)
{
    struct run_folder *folder = plan->folder;
    if (!folder->path)
        return;
    if (folder->is_spooled)
        run_folder_follow_recorder(folder);
    /* Otherwise each round would wait for the same silent server. */
    if (recording_is_out_of_reach(plan))
        return;
    working_folder_follow_if_it_answers();
    if (pending_places_answer() && file_server_answers(folder->recording))
        run_folder_locate(folder);
}

int recording_prepare(struct plan *plan, const struct job *job, const char *file_stem, struct error *err)
{
    const char *chosen_name = settings_text(plan->settings, SETTING_NAME);
    chosen_name = chosen_name ? chosen_name : plan->launch.name;
    char *name = chosen_name ? xstrdup(chosen_name) : command_default_name(plan->command);
    plan->listener = plan->joined = -1;
    plan->claim_folder = claim_folder;
    working_folder_remember();
    recording_find_folder(plan);
    if (plan->launch.local_size != 1 && !rank_socket_open(plan, job, name, file_stem)) {
        say("warning: rank %d cannot join the others on %s, so it is a run of its own.", plan->launch.rank, plan->host);
        launch_init_single(&plan->launch);
        run_folder_free(plan->folder);
    }
    if (plan->joined >= 0)
        plan->folder->untyped_parts = untyped_parts(plan);
    int status = plan->joined < 0 ? open_recording(plan, name, file_stem, err) : 0;
    plan->unix_time = clock_unix();
    plan->monotonic = clock_monotonic();
    free(name);
    return status;
}
