#include "capture/git/check.h"

#include "base/clock.h"
#include "base/helper.h"
#include "base/text.h"
#include "capture/git/changes.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

/* An index of this size lists some 20,000 files. */
#define LARGE_INDEX_BYTES (2 << 20)
#define DEEPEST_SUBMODULE 8

struct check {
    const struct git_question *question;
    int socket;
    struct git_report report;
    struct git_runner runner;
    off_t index_bytes;
};

static void send_report(struct check *check)
{
    struct rusage git;
    struct timeval used;
    getrusage(RUSAGE_CHILDREN, &git);
    timeradd(&git.ru_utime, &git.ru_stime, &used);
    check->report.cpu_seconds = clock_own_cpu() + (double)used.tv_sec + (double)used.tv_usec * 1e-6;
    text_copy(check->report.scratch, sizeof(check->report.scratch), check->runner.scratch);
    send(check->socket, &check->report, sizeof(check->report), MSG_NOSIGNAL);
}

/* These three return why they could not, or NULL. */
static const char *aim(struct check *check, const struct git_checkout *checkout, const struct git_config *config,
                       const char *commit)
{
    if (!check->runner.program) {
        const char *problem = git_runner_open(&check->runner, checkout);
        if (problem)
            return problem;
        send_report(check);
    }
    return git_runner_aim(&check->runner, checkout, config, commit) ? NULL
                                                                    : "git's temporary folder could not be filled";
}

static const char *read_commit(struct check *check, const struct git_checkout *checkout,
                               const struct git_config *config, char commit[GIT_COMMIT_SIZE])
{
    if (!text_equal(config->of[GIT_REF_STORAGE], "reftable"))
        return git_head_read(checkout, check->question->start_unix, commit);
    struct program_output output = {0};
    const char *problem = aim(check, checkout, config, NULL);
    if (problem)
        return problem;
    int status =
        git_runner_run(&check->runner, (const char *const[]){"rev-parse", "-q", "--verify", "HEAD", NULL}, &output);
    if (status != 0 || !git_commit_parse(commit, program_last_line(&output.out)))
        problem = status == 1 ? GIT_UNBORN : "this git cannot read the checkout's reftables";
    program_output_free(&output);
    return problem;
}

static const char *inspect_index(struct check *check, const char *index)
{
    /* This empty extension marks a sparse index. Only the one that ends the list, and a checksum, can follow it. */
    static const char sparse_mark[8] = "sdir";
    char tail[128] = "";
    int fd = open(index, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return "the checkout's index cannot be read";
    off_t size = lseek(fd, 0, SEEK_END), start = size > (off_t)sizeof(tail) ? size - (off_t)sizeof(tail) : 0;
    bool is_sparse =
        pread(fd, tail, sizeof(tail), start) > 0 && memmem(tail, sizeof(tail), sparse_mark, sizeof(sparse_mark));
    close(fd);
    if (is_sparse)
        return "the index is sparse, and git would write to the repository to read it";
    check->index_bytes += size;
    if (check->index_bytes > LARGE_INDEX_BYTES && !check->report.is_large) {
        check->report.is_large = true;
        send_report(check);
    }
    return NULL;
}

static bool has_files_elsewhere(const struct git_checkout *checkout, const struct git_config *config)
{
    const char *named = config->of[GIT_WORKTREE];
    struct stat top, worktree;
    char *path = !named          ? xstrdup(checkout->top)
                 : *named == '/' ? xstrdup(named)
                                 : xformat("%s/%s", checkout->own, named);
    bool is_here = stat(path, &worktree) == 0 && stat(checkout->top, &top) == 0 && file_is_same(&top, &worktree);
    free(path);
    return !is_here || git_config_switch(config, GIT_BARE, false);
}

static struct git_changes find_changes(struct check *check, const struct git_checkout *checkout,
                                       const struct git_config *config, const char *commit)
{
    char *index = xformat("%s/index", checkout->own);
    struct git_changes changes = {.reason = has_files_elsewhere(checkout, config)
                                                ? "the repository's files are not in the folder that holds it"
                                                : inspect_index(check, index)};
    if (!changes.reason)
        changes.reason = aim(check, checkout, config, commit);
    if (!changes.reason)
        changes = git_changes_find(&check->runner, index, check->question->start_unix);
    free(index);
    return changes;
}

static struct git_changes examine(struct check *check, const struct git_checkout *checkout, int depth);

static void add_submodules(struct check *check, const struct git_checkout *checkout, int depth,
                           struct git_changes *changes)
{
    struct name_list paths = {0};
    if (depth == DEEPEST_SUBMODULE || !git_changes_list_submodules(&check->runner, &paths))
        git_changes_join(changes, (struct git_changes){.reason = "git could not list the submodules"});
    for (size_t i = 0; i < paths.count && changes->dirty != ANSWER_YES; i++) {
        struct git_checkout submodule;
        char *top = xformat("%s/%s", checkout->top, paths.items[i]);
        if (git_checkout_at(&submodule, top)) {
            git_changes_join(changes, examine(check, &submodule, depth + 1));
            git_checkout_free(&submodule);
        }
        free(top);
    }
    name_list_free(&paths);
}

static struct git_changes examine(struct check *check, const struct git_checkout *checkout, int depth)
{
    char commit[GIT_COMMIT_SIZE] = "";
    struct git_config config = git_config_read(checkout);
    struct git_changes changes = {.reason = read_commit(check, checkout, &config, commit)};
    if (depth == 0 && !changes.reason) {
        text_copy(check->report.commit, sizeof(check->report.commit), commit);
        send_report(check);
        changes.reason = check->question->wants_dirty ? NULL : "only the commit was asked for";
    }
    if (!changes.reason)
        changes = find_changes(check, checkout, &config, commit);
    if (changes.dirty == ANSWER_NO)
        add_submodules(check, checkout, depth, &changes);
    git_config_free(&config);
    return changes;
}

/* In another mount namespace, the same path can lead to another folder. */
static char *working_folder_of(pid_t pid)
{
    struct stat theirs, ours;
    if (!pid)
        return getcwd(NULL, 0);
    char *link = xformat("/proc/%d/cwd", (int)pid), *folder = realpath(link, NULL);
    if (folder && !(stat(link, &theirs) == 0 && stat(folder, &ours) == 0 && file_is_same(&theirs, &ours)))
        text_set(&folder, NULL);
    free(link);
    return folder;
}

void git_check_main(const struct git_question *question, int socket, pid_t parent)
{
    struct check check = {question, socket};
    struct git_checkout checkout;
    helper_drop_descriptors(&socket, 1);
    helper_rename("jobmeter-git", NULL);
    git_runner_allow_stop(parent);
    char *folder = working_folder_of(question->target);
    check.report.has_checkout = folder && git_checkout_around(&checkout, folder);
    free(folder);
    if (check.report.has_checkout) {
        struct git_changes changes = examine(&check, &checkout, 0);
        check.report.dirty = changes.dirty;
        text_copy(check.report.reason, sizeof(check.report.reason), text_or(changes.reason, ""));
        git_runner_remove_scratch(check.runner.scratch);
    }
    check.report.is_last = true;
    send_report(&check);
    _exit(0);
}
