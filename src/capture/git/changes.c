#include "capture/git/changes.h"

#include "base/path.h"
#include "base/text.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define PATHS_A_CALL 256
#define SUBMODULE_MODE "160000 "

#define ITEM_EACH(item, output)                                                                \
    for (const char *(item) = (output).data; (item) && (item) < (output).data + (output).size; \
         (item) += strlen(item) + 1)

static const struct git_changes clean = {ANSWER_NO}, dirty = {ANSWER_YES};
static const struct git_changes unreadable = {.reason = "git could not read all of the checkout"};
static const struct git_changes too_late = {.reason = "the checkout was changed just as the job began"};
static const struct git_changes filtered = {
    .reason = "only a filter, such as Git LFS, could tell whether a file has changed, and filters are not run"};

void git_changes_join(struct git_changes *changes, struct git_changes more)
{
    if (changes->dirty == ANSWER_NO || more.dirty == ANSWER_YES)
        *changes = more;
}

/* `entry` is two letters, for the index and for the file, then a space and the path. */
static struct git_changes judge(const char *entry, const char *index, double start_unix)
{
    const char *path = entry + 3;
    struct stat status;
    /* A deletion leaves its time on the folder. */
    char *witness = entry[0] != ' ' ? xstrdup(index) : entry[1] == 'D' ? path_existing_part(path) : xstrdup(path);
    bool is_late = git_file_changed_after(witness, start_unix);
    free(witness);
    if (is_late)
        return too_late;
    /* git takes a file that it cannot read for one that has changed. */
    bool is_denied = lstat(path, &status) < 0 ? errno == EACCES : S_ISREG(status.st_mode) && access(path, R_OK) < 0;
    return entry[0] == ' ' && is_denied ? unreadable : dirty;
}

/* Empties the list. */
static struct git_changes judge_modified(struct git_runner *runner, struct name_list *paths)
{
    struct program_output output = {0};
    struct name_list words = {0};
    words_add_all(&words, (const char *const[]){"check-attr", "-z", "filter", "--", NULL});
    name_list_extend(&words, paths);
    name_list_free(paths);
    bool has_answer = git_runner_run(runner, (const char *const *)words_argv(&words), &output) == 0;
    struct git_changes changes = has_answer ? filtered : unreadable;
    size_t count = 0;
    /* Each path is followed by the attribute's name and its value. */
    ITEM_EACH(item, output.out)
    if (++count % 3 == 0 && has_answer && (text_equal(item, "unspecified") || text_equal(item, "unset")))
        changes = dirty;
    name_list_free(&words);
    program_output_free(&output);
    return changes;
}

static struct git_changes judge_all(struct git_runner *runner, const struct buffer *entries, const char *index,
                                    double start_unix)
{
    struct git_changes changes = clean;
    struct name_list modified = {0};
    ITEM_EACH(entry, *entries)
    {
        struct git_changes one = strlen(entry) > 3 ? judge(entry, index, start_unix) : unreadable;
        if (one.dirty == ANSWER_YES && text_starts_with(entry, " M"))
            name_list_add(&modified, entry + 3);
        else
            git_changes_join(&changes, one);
        if (modified.count == PATHS_A_CALL)
            git_changes_join(&changes, judge_modified(runner, &modified));
        if (changes.dirty == ANSWER_YES)
            break;
    }
    if (modified.count && changes.dirty != ANSWER_YES)
        git_changes_join(&changes, judge_modified(runner, &modified));
    name_list_free(&modified);
    return changes;
}

struct git_changes git_changes_find(struct git_runner *runner, const char *index, double start_unix)
{
    /* To look into a submodule, git would start another, with that submodule's settings. */
    static const char *const status[] = {
        "status", "--porcelain", "-z", "--untracked-files=no", "--ignore-submodules=dirty", "--no-renames", NULL};
    struct program_output output = {0};
    struct git_changes changes =
        git_runner_run(runner, status, &output) == 0 ? judge_all(runner, &output.out, index, start_unix) : unreadable;
    /* git only warns of a folder that it may not enter. */
    if (output.complaints.size)
        git_changes_join(&changes, unreadable);
    /* The job may have put the changes away, as "git stash" does. */
    if (git_file_changed_after(index, start_unix))
        git_changes_join(&changes, too_late);
    program_output_free(&output);
    return changes;
}

bool git_changes_list_submodules(struct git_runner *runner, struct name_list *paths)
{
    struct program_output output = {0};
    if (!file_exists(".gitmodules"))
        return true;
    bool is_listed = git_runner_run(runner, (const char *const[]){"ls-files", "--stage", "-z", NULL}, &output) == 0;
    ITEM_EACH(entry, output.out)
    if (text_starts_with(entry, SUBMODULE_MODE) && strchr(entry, '\t'))
        name_list_add(paths, strchr(entry, '\t') + 1);
    program_output_free(&output);
    return is_listed;
}
