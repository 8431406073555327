#include "viewer/gcp/gcloud.h"

#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define SSH_ERROR "ssh] exited with return code"
#define LOG_IN "Run 'gcloud auth login'."
#define SET_PROJECT "Run 'gcloud config set project PROJECT', or add --project."
#define GO_ELSEWHERE "Choose another zone with -z, or another machine type with -m."
#define ASK_FOR_QUOTA "Delete a VM, choose a smaller one with -m or another region with -z, or ask for more quota."

/* The first row whose `sign` is in gcloud's error message decides. */
static const struct cause {
    const char *sign;
    const char *meaning; /* It is NULL where gcloud's own words say it best. */
    int code;
    const char *fix;
} causes[] = {
    {"not currently have an active account", "gcloud is not logged in", GCLOUD_IS_NOT_SET_UP, LOG_IN},
    {"gcloud auth login", "gcloud is not logged in, or its login has expired", EKEYEXPIRED, LOG_IN},
    {"gcloud config set project", "gcloud has no project set", GCLOUD_IS_NOT_SET_UP, SET_PROJECT},
    {"has not been used in project", NULL, 0, "Run 'gcloud services enable compute.googleapis.com'."},
    {"Quota '", NULL, EDQUOT, ASK_FOR_QUOTA},
    {"QUOTA_EXCEEDED", NULL, EDQUOT, ASK_FOR_QUOTA},
    {"does not have enough resources", NULL, 0, GO_ELSEWHERE},
    {"does not exist in zone", NULL, 0, GO_ELSEWHERE},
    {"already exists", NULL, EEXIST, "Choose another name with -n."},
    /* The bare word could be part of a VM's or a bucket's name. */
    {" permission", NULL, GCLOUD_WAS_DENIED},
    {"permission denied", NULL, GCLOUD_WAS_DENIED},
    {"PERMISSION_DENIED:", NULL, GCLOUD_WAS_DENIED},
    {"not found", NULL, GCLOUD_FOUND_NOTHING},
};

bool gcloud_flag_is_for_every_call(const char *flag)
{
    static const char *const starts[] = {
        "--project=",         "--account=",           "--configuration=",
        "--billing-project=", "--access-token-file=", "--impersonate-service-account="};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts_with(flag, starts[i]))
            return true;
    return false;
}

struct name_list gcloud_words(const struct viewer_options *options, const char *const *command)
{
    struct name_list words = {0};
    words_add(&words, "gcloud");
    words_add_all(&words, command);
    ARRAY_EACH (flag, options->gcloud_flags)
        if (gcloud_flag_is_for_every_call(*flag))
            words_add(&words, "%s", *flag);
    return words;
}

struct name_list gcloud_vm_words(const struct viewer_options *options, const char *verb, const struct viewer *viewer)
{
    struct name_list words =
        gcloud_words(options, (const char *const[]){"compute", "instances", verb, viewer->name, NULL});
    words_add(&words, "--zone=%s", viewer->zone);
    return words;
}

void gcloud_add_own_flags(struct name_list *words, const struct viewer_options *options)
{
    ARRAY_EACH (flag, options->gcloud_flags)
        if (!gcloud_flag_is_for_every_call(*flag))
            words_add(words, "%s", *flag);
}

/* Appends the error message on one line, without the warnings before it and its "ERROR: (gcloud.command)". */
static void append_message(struct buffer *out, const char *text)
{
    const char *start = strstr(text, "ERROR: ");
    text = start ? start + strlen("ERROR: ") : text;
    if (*text == '(' && strchr(text, ')'))
        text = strchr(text, ')') + 1;
    for (; *text; text++) {
        if (!isspace((unsigned char)*text))
            buffer_append(out, text, 1);
        else if (out->size && text[1] && !isspace((unsigned char)text[1]))
            buffer_add(out, " ");
    }
}

/* gcloud's error gives only ssh's exit status. ssh's own reason comes before gcloud's advice. */
static int explain_ssh(const char *action, const char *complaints, struct error *err)
{
    const char *advice = strstr(complaints, "Recommendation:"), *end = advice ? advice : strstr(complaints, "ERROR: ");
    struct buffer reasons = {0};
    buffer_append(&reasons, complaints, end ? (size_t)(end - complaints) : strlen(complaints));
    error_set(err, "cannot %s: %s", action, program_last_line(&reasons));
    buffer_free(&reasons);
    return error_advise(err, 0, "If the VM's port 22 is closed to you, add --gcloud-flag=--tunnel-through-iap.");
}

static int explain(const char *action, const char *complaints, int status, struct error *err)
{
    struct buffer message = {0};
    append_message(&message, complaints);
    if (!message.size)
        buffer_printf(&message, "gcloud ended with status %d", status);
    struct cause cause = {0};
    for (size_t i = 0; i < COUNT_OF(causes) && !cause.sign; i++)
        if (strcasestr(buffer_text(&message), causes[i].sign))
            cause = causes[i];
    error_set(err, "cannot %s: %s", action, cause.meaning ? cause.meaning : buffer_text(&message));
    buffer_free(&message);
    return error_advise(err, cause.code, cause.fix);
}

static int run(const struct viewer_options *options, struct name_list *words, const char *action,
               struct program_output *output, struct error *err)
{
    int status = program_run(words, options->is_verbose, output, err);
    if (status < 0 && err->code == ENOENT) {
        error_set(err, "cannot %s: gcloud is not on PATH", action);
        return error_advise(err, GCLOUD_IS_MISSING, "Install the Google Cloud CLI, and run 'gcloud init'.");
    }
    const char *complaints = output ? buffer_text(&output->complaints) : "";
    if (options->is_verbose)
        fputs(complaints, stderr);
    if (status > 0 && strstr(complaints, SSH_ERROR))
        return explain_ssh(action, complaints, err);
    /* A list that lacks some zones still ends with status 0. */
    if (status > 0 || strstr(complaints, "Some requests did not succeed"))
        return explain(action, complaints, status, err);
    return status;
}

int gcloud_run(const struct viewer_options *options, struct name_list *words, const char *action, struct buffer *out,
               struct error *err)
{
    struct program_output output = {0};
    /* This acts as --quiet, which could not follow the "--" of a call to ssh. */
    setenv("CLOUDSDK_CORE_DISABLE_PROMPTS", "1", 1);
    int status = run(options, words, action, &output, err);
    unsetenv("CLOUDSDK_CORE_DISABLE_PROMPTS");
    if (out)
        buffer_append(out, output.out.data, output.out.size);
    program_output_free(&output);
    return status;
}

int gcloud_run_asking(const struct viewer_options *options, struct name_list *words, const char *action,
                      struct error *err)
{
    return isatty(STDIN_FILENO) && isatty(STDERR_FILENO) ? run(options, words, action, NULL, err)
                                                         : gcloud_run(options, words, action, NULL, err);
}
