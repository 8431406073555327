#include "fleet/fetch.h"

#include "base/libexec.h"
#include "base/memory.h"
#include "model/object_io.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FETCH_PROGRAM "jobmeter-fetch"

static int run_fetcher(const struct buffer *input, struct buffer *output, struct error *err)
{
    char *program = libexec_find(FETCH_PROGRAM);
    if (!program) {
        error_set(err, "this needs libexec/jobmeter/" FETCH_PROGRAM ", which is built only where libcurl is found");
        return error_advise(
            err, 0,
            "Install libcurl4-openssl-dev (Debian, Ubuntu) or libcurl-devel (Fedora, RHEL), and build jobmeter again.");
    }
    int out = memfd_create("answers", MFD_CLOEXEC);
    int rc = out < 0 ? error_from_errno(err, "cannot make room for the answers")
                     : libexec_run(program, NULL, input, out,
                                   "Install libcurl: libcurl4 on Debian and Ubuntu, libcurl on Fedora and RHEL.", err);
    if (out >= 0 && rc == 0) {
        size_t size = (size_t)lseek(out, 0, SEEK_END);
        if (pread(out, buffer_reserve(output, size), size, 0) == (ssize_t)size)
            output->size = size;
        else
            rc = error_from_errno(err, "cannot read the answers");
    }
    if (out >= 0)
        close(out);
    free(program);
    return rc;
}

static char *failure_of(long status, bool has_token)
{
    if (status == 401)
        return xstrdup(has_token ? "it refuses the token" : "it needs a token; give --token-file");
    return xformat("it answers with HTTP status %ld", status);
}

static bool has_too_many_values(const char *text, size_t size, size_t most_values)
{
    size_t count = 0;
    for (size_t i = 0; most_values && i < size; i++)
        count += text[i] == ',' || text[i] == '{' || text[i] == '[';
    return count > most_values;
}

static void take_answers(struct fetch_answer *answers, size_t count, const struct buffer *output, size_t most_values,
                         bool has_token)
{
    struct fetch_head head;
    for (size_t at = 0; output->size - at >= sizeof(head); at += head.size) {
        memcpy(&head, output->data + at, sizeof(head));
        at += sizeof(head);
        if (head.index >= count || head.size > output->size - at)
            return;
        struct fetch_answer *answer = &answers[head.index];
        answer->status = head.status;
        if (head.status == FETCH_NO_ANSWER || head.status == FETCH_FAILED) {
            answer->failure = xformat("%.*s", (int)head.size, output->data + at);
            continue;
        }
        if (has_too_many_values(output->data + at, head.size, most_values)) {
            answer->failure = xstrdup(FETCH_TOO_LONG);
            continue;
        }
        answer->body = json_loadb(output->data + at, head.size, 0, NULL);
        answer->failure = head.status == 200 ? NULL : failure_of(head.status, has_token);
    }
}

struct fetch_answer *fetch_all(const struct fleet_source *source, const struct name_list *urls,
                               struct fetch_limits limits, struct error *err)
{
    struct fetch_request request = {.urls = *urls,
                                    .timeout = source->timeout,
                                    .most_bytes = limits.most_bytes,
                                    .uses_proxy = source->prometheus != NULL,
                                    .token = source->token,
                                    .ca_file = source->ca_file,
                                    .parent = getpid()};
    struct buffer input = {0}, output = {0};
    struct fetch_answer *answers = NULL;
    object_append_json(&input, fetch_request_type(), &request);
    if (run_fetcher(&input, &output, err) == 0) {
        answers = xcalloc(urls->count + 1, sizeof(*answers));
        take_answers(answers, urls->count, &output, limits.most_values, source->token != NULL);
    }
    buffer_free(&input);
    buffer_free(&output);
    return answers;
}

void fetch_answers_free(struct fetch_answer *answers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        json_decref(answers[i].body);
        free(answers[i].failure);
    }
    free(answers);
}
