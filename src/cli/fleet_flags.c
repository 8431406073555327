#include "cli/fleet_flags.h"

#include "base/text.h"
#include "base/units.h"
#include "fleet/access.h"
#include "fleet/hosts.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#define AGENT_TIMEOUT 2
#define PROMETHEUS_TIMEOUT 10
#define LONGEST_DURATION (30 * 86400)

bool fleet_duration_flag(const struct invocation *invocation, const char *name, double *seconds)
{
    const char *text = invocation_flag(invocation, name);
    if (!text || (parse_duration(text, seconds) && *seconds >= 0.001 && *seconds <= LONGEST_DURATION))
        return true;
    invocation_misuse(invocation, "--%s: '%s' is not a time from 1ms to 30d", name, text);
    return false;
}

static bool wants_tls(const struct invocation *invocation)
{
    return invocation_flag(invocation, "tls") || invocation_flag(invocation, "ca-file");
}

static int add_hosts(struct host_list *list, const struct invocation *invocation)
{
    struct error err = {0};
    ARRAY_EACH (given, invocation->flags) {
        if (text_equal(given->flag->name, "hosts") && host_list_add_text(list, given->value, &err) < 0)
            return invocation_misuse(invocation, "--hosts: %s", err.message);
        if (text_equal(given->flag->name, "hosts-file") && host_list_add_file(list, given->value, &err) < 0)
            return invocation_fail(invocation, &err);
    }
    return list->urls.count ? 0 : invocation_misuse(invocation, "the list of hosts is empty");
}

static int read_hosts(struct fleet_source *source, const struct invocation *invocation)
{
    if (invocation_flag(invocation, "selector"))
        return invocation_misuse(invocation, "--selector needs --prometheus; --filter chooses among agents");
    struct host_list list = {.uses_tls = wants_tls(invocation)};
    int status = add_hosts(&list, invocation);
    name_list_extend(&source->agents, &list.urls);
    host_list_free(&list);
    return status;
}

/* People paste the address of the page that they are looking at. */
static void trim_to_base(char *url)
{
    static const char *const pages[] = {"/", "/graph", "/query", "/targets", "/api/v1"};
    url[strcspn(url, "?#")] = '\0';
    for (size_t i = 0; i < COUNT_OF(pages); i++)
        if (text_ends_with(url, pages[i]) && url + strlen(url) - strlen(pages[i]) > strstr(url, "://") + 2)
            url[strlen(url) - strlen(pages[i])] = '\0';
}

/* Hides the password from ps, which shows the arguments as they are now. */
static void hide_password(char *url)
{
    char *authority = strstr(url, "://") ? strstr(url, "://") + 3 : url;
    char *end = memrchr(authority, '@', strcspn(authority, "/?#")), *colon = strchr(authority, ':');
    if (end && colon && colon < end)
        memset(colon + 1, '*', (size_t)(end - colon - 1));
}

static int read_prometheus(struct fleet_source *source, const struct invocation *invocation)
{
    const char *given = invocation_flag(invocation, "prometheus"), *selector = invocation_flag(invocation, "selector");
    bool has_scheme = text_starts_with(given, "http://") || text_starts_with(given, "https://");
    if ((!has_scheme && strstr(given, "://")) || strchr("?#", *given))
        return invocation_misuse(invocation, "--prometheus takes an http or https URL");
    char *url = xformat("%s%s", has_scheme ? "" : wants_tls(invocation) ? "https://" : "http://", given);
    hide_password((char *)given);
    trim_to_base(url);
    source->prometheus = url;

    char *copy = xstrdup(selector ? selector : ""), *matchers = text_trim(copy);
    if (*matchers == '{' && text_ends_with(matchers, "}")) {
        matchers[strlen(matchers) - 1] = '\0';
        matchers++;
    }
    source->selector = xstrdup(matchers);
    free(copy);
    return 0;
}

static int read_credentials(struct fleet_source *source, const struct invocation *invocation)
{
    const char *token_file = invocation_flag(invocation, "token-file"),
               *ca_file = invocation_flag(invocation, "ca-file");
    struct error err = {0};
    if (ca_file && access(ca_file, R_OK) < 0) {
        error_from_errno(&err, "cannot read %s", ca_file);
        return invocation_fail(invocation, &err);
    }
    char *token = token_file ? access_read_token(token_file, &err) : NULL;
    if (token_file && !token)
        return invocation_fail(invocation, &err);
    source->ca_file = text_duplicate(ca_file);
    source->token = token;
    return 0;
}

int fleet_query_read(struct fleet_query *query, const struct invocation *invocation)
{
    bool has_hosts = invocation_flag(invocation, "hosts") || invocation_flag(invocation, "hosts-file");
    if (has_hosts == (invocation_flag(invocation, "prometheus") != NULL))
        return invocation_misuse(invocation,
                                 "name the workers either with --hosts or --hosts-file, or with --prometheus");
    double timeout = has_hosts ? AGENT_TIMEOUT : PROMETHEUS_TIMEOUT, stale_after = NAN;
    if (!fleet_duration_flag(invocation, "timeout", &timeout) ||
        !fleet_duration_flag(invocation, "stale-after", &stale_after))
        return USAGE_STATUS;
    query->source.timeout = round_for_storage(timeout);
    query->source.stale_after = round_for_storage(stale_after);

    struct error err = {0};
    ARRAY_EACH (given, invocation->flags)
        if (text_equal(given->flag->name, "filter"))
            name_list_add(&query->filter_texts, given->value);
    if (selection_add_filters(&query->selection, &query->filter_texts, &err) < 0)
        return invocation_misuse(invocation, "--filter: %s", err.message);
    int status = has_hosts ? read_hosts(&query->source, invocation) : read_prometheus(&query->source, invocation);
    return status ? status : read_credentials(&query->source, invocation);
}

void fleet_query_free(struct fleet_query *query)
{
    fleet_source_free(&query->source);
    name_list_free(&query->filter_texts);
    selection_free(&query->selection);
}
