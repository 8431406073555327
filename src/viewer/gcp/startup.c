#include "viewer/gcp/startup.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "viewer/gcp/gcloud.h"
#include "viewer/log_path.h"

#include <math.h>
#include <string.h>

#define REPORT_MARK "jobmeter-viewer: "
#define FIRST_POLL_SECONDS 0.1
#define LONGEST_POLL_SECONDS 10.0

/* It runs as root at every boot. */
static const char script_body[] =
    "home=${JOBMETER_VIEWER_HOME:-/opt/jobmeter-viewer}\n"
    "\n"
    "report() {\n"
    "    printf '" REPORT_MARK "%s %s\\n' \"$1\" \"$2\"\n"
    "}\n"
    "\n"
    "fail() {\n"
    "    report failed \"$1: $(grep . \"$2\" | tail -n 1)\"\n"
    "    if [ \"$keep_on_failure\" = no ]; then\n"
    "        # A jobmeter that is waiting gets the time to read the reason. There may be none.\n"
    "        sleep 120\n"
    "        gcloud compute instances delete \"$name\" --zone=\"$zone\" --quiet\n"
    "    fi\n"
    "    exit 1\n"
    "}\n"
    "\n"
    "install_packages() {\n"
    "    export DEBIAN_FRONTEND=noninteractive\n"
    "    apt-get update -q &&\n"
    "        apt-get install -qy -o DPkg::Lock::Timeout=120 python3-venv &&\n"
    "        python3 -m venv \"$home/venv\" &&\n"
    "        \"$home/venv/bin/python\" -m pip install --disable-pip-version-check \\\n"
    "            '" TENSORBOARD_REQUIREMENT "' '" XPROF_REQUIREMENT "' &&\n"
    "        touch \"$home/installed\"\n"
    "}\n"
    "\n"
    "answers() {\n"
    "    curl --silent --fail --noproxy '*' --max-time 60 --output /dev/null "
    "\"http://127.0.0.1:$port/data/environment\"\n"
    "}\n"
    "\n"
    "serve() {\n"
    "    \"$home/venv/bin/tensorboard\" --logdir \"$log_path\" --host 127.0.0.1 --port \"$port\"\n"
    "    # Once it has worked, what ends it is most likely a profile that is too large for the memory.\n"
    "    while [ -e \"$home/answered\" ] && sleep 2; do\n"
    "        \"$home/venv/bin/tensorboard\" --logdir \"$log_path\" --host 127.0.0.1 --port \"$port\"\n"
    "    done\n"
    "}\n"
    "\n"
    "launch() {\n"
    "    report progress 'starting TensorBoard'\n"
    "    rm -f \"$home/answered\"\n"
    "    serve </dev/null >\"$home/tensorboard.log\" 2>&1 &\n"
    "    local server=$! deadline=$((SECONDS + 300))\n"
    "    until answers; do\n"
    "        kill -0 \"$server\" 2>/dev/null || fail 'TensorBoard ended' \"$home/tensorboard.log\"\n"
    "        [ \"$SECONDS\" -lt \"$deadline\" ] || fail 'TensorBoard does not answer' \"$home/tensorboard.log\"\n"
    "        sleep 0.5\n"
    "    done\n"
    "    touch \"$home/answered\"\n"
    "}\n"
    "\n"
    "export HOME=${HOME:-/root}\n"
    "mkdir -p \"$home\"\n"
    "if [ ! -e \"$home/installed\" ]; then\n"
    "    report progress 'installing TensorBoard and XProf'\n"
    "    # At the first boot, the image's own updates may hold apt's locks.\n"
    "    { install_packages || { sleep 20 && install_packages; }; } >\"$home/install.log\" 2>&1 ||\n"
    "        fail 'the installation failed' \"$home/install.log\"\n"
    "fi\n"
    "if ! gcloud storage objects list \"$bucket\" --limit=1 >/dev/null 2>&1; then\n"
    "    report progress \"warning: the VM's service account cannot list $bucket. Give it the role Storage Object "
    "User.\"\n"
    "fi\n"
    "launch\n"
    "report ready \"on port $port\"\n";

static void append_variable(struct buffer *script, const char *name, const char *value)
{
    buffer_printf(script, "%s=", name);
    text_append_quoted(script, value);
    buffer_add(script, "\n");
}

char *startup_script(const struct viewer *viewer, bool keeps_on_failure)
{
    struct buffer script = {0};
    char *bucket = log_path_bucket(viewer->log_path);
    buffer_printf(&script, "#!/bin/bash\nset -u\nport=%d\n", VM_PORT);
    append_variable(&script, "log_path", viewer->log_path);
    append_variable(&script, "bucket", bucket);
    append_variable(&script, "name", viewer->name);
    append_variable(&script, "zone", viewer->zone);
    append_variable(&script, "keep_on_failure", keeps_on_failure ? "yes" : "no");
    buffer_add(&script, script_body);
    free(bucket);
    return buffer_take(&script);
}

/* Shows the reports after the first `shown`. Returns 1 when the VM is ready, 0 until then, or -1. */
static int read_reports(const struct buffer *console, size_t *shown, struct error *err)
{
    const char *cursor = buffer_text(console), *end = cursor + console->size, *line_end;
    int outcome = 0;
    /* A console's output may hold NULs, and its last line may be unfinished. */
    for (size_t count = 1; (cursor = memmem(cursor, (size_t)(end - cursor), REPORT_MARK, strlen(REPORT_MARK))) &&
                           (line_end = memchr(cursor, '\n', (size_t)(end - cursor)));
         cursor = line_end, count++) {
        cursor += strlen(REPORT_MARK);
        char *line = xformat("%.*s", (int)(line_end - cursor), cursor);
        const char *text = text_trim(line + strcspn(line, " "));
        /* The last one decides, for the VM may have booted again. */
        outcome = text_starts_with(line, "ready")    ? 1
                  : text_starts_with(line, "failed") ? error_set(err, "on the VM, %s", text)
                                                     : 0;
        if (count > *shown && outcome == 0)
            say("on the VM: %s", text);
        *shown = count > *shown ? count : *shown;
        free(line);
    }
    return outcome;
}

int startup_wait(const struct viewer_options *options, const struct viewer *viewer, double timeout_seconds,
                 struct error *err)
{
    double deadline = clock_monotonic() + timeout_seconds, pause = FIRST_POLL_SECONDS;
    size_t shown = 0;
    say("waiting for TensorBoard, which takes a few minutes");
    for (;;) {
        struct buffer console = {0};
        struct name_list words = gcloud_vm_words(options, "get-serial-port-output", viewer);
        bool was_read = gcloud_run(options, &words, "read the VM's console", &console, err) == 0;
        int outcome = was_read ? read_reports(&console, &shown, err) : 0;
        buffer_free(&console);
        if (outcome != 0)
            return outcome < 0 ? -1 : 0;
        /* Other failures pass: a VM that has not booted yet has no console. */
        if (!was_read && (err->code == GCLOUD_FOUND_NOTHING || err->code == GCLOUD_WAS_DENIED))
            return -1;
        if (clock_monotonic() >= deadline)
            return error_set(err, "TensorBoard did not answer within %s%s%s", format_duration(timeout_seconds).text,
                             was_read ? "" : "; ", was_read ? "" : err->message);
        clock_poll(NULL, 0, fmin(clock_monotonic() + pause, deadline));
        pause = fmin(2 * pause, LONGEST_POLL_SECONDS);
    }
}
