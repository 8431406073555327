#include "viewer/gcp/new_vm.h"

#include "base/text.h"
#include "base/units.h"
#include "viewer/gcp/gcloud.h"
#include "viewer/gcp/instance.h"
#include "viewer/gcp/interruption.h"
#include "viewer/gcp/startup.h"
#include "viewer/log_path.h"
#include "viewer/state.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#define LONGEST_NAME 63

static int check_name(const char *name, struct error *err)
{
    if (islower((unsigned char)*name) && strlen(name) <= LONGEST_NAME && !text_ends_with(name, "-") &&
        !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-")])
        return 0;
    return error_set(
        err, "'%s' cannot name a VM: use up to %d of a-z, 0-9 and '-', start with a letter, and do not end with '-'",
        name, LONGEST_NAME);
}

static char *default_zone(const struct viewer_options *options, struct error *err)
{
    struct name_list words = gcloud_words(options, (const char *const[]){"config", "get-value", "compute/zone", NULL});
    struct buffer out = {0};
    char *zone = NULL;
    if (gcloud_run(options, &words, "read gcloud's default zone", &out, err) == 0) {
        if (out.size && *text_trim(out.data)) {
            zone = xstrdup(text_trim(out.data));
        } else {
            error_set(err, "no zone is given, and gcloud has no default zone");
            error_advise(err, 0, "Add -z ZONE, or run 'gcloud config set compute/zone ZONE'.");
        }
    }
    buffer_free(&out);
    return zone;
}

static int check_bucket(const struct viewer_options *options, const char *log_path, struct error *err)
{
    char *bucket = log_path_bucket(log_path);
    struct name_list words =
        gcloud_words(options, (const char *const[]){"storage", "buckets", "describe", bucket, NULL});
    int status = gcloud_run(options, &words, "check the bucket", NULL, err);
    if (status < 0 && err->code == GCLOUD_FOUND_NOTHING) {
        error_set(err, "there is no such bucket: %s", bucket);
    } else if (status < 0 && err->code == GCLOUD_WAS_DENIED) {
        /* The roles that read a bucket's objects do not allow this. */
        say("warning: you may not read the settings of %s, so it was not checked", bucket);
        status = 0;
    }
    free(bucket);
    return status;
}

static bool user_gave(const struct viewer_options *options, const char *start)
{
    ARRAY_EACH (flag, options->gcloud_flags)
        if (text_starts_with(*flag, start))
            return true;
    return false;
}

static void add_machine(struct name_list *words, const struct viewer_options *options, const struct viewer_plan *plan)
{
    words_add(words, "--machine-type=%s", plan->machine_type ? plan->machine_type : DEFAULT_MACHINE_TYPE);
    if (!user_gave(options, "--image"))
        words_add_all(words, (const char *const[]){"--image-family=debian-13", "--image-project=debian-cloud", NULL});
    if (!user_gave(options, "--scopes") && !user_gave(options, "--no-scopes"))
        words_add(words, "--scopes=cloud-platform");
    /* This is xprofiler's tag, which a project's firewall rules may already name. */
    if (!user_gave(options, "--tags"))
        words_add(words, "--tags=default-allow-ssh");
    if (isfinite(plan->lifetime_seconds)) {
        words_add(words, "--max-run-duration=%.0fs", plan->lifetime_seconds);
        words_add(words, "--instance-termination-action=DELETE");
    }
    gcloud_add_own_flags(words, options);
}

/* gcloud keeps only the last of a repeated flag, so the user's own pairs must join ours. */
static void add_pairs(struct name_list *words, const char *flag, const char *pairs)
{
    ARRAY_EACH (word, *words) {
        if (text_starts_with(*word, flag)) {
            char *joined = xformat("%s,%s", *word, pairs);
            free(*word);
            *word = joined;
            return;
        }
    }
    words_add(words, "%s%s", flag, pairs);
}

/* The log path travels in a file, as the script does, since gcloud would split a flag's value at its commas. */
static int insert(const struct viewer_options *options, const struct viewer_plan *plan, const struct viewer *viewer,
                  const char *folder, struct error *err)
{
    char *script = startup_script(viewer, plan->keeps_on_failure);
    char *script_file = xformat("%s/startup-script", folder), *path_file = xformat("%s/log-path", folder);
    interruption_removes((const char *const[]){script_file, path_file, folder, NULL});
    int status = state_write(script_file, script, err) < 0 ? -1 : state_write(path_file, viewer->log_path, err);
    if (status == 0) {
        struct name_list words = gcloud_vm_words(options, "create", viewer);
        struct buffer pairs = {0};
        add_machine(&words, options, plan);
        instance_append_labels(&pairs, viewer->log_path);
        add_pairs(&words, "--labels=", buffer_text(&pairs));
        buffer_truncate(&pairs, 0);
        buffer_printf(&pairs, "startup-script=%s," LOG_PATH_KEY "=%s", script_file, path_file);
        add_pairs(&words, "--metadata-from-file=", buffer_text(&pairs));
        buffer_free(&pairs);
        status = gcloud_run(options, &words, "create the VM", NULL, err);
    }
    unlink(script_file);
    unlink(path_file);
    interruption_removes(NULL);
    free(script_file);
    free(path_file);
    free(script);
    return status;
}

int new_vm_prepare(const struct viewer_options *options, const struct viewer_plan *plan, struct viewer *viewer,
                   struct error *err)
{
    *viewer = (struct viewer){&gcp_provider, xstrdup(plan->log_path), viewer_name_or_new(plan->name),
                              .state = VIEWER_STARTING};
    if (check_name(viewer->name, err) < 0)
        return -1;
    viewer->zone = plan->zone ? xstrdup(plan->zone) : default_zone(options, err);
    return viewer->zone ? check_bucket(options, plan->log_path, err) : -1;
}

int new_vm_create(const struct viewer_options *options, const struct viewer_plan *plan, const struct viewer *viewer,
                  struct error *err)
{
    const char *temporary = getenv("TMPDIR");
    char *folder =
        xformat("%s/jobmeter-XXXXXX", temporary && *temporary && !strchr(temporary, ',') ? temporary : "/tmp");
    say("creating the VM %s (%s) in %s", viewer->name, plan->machine_type ? plan->machine_type : DEFAULT_MACHINE_TYPE,
        viewer->zone);
    int status = mkdtemp(folder) ? insert(options, plan, viewer, folder, err)
                                 : error_from_errno(err, "cannot create the folder %s", folder);
    rmdir(folder);
    free(folder);
    if (status == 0 && isfinite(plan->lifetime_seconds))
        say("its lifetime is %s, after which it is deleted; --ttl changes that",
            format_duration(plan->lifetime_seconds).text);
    else if (status == 0)
        say("it has no lifetime limit, and costs money until you delete it");
    return status;
}
