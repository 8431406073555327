/* Asks for many URLs at once. A program of its own does that, so that jobmeter starts without loading libcurl. */
#pragma once

#include "fleet/options.h"

#include <jansson.h>

/* The program writes this before each answer. The body follows, or else the reason why there is none. */
struct fetch_head {
    size_t index, size;
    long status; /* It is HTTP's, FETCH_NO_ANSWER or FETCH_FAILED. */
};
#define FETCH_NO_ANSWER 0
/* A server is there, but something else is wrong: its certificate is not trusted, for example. */
#define FETCH_FAILED 1
#define FETCH_TOO_LONG "its answer is too long"

/* These hold for each answer. */
struct fetch_limits {
    int most_bytes;
    size_t most_values; /* A JSON value takes up to 250 bytes once it is parsed. 0 allows any number. */
};

struct fetch_answer {
    long status;
    json_t *body;  /* It is NULL unless the answer is JSON. */
    char *failure; /* It is NULL if the status is 200. */
};

/* Gives an answer for each of `urls`, or NULL if nothing could be asked. It uses the source's timeout and credentials,
 * and a proxy only for Prometheus. */
struct fetch_answer *fetch_all(const struct fleet_source *source, const struct name_list *urls,
                               struct fetch_limits limits, struct error *err);
void fetch_answers_free(struct fetch_answer *answers, size_t count);
