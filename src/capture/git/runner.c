#include "capture/git/runner.h"

#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define SHA256_DIGITS 64

/* A folder comes after what it holds. "linked" stands for a further worktree, which has reftables of its own. */
static const char *const scratch_entries[] = {
    "HEAD", "config", "info", "refs", "reftable", "linked/HEAD", "linked/commondir", "linked/reftable", "linked"};

static volatile sig_atomic_t is_stopped;

static void stop(int signal)
{
    if (is_stopped)
        return;
    is_stopped = true;
    kill(0, signal);
}

void git_runner_allow_stop(pid_t parent)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, SIGTERM);
    if (setpgid(0, 0) < 0)
        _exit(0);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = stop}, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent)
        _exit(0);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
}

/* A submodule's job can have the folders of the checkout around it on its PATH. */
static char *outermost_top(const struct git_checkout *checkout)
{
    char *top = xstrdup(checkout->top);
    for (bool has_outer = true; has_outer && !text_equal(top, "/");) {
        struct git_checkout outer;
        char *parent = path_parent(top);
        has_outer = git_checkout_around(&outer, parent);
        if (has_outer) {
            text_set(&top, outer.top);
            git_checkout_free(&outer);
        }
        free(parent);
    }
    return top;
}

static bool is_program(const char *path)
{
    return file_is_regular(path) && access(path, X_OK) == 0;
}

/* Clusters often have git only as a module, on PATH. */
static char *find_git(const struct git_checkout *checkout)
{
    if (is_program("/usr/bin/git"))
        return xstrdup("/usr/bin/git");
    char *found = NULL, *top = outermost_top(checkout),
         *folders = xformat("%s:/usr/local/bin", text_or(getenv("PATH"), ""));
    for (char *rest = folders, *folder; !found && (folder = strsep(&rest, ":"));) {
        char *path = xformat("%s/git", folder), *place = realpath(folder, NULL), *target = realpath(path, NULL);
        if (*folder == '/' && place && target && !path_is_within(place, top) && !path_is_within(target, top) &&
            is_program(path))
            found = xstrdup(path);
        free(path);
        free(place);
        free(target);
    }
    free(folders);
    free(top);
    return found;
}

const char *git_runner_open(struct git_runner *runner, const struct git_checkout *checkout)
{
    /* TMPDIR is not among them, since it can lie in the checkout or on a file server. */
    static const char *const places[] = {"/dev/shm", "/tmp", "/var/tmp"};
    runner->program = find_git(checkout);
    if (!runner->program)
        return "git is not installed";
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        snprintf(runner->scratch, sizeof(runner->scratch), "%s/jobmeter-git-XXXXXX", places[i]);
        if (mkdtemp(runner->scratch))
            return NULL;
    }
    *runner->scratch = '\0';
    return "git needs a temporary folder, and none could be made";
}

static void empty_scratch(const char *scratch)
{
    for (size_t i = 0; i < COUNT_OF(scratch_entries); i++) {
        char *path = xformat("%s/%s", scratch, scratch_entries[i]);
        remove(path);
        free(path);
    }
}

void git_runner_remove_scratch(const char *scratch)
{
    if (!*scratch)
        return;
    empty_scratch(scratch);
    rmdir(scratch);
}

static bool add_file(const char *name, const char *text)
{
    int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool is_written = fd >= 0 && file_write_all(fd, text, strlen(text)) == strlen(text);
    if (fd >= 0)
        close(fd);
    return is_written;
}

static bool add_link(const char *name, const char *folder)
{
    char *target = xformat("%s/%s", folder, text_basename(name));
    bool is_made = symlink(target, name) == 0;
    free(target);
    return is_made;
}

/* The link to "info" brings the checkout's attributes. They can name a filter, but only a setting could define it. */
static bool fill_scratch(const struct git_checkout *checkout, bool is_sha256, const char *commit)
{
    const char *head = text_or(commit, "ref: refs/heads/.invalid");
    char *config = xformat("[core]\nrepositoryFormatVersion = 1\n[extensions]\n%s%s",
                           is_sha256 ? "objectFormat = sha256\n" : "", commit ? "" : "refStorage = reftable\n");
    bool is_filled = add_file("HEAD", head) && add_file("config", config) && mkdir("refs", 0700) == 0 &&
                     add_link("info", checkout->common);
    free(config);
    return is_filled && (commit || (add_link("reftable", checkout->common) && mkdir("linked", 0700) == 0 &&
                                    add_file("linked/HEAD", head) && add_file("linked/commondir", "..") &&
                                    add_link("linked/reftable", checkout->own)));
}

static void choose_options(struct name_list *options, const struct git_config *config)
{
    name_list_free(options);
    /* A git that is too old to leave the index alone refuses the first option. Line ends are always converted, since
     * only a setting that we may not see says whether they were. One thread takes the least from the job. */
    words_add_all(options, (const char *const[]){"--no-optional-locks", "--no-pager", "-c", "core.autocrlf=input", "-c",
                                                 "core.safecrlf=false", "-c", "core.preloadIndex=false", "-c",
                                                 "index.threads=1", NULL});
    words_add(options, "-c");
    words_add(options, "core.fileMode=%d", git_config_switch(config, GIT_FILE_MODE, true));
    words_add(options, "-c");
    words_add(options, "core.symlinks=%d", git_config_switch(config, GIT_SYMLINKS, true));
    words_add(options, "-c");
    words_add(options, "core.attributesFile=%s", config->of[GIT_ATTRIBUTES_FILE]);
}

bool git_runner_aim(struct git_runner *runner, const struct git_checkout *checkout, const struct git_config *config,
                    const char *commit)
{
    struct name_list *variables = &runner->variables;
    if (variables->count)
        empty_scratch(runner->scratch);
    name_list_free(variables);
    words_add(variables, "GIT_DIR=%s%s", runner->scratch, commit ? "" : "/linked");
    words_add(variables, "GIT_WORK_TREE=%s", checkout->top);
    words_add(variables, "GIT_INDEX_FILE=%s/index", checkout->own);
    words_add(variables, "GIT_OBJECT_DIRECTORY=%s/objects", checkout->common);
    /* Without HOME, git finds no settings of the user's. It shares the job's limit on memory. */
    words_add_all(variables,
                  (const char *const[]){"GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOC_LIMIT=256m", "PATH=/usr/bin:/bin", NULL});
    choose_options(&runner->options, config);
    bool is_sha256 = commit ? strlen(commit) == SHA256_DIGITS : text_equal(config->of[GIT_OBJECT_FORMAT], "sha256");
    return chdir(runner->scratch) == 0 && fill_scratch(checkout, is_sha256, commit) && chdir(checkout->top) == 0;
}

int git_runner_run(struct git_runner *runner, const char *const *arguments, struct program_output *output)
{
    struct name_list words = {0};
    if (is_stopped)
        return -1;
    name_list_add(&words, runner->program);
    name_list_extend(&words, &runner->options);
    words_add_all(&words, arguments);
    char **own_variables = environ;
    environ = words_argv(&runner->variables);
    int status = program_run(&words, false, output, &(struct error){0});
    environ = own_variables;
    return status;
}
