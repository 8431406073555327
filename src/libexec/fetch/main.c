/* Usage: jobmeter-fetch. Reads a fetch_request from stdin, and writes the answers to stdout; see fleet/fetch.h. */
#include "base/clock.h"
#include "base/file.h"
#include "base/helper.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "fleet/fetch.h"
#include "model/object_io.h"

#include <curl/curl.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* A request has a socket for each of IPv4 and IPv6, or a pair and a socket while the name is looked up. */
#define DESCRIPTORS_A_REQUEST 3
#define SPARE_DESCRIPTORS 32
/* A TLS handshake takes milliseconds of our own CPU. With many, that time must not make living workers look dead. */
#define MAX_CPU_SECONDS_A_REQUEST 0.01

struct transfer {
    CURL *handle;
    CURLSH *name_cache;
    struct buffer body;
    size_t most_bytes;
    char error_text[CURL_ERROR_SIZE];
    bool is_answered;
};

static size_t take_data(char *data, size_t one, size_t size, void *context)
{
    struct transfer *transfer = context;
    (void)one;
    if (transfer->body.size + size > transfer->most_bytes)
        return 0;
    buffer_append(&transfer->body, data, size);
    return size;
}

#if LIBCURL_VERSION_NUM >= 0x075400
static void choose_authorities(CURL *handle)
{
    /* These are the bundles of Debian, RHEL, SUSE and Alpine, for a libcurl that was built elsewhere. */
    static const char *const bundles[] = {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                                          "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem", NULL};
    char *folder = NULL, *file = NULL;
    curl_easy_getinfo(handle, CURLINFO_CAPATH, &folder);
    curl_easy_getinfo(handle, CURLINFO_CAINFO, &file);
    /* Given both a bundle and a folder, libcurl parses the bundle anew for each connection, at 30 ms a time. */
    if (folder && folder_exists(folder)) {
        curl_easy_setopt(handle, CURLOPT_CAINFO, NULL);
    } else if (file && !file_exists(file)) {
        const char *const *bundle = bundles;
        while (*bundle && !file_exists(*bundle))
            bundle++;
        curl_easy_setopt(handle, CURLOPT_CAINFO, *bundle);
    }
}
#endif

/* A proxy cannot reach this machine's loopback, and would be given the token for nothing. */
static void choose_proxy(CURL *handle, bool uses_proxy)
{
    const char *exempt = getenv("no_proxy");
    exempt = exempt ? exempt : getenv("NO_PROXY");
    exempt = exempt ? exempt : "";
    char *hosts = xformat("localhost,127.0.0.1,::1,%s", exempt);
    curl_easy_setopt(handle, CURLOPT_NOPROXY, uses_proxy && !text_equal(exempt, "*") ? hosts : "*");
    free(hosts);
}

static CURL *prepare(struct transfer *transfer, const char *url, const struct fetch_request *request)
{
    CURL *handle = transfer->handle = curl_easy_init();
    transfer->most_bytes = (size_t)request->most_bytes;
    curl_easy_setopt(handle, CURLOPT_URL, url);
    curl_easy_setopt(handle, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_data);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, transfer->error_text);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_FORBID_REUSE, 1L);
    /* libcurl walks its whole cache of names after each transfer, so one cache for all would take quadratic time. */
    transfer->name_cache = curl_share_init();
    curl_share_setopt(transfer->name_cache, CURLSHOPT_SHARE, CURL_LOCK_DATA_DNS);
    curl_easy_setopt(handle, CURLOPT_SHARE, transfer->name_cache);
    curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, "gzip");
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "jobmeter/" JOBMETER_VERSION);
    choose_proxy(handle, request->uses_proxy);
    if (request->token) {
        curl_easy_setopt(handle, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(handle, CURLOPT_XOAUTH2_BEARER, request->token);
    }
    if (request->ca_file) {
        curl_easy_setopt(handle, CURLOPT_CAINFO, request->ca_file);
        curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);
    } else {
#if LIBCURL_VERSION_NUM >= 0x075400
        choose_authorities(handle);
#endif
    }
    return handle;
}

static void answer(struct transfer *transfer, size_t index, long status, const char *failure)
{
    struct fetch_head head = {index, failure ? strlen(failure) : transfer->body.size, status};
    fwrite(&head, sizeof(head), 1, stdout);
    fwrite(failure ? failure : buffer_text(&transfer->body), 1, head.size, stdout);
    buffer_free(&transfer->body);
    transfer->is_answered = true;
}

static void conclude(struct transfer *transfer, size_t index, CURLcode result)
{
    long status = 0, code = 0;
    curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(transfer->handle, CURLINFO_OS_ERRNO, &code);
    const char *error_text = *transfer->error_text ? transfer->error_text : curl_easy_strerror(result);
    if (result == CURLE_OK)
        answer(transfer, index, status, NULL);
    else if (result == CURLE_COULDNT_CONNECT)
        answer(transfer, index, FETCH_NO_ANSWER, code ? strerror((int)code) : error_text);
    else if (result == CURLE_COULDNT_RESOLVE_HOST)
        answer(transfer, index, FETCH_NO_ANSWER, error_text);
    else if (result == CURLE_WRITE_ERROR)
        answer(transfer, index, FETCH_FAILED, FETCH_TOO_LONG);
    else if (result == CURLE_GOT_NOTHING || result == CURLE_RECV_ERROR)
        answer(transfer, index, FETCH_FAILED, "it hung up without an answer, as an agent with TLS does without https");
    else if (result == CURLE_SSL_CONNECT_ERROR)
        answer(transfer, index, FETCH_FAILED, "the TLS handshake failed, as it does with a server that has no TLS");
    else
        answer(transfer, index, FETCH_FAILED, error_text);
}

static size_t most_at_once(void)
{
    struct rlimit limit = {1024, 1024};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0)
        limit.rlim_cur = limit.rlim_max;
    return 1 + (limit.rlim_cur > SPARE_DESCRIPTORS ? (limit.rlim_cur - SPARE_DESCRIPTORS) / DESCRIPTORS_A_REQUEST : 0);
}

static void fetch(const struct fetch_request *request)
{
    size_t count = request->urls.count, started = 0, finished = 0, room = most_at_once();
    struct transfer *transfers = xcalloc(count, sizeof(*transfers));
    CURLM *multi = curl_multi_init();
    double timeout = request->timeout, deadline = clock_monotonic() + timeout;
    for (;;) {
        int ignored;
        for (; started < count && started - finished < room; started++)
            curl_multi_add_handle(multi, prepare(&transfers[started], request->urls.items[started], request));
        curl_multi_perform(multi, &ignored);
        for (CURLMsg *message; (message = curl_multi_info_read(multi, &ignored)); finished++) {
            struct transfer *transfer = NULL;
            curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
            conclude(transfer, (size_t)(transfer - transfers), message->data.result);
            curl_multi_remove_handle(multi, transfer->handle);
            curl_easy_cleanup(transfer->handle);
            curl_share_cleanup(transfer->name_cache);
        }
        double left = deadline + fmin(clock_own_cpu(), MAX_CPU_SECONDS_A_REQUEST * (double)count) - clock_monotonic();
        if (finished == count || !(left > 0))
            break;
        if (started == count || started - finished == room)
            curl_multi_wait(multi, NULL, 0, (int)ceil(1000 * fmin(left, 1)), NULL);
    }
    char silence[80];
    snprintf(silence, sizeof(silence), "no answer in %s", format_duration(timeout).text);
    for (size_t i = 0; i < count; i++)
        if (!transfers[i].is_answered)
            answer(&transfers[i], i, i < started ? FETCH_NO_ANSWER : FETCH_FAILED,
                   i < started ? silence : "not asked in time; raise the limit on open files (ulimit -n)");
    /* Cleaning up would wait for the threads that are still looking up names. */
    _exit(fflush(stdout) != 0);
}

int main(void)
{
    struct fetch_request request;
    if (!object_read_json(isatty(STDIN_FILENO) ? NULL : stdin, fetch_request_type(), &request) || !request.urls.count) {
        fputs("This is a part of jobmeter. Run: jobmeter fleet\n", stderr);
        fetch_request_free(&request);
        return 2;
    }
    helper_die_with_parent(request.parent);
    signal(SIGPIPE, SIG_IGN);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    fetch(&request);
}
