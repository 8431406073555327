#include "cli/serving.h"

#define DEFAULT_LISTEN "127.0.0.1:9612"
#define DEFAULT_INTERVAL 2

static int agent(struct invocation *invocation)
{
    struct agent_options options = {.interval = invocation_interval(invocation, DEFAULT_INTERVAL),
                                    .host_name = (char *)invocation_flag(invocation, "host-name")};
    const char *token_file = invocation_flag(invocation, "token-file");
    if (options.interval <= 0 || !serving_options_read(&options.server, invocation, DEFAULT_LISTEN, token_file))
        return USAGE_STATUS;
    struct error err = {0};
    options_exec("jobmeter-agent", agent_options_type(), &options, &invocation->settings, SERVING_FIX, &err);
    return invocation_fail(invocation, &err);
}

const struct command agent_command = {
    .name = "agent",
    .summary = "serve this machine's status to Prometheus and to the fleet",
    .description = "Samples the machine, and answers /metrics, /status and /healthz from the last sample. It is "
                   "read-only, and shows no command lines. On any address but loopback it needs --token-file or "
                   "--no-auth.",
    .examples = "  jobmeter agent\n"
                "  jobmeter agent --listen 0.0.0.0:9612 --token-file token \\\n"
                "      --cert cert.pem --key key.pem\n",
    .flags = (const struct flag[]){SERVING_FLAGS(DEFAULT_LISTEN, "demand the token in this file"),
                                   {"interval", 'i', "SECONDS", "time between samples (default: 2)"},
                                   {"host-name", 0, "NAME", "what to call this machine, as in a container"},
                                   {NULL}},
    .setting_groups = SETTINGS_ROOTS,
    .run = agent,
};
