/* Viewers on Compute Engine. Each is a VM, and all that is known of it is kept on that VM. */
#include "base/clock.h"
#include "base/text.h"
#include "viewer/gcp/forward.h"
#include "viewer/gcp/gcloud.h"
#include "viewer/gcp/instance.h"
#include "viewer/gcp/interruption.h"
#include "viewer/gcp/new_vm.h"
#include "viewer/gcp/startup.h"
#include "viewer/loopback.h"
#include "viewer/state.h"

#include <unistd.h>

/* The console keeps only its last megabyte, so an older VM's report may be gone. */
#define LONGEST_BOOT_SECONDS 1800.0
#define ANSWER_SECONDS 15.0

static void find_url(struct viewer *viewer)
{
    int port = forward_port(viewer);
    viewer->url = port ? loopback_url(port) : instance_proxy_url(viewer);
}

static int list_vms(const struct viewer_options *options, const struct name_list *zones, const char *expression,
                    struct viewers *found, struct error *err)
{
    struct name_list words =
        gcloud_words(options, (const char *const[]){"compute", "instances", "list", "--format=json", NULL});
    struct buffer text = {0};
    ARRAY_EACH (zone, *zones)
        buffer_printf(&text, "%s%s", text.size ? "," : "--zones=", *zone);
    if (text.size)
        words_add(&words, "%s", buffer_text(&text));
    if (expression)
        words_add(&words, "--filter=%s", expression);
    buffer_truncate(&text, 0);
    int status = gcloud_run(options, &words, "list the VMs", &text, err);
    size_t first = found->count;
    if (!instances_read_viewers(buffer_text(&text), found) && status == 0)
        status = error_set(err, "cannot list the VMs: gcloud printed no JSON list");
    for (size_t i = first; i < found->count; i++)
        if (found->items[i].state == VIEWER_RUNNING)
            find_url(&found->items[i]);
    buffer_free(&text);
    return status;
}

static int delete_vm(const struct viewer_options *options, const struct viewer *viewer, bool takes_flags,
                     struct error *err)
{
    struct name_list words = gcloud_vm_words(options, "delete", viewer);
    words_add(&words, "--quiet");
    if (takes_flags)
        gcloud_add_own_flags(&words, options);
    say("deleting the VM %s in %s", viewer->name, viewer->zone);
    return gcloud_run(options, &words, "delete the VM", NULL, err);
}

static int remove_vm(const struct viewer_options *options, const struct viewer *viewer, struct error *err)
{
    struct error closing = {0};
    if (delete_vm(options, viewer, true, err) < 0)
        return -1;
    if (forward_close(options, viewer, &closing) < 0)
        say("warning: %s", closing.message);
    return 0;
}

static int refuse_stopped(const struct viewer *viewer, struct error *err)
{
    return error_set(err, "the VM %s has stopped. Delete it, or run 'gcloud compute instances start %s --zone=%s'",
                     viewer->name, viewer->name, viewer->zone);
}

static int reuse(const struct viewer_options *options, const struct viewer_plan *plan, struct viewer *viewer,
                 struct error *err)
{
    say("%s already has the viewer %s, in %s", viewer->log_path, viewer->name, viewer->zone);
    if (viewer->state == VIEWER_STOPPED)
        return refuse_stopped(viewer, err);
    if (!plan->waits || clock_unix() - viewer->vm.created_unix > LONGEST_BOOT_SECONDS)
        return 0;
    viewer->state = VIEWER_RUNNING;
    return startup_wait(options, viewer, plan->timeout_seconds, err);
}

/* Returns the command line that does `action` to this VM, in its project. The caller frees it. */
static char *command_for(const struct viewer_options *options, const char *action, const struct viewer *viewer)
{
    struct buffer line = {0};
    buffer_printf(&line, "jobmeter viewer %s -z %s -n %s", action, viewer->zone, viewer->name);
    ARRAY_EACH (flag, options->gcloud_flags) {
        if (gcloud_flag_is_for_every_call(*flag)) {
            buffer_add(&line, text_starts_with(*flag, "--project=") ? " " : " --gcloud-flag=");
            text_append_quoted(&line, *flag);
        }
    }
    return buffer_take(&line);
}

static void say_command(const char *lead, const struct viewer_options *options, const char *action,
                        const struct viewer *viewer)
{
    char *command = command_for(options, action, viewer);
    say("%s: %s", lead, command);
    free(command);
}

static void give_up(const struct viewer_options *options, const struct viewer *viewer, bool keeps)
{
    struct error err = {0};
    if (keeps)
        say("the VM %s is kept", viewer->name);
    else if (delete_vm(options, viewer, false, &err) < 0 && err.code != GCLOUD_FOUND_NOTHING)
        say("warning: the VM %s is still there, and costs money: %s", viewer->name, err.message);
}

static int wait_or_delete(const struct viewer_options *options, const struct viewer_plan *plan, struct viewer *viewer,
                          struct error *err)
{
    if (startup_wait(options, viewer, plan->timeout_seconds, err) < 0) {
        /* A console that may not be read says nothing against the VM. */
        give_up(options, viewer, plan->keeps_on_failure || err->code == GCLOUD_WAS_DENIED);
        return -1;
    }
    viewer->state = VIEWER_RUNNING;
    say_command("TensorBoard is up. Open it with", options, "connect", viewer);
    return 0;
}

/* gcloud can fail after its request was taken. The path had no VM, so one that has both it and the name is ours. */
static int insert_or_delete(const struct viewer_options *options, const struct viewer_plan *plan,
                            const struct viewer *viewer, struct error *err)
{
    int status = new_vm_create(options, plan, viewer, err);
    if (status == 0 || err->code == EEXIST)
        return status;
    struct viewers found = {0};
    if (list_vms(options, &(struct name_list){(char *[]){viewer->zone}, 1}, NULL, &found, &(struct error){0}) < 0)
        say_command("warning: if the VM was made all the same, it costs money until", options, "delete", viewer);
    ARRAY_EACH (other, found)
        if (text_equal(other->name, viewer->name) && text_equal(other->log_path, viewer->log_path))
            give_up(options, viewer, plan->keeps_on_failure);
    viewers_free(&found);
    return -1;
}

static void unlock(int lock)
{
    if (lock >= 0)
        close(lock);
}

/* Releases `lock` once the VM exists. */
static int bring_up(const struct viewer_options *options, const struct viewer_plan *plan, struct viewer *viewer,
                    int lock, struct error *err)
{
    /* Someone who stops waiting may still want the VM, and a request on its way cannot be taken back. */
    char *command = command_for(options, "delete", viewer);
    char *warning = xformat(
        "\njobmeter: interrupted, but the VM may still come up. It costs money until it is deleted: %s\n", command);
    interruption_prints(warning);
    int status = insert_or_delete(options, plan, viewer, err);
    unlock(lock);
    if (status == 0 && plan->waits)
        status = wait_or_delete(options, plan, viewer, err);
    interruption_prints(NULL);
    free(warning);
    free(command);
    return status;
}

static int create_vm(const struct viewer_options *options, const struct viewer_plan *plan, struct viewer *viewer,
                     struct error *err)
{
    /* The lock keeps two creates at once from making two VMs, and is not worth failing for. */
    char *folder = state_path("gcp");
    int lock = state_lock(folder, &(struct error){0});
    free(folder);
    struct viewers others = {0};
    int status = list_vms(options, &(struct name_list){0}, NULL, &others, err);
    bool exists = status == 0 && viewers_take(&others, plan->log_path, viewer);
    viewers_free(&others);
    if (status == 0 && !exists && new_vm_prepare(options, plan, viewer, err) == 0)
        return bring_up(options, plan, viewer, lock, err);
    unlock(lock);
    return exists ? reuse(options, plan, viewer, err) : -1;
}

static int connect_vm(const struct viewer_options *options, const struct viewer_route *route, struct viewer *viewer,
                      struct error *err)
{
    if (route->closes) {
        if (!forward_port(viewer))
            say("no port forward to %s is open", viewer->name);
        viewer_set_url(viewer, instance_proxy_url(viewer));
        return forward_close(options, viewer, err);
    }
    if (viewer->state == VIEWER_STOPPED)
        return refuse_stopped(viewer, err);
    if (route->uses_proxy) {
        viewer_set_url(viewer, instance_proxy_url(viewer));
        return viewer->url ? 0 : error_set(err, "%s has no address at Google's proxy; use --mode ssh", viewer->name);
    }
    int port = forward_open(options, viewer, route, err);
    if (port < 0)
        return -1;
    viewer_set_url(viewer, loopback_url(port));
    if (!loopback_tensorboard_answers(port, clock_monotonic() + ANSWER_SECONDS, NULL))
        say("warning: TensorBoard does not answer yet; a new VM needs a few minutes");
    say_command("the port forward stays open until", options, "connect --disconnect", viewer);
    return 0;
}

const struct provider gcp_provider = {"gcp", list_vms, create_vm, connect_vm, remove_vm};
