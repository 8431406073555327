/* Writes pprof's gzipped profile.proto. Its fields may come in any order, so each is written when it is first needed.
 */
#include "analysis/profile/meaning.h"
#include "base/text.h"
#include "base/varint.h"
#include "report/profile/profiles.h"
#include "report/profile/shown_stack.h"
#include "report/protobuf.h"

#include <math.h>
#include <string.h>
#include <zlib.h>

/* These field numbers come from profile.proto. */
#define PROFILE_SAMPLE_TYPE 1
#define PROFILE_SAMPLE 2
#define PROFILE_MAPPING 3
#define PROFILE_LOCATION 4
#define PROFILE_FUNCTION 5
#define PROFILE_STRING_TABLE 6
#define PROFILE_TIME_NANOS 9
#define PROFILE_DURATION_NANOS 10
#define PROFILE_DEFAULT_SAMPLE_TYPE 14
#define VALUE_TYPE_TYPE 1
#define VALUE_TYPE_UNIT 2
#define SAMPLE_LOCATION_ID 1
#define SAMPLE_VALUE 2
#define SAMPLE_LABEL 3
#define LABEL_KEY 1
#define LABEL_STR 2
#define LABEL_NUM 3
#define LABEL_NUM_UNIT 4
#define ITEM_ID 1
#define MAPPING_FILENAME 5
#define MAPPING_HAS_FUNCTIONS 7
#define MAPPING_HAS_LINE_NUMBERS 9
#define LOCATION_MAPPING_ID 2
#define LOCATION_LINE 4
#define LINE_FUNCTION_ID 1
#define LINE_LINE 2
#define FUNCTION_NAME 2
#define FUNCTION_FILENAME 4

#define GZIP_WINDOW_BITS (16 + MAX_WBITS)
#define CHUNK_SIZE 65536

struct pprof {
    FILE *out;
    z_stream gzip;
    struct buffer fields; /* These are not compressed yet. */
    struct item_set strings, mappings, functions, locations;
    double started_unix, ended_unix;
    bool has_running_time;
};

static void compress_fields(struct pprof *pprof, int flush)
{
    unsigned char chunk[CHUNK_SIZE];
    pprof->gzip.next_in = (Bytef *)pprof->fields.data;
    pprof->gzip.avail_in = (uInt)pprof->fields.size;
    do {
        pprof->gzip.next_out = chunk;
        pprof->gzip.avail_out = sizeof(chunk);
        deflate(&pprof->gzip, flush);
        fwrite(chunk, 1, sizeof(chunk) - pprof->gzip.avail_out, pprof->out);
    } while (!pprof->gzip.avail_out);
    buffer_truncate(&pprof->fields, 0);
}

static uint32_t string_index(struct pprof *pprof, const char *text)
{
    uint32_t number;
    if (item_set_add_new(&pprof->strings, text, strlen(text) + 1, &number)) {
        /* pprof prints names as they are. */
        char *printable = xstrdup(text);
        text_make_printable(printable);
        protobuf_add_string(&pprof->fields, PROFILE_STRING_TABLE, printable);
        free(printable);
    }
    return number - 1;
}

static uint32_t mapping_id(struct pprof *pprof, const char *module)
{
    uint32_t name = string_index(pprof, module), id;
    if (!item_set_add_new(&pprof->mappings, &name, sizeof(name), &id))
        return id;
    struct buffer mapping = {0};
    protobuf_add_integer(&mapping, ITEM_ID, id);
    protobuf_add_integer(&mapping, MAPPING_FILENAME, name);
    /* Without these, pprof would look for the names in the binary. */
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_LINE_NUMBERS; field++)
        protobuf_add_integer(&mapping, field, true);
    protobuf_add_message(&pprof->fields, PROFILE_MAPPING, &mapping);
    return id;
}

/* A function has no system name, since pprof would then strip what looks like C++ from "<module>". */
static uint32_t function_id(struct pprof *pprof, const char *name, const char *file)
{
    uint32_t key[2], id;
    key[0] = string_index(pprof, name);
    key[1] = string_index(pprof, file);
    if (!item_set_add_new(&pprof->functions, key, sizeof(key), &id))
        return id;
    struct buffer function = {0};
    protobuf_add_integer(&function, ITEM_ID, id);
    protobuf_add_integer(&function, FUNCTION_NAME, key[0]);
    protobuf_add_integer(&function, FUNCTION_FILENAME, key[1]);
    protobuf_add_message(&pprof->fields, PROFILE_FUNCTION, &function);
    return id;
}

static uint32_t location_id(struct pprof *pprof, const struct profile_dictionary *dictionary,
                            const struct shown_frame *shown)
{
    const struct profile_frame *frame = profile_frame(dictionary, shown->frame);
    uint32_t mapping = frame->module ? mapping_id(pprof, profile_text(dictionary, frame->module)) : 0;
    uint32_t function = function_id(pprof, shown->name, profile_text(dictionary, frame->file));
    uint32_t key[] = {mapping, function, frame->line}, id;
    if (!item_set_add_new(&pprof->locations, key, sizeof(key), &id))
        return id;
    struct buffer location = {0}, line = {0};
    protobuf_add_integer(&line, LINE_FUNCTION_ID, function);
    protobuf_add_integer(&line, LINE_LINE, frame->line);
    protobuf_add_integer(&location, ITEM_ID, id);
    protobuf_add_integer(&location, LOCATION_MAPPING_ID, mapping);
    protobuf_add_message(&location, LOCATION_LINE, &line);
    protobuf_add_message(&pprof->fields, PROFILE_LOCATION, &location);
    return id;
}

static void add_label(struct pprof *pprof, struct buffer *sample, const char *key, const char *text)
{
    struct buffer label = {0};
    if (!text || !*text)
        return;
    protobuf_add_integer(&label, LABEL_KEY, string_index(pprof, key));
    protobuf_add_integer(&label, LABEL_STR, string_index(pprof, text));
    protobuf_add_message(sample, SAMPLE_LABEL, &label);
}

/* pprof's filters take "rank=3" for a number. It drops a 0 that has no unit. */
static void add_number_label(struct pprof *pprof, struct buffer *sample, const char *key, uint32_t number)
{
    struct buffer label = {0};
    protobuf_add_integer(&label, LABEL_KEY, string_index(pprof, key));
    protobuf_add_integer(&label, LABEL_NUM, number);
    protobuf_add_integer(&label, LABEL_NUM_UNIT, string_index(pprof, "count"));
    protobuf_add_message(sample, SAMPLE_LABEL, &label);
}

static const char *const sample_types[][2] = {
    {"samples", "count"}, {"wall", "nanoseconds"}, {"running", "nanoseconds"}, {"waiting", "nanoseconds"}};

static void add_sample(struct pprof *pprof, const struct node *node, const struct profile_total *total, bool is_queued)
{
    const struct profile_dictionary *dictionary = &node->profile.dictionary;
    struct buffer sample = {0}, packed = {0};
    struct shown_stack stack = shown_stack_of(dictionary, total->activity, is_queued);
    shown_stack_fill_if_empty(&stack);
    for (size_t i = stack.count; i--;)
        varint_append(&packed, location_id(pprof, dictionary, &stack.items[i]));
    protobuf_add_message(&sample, SAMPLE_LOCATION_ID, &packed);
    shown_stack_free(&stack);

    struct activity_wait wait = activity_wait(dictionary, total->activity);
    bool is_running = !is_queued && wait.kind == WAIT_NONE;
    uint64_t wall = nanoseconds_of(is_queued ? total->queued_seconds : total->seconds - total->queued_seconds);
    uint64_t values[COUNT_OF(sample_types)] = {is_queued ? 0 : total->samples, wall, is_running ? wall : 0,
                                               is_running ? 0 : wall};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        varint_append(&packed, values[i]);
    protobuf_add_message(&sample, SAMPLE_VALUE, &packed);
    pprof->has_running_time |= is_running && wall;

    const struct profile_thread *thread = profile_thread(dictionary, total->thread);
    add_label(pprof, &sample, "host", node->host);
    add_number_label(pprof, &sample, "rank", thread->rank);
    if (node->round > 0)
        add_number_label(pprof, &sample, "round", (uint32_t)node->round);
    add_label(pprof, &sample, "program", profile_text(dictionary, thread->program));
    add_label(pprof, &sample, "thread", profile_text(dictionary, thread->name));
    add_number_label(pprof, &sample, "pid", thread->pid);
    add_number_label(pprof, &sample, "tid", thread->tid);
    add_label(pprof, &sample, "wait", is_queued ? "cpu" : wait_kind_name(wait.kind));
    add_label(pprof, &sample, "target", is_queued ? NULL : wait.target);
    protobuf_add_message(&pprof->fields, PROFILE_SAMPLE, &sample);
}

static int add_node(void *context, const struct node *node, struct error *err)
{
    (void)err;
    struct pprof *pprof = context;
    pprof->started_unix = fmin(pprof->started_unix, node->started_unix);
    pprof->ended_unix = fmax(pprof->ended_unix, node->started_unix + node->seconds);
    ARRAY_EACH (total, node->profile.totals) {
        add_sample(pprof, node, total, false);
        if (total->queued_seconds > 0)
            add_sample(pprof, node, total, true);
        if (pprof->fields.size > CHUNK_SIZE)
            compress_fields(pprof, Z_NO_FLUSH);
    }
    return 0;
}

static void add_start(struct pprof *pprof, const struct summary *summary)
{
    string_index(pprof, "");
    for (size_t i = 0; i < COUNT_OF(sample_types); i++) {
        struct buffer type = {0};
        protobuf_add_integer(&type, VALUE_TYPE_TYPE, string_index(pprof, sample_types[i][0]));
        protobuf_add_integer(&type, VALUE_TYPE_UNIT, string_index(pprof, sample_types[i][1]));
        protobuf_add_message(&pprof->fields, PROFILE_SAMPLE_TYPE, &type);
    }
    /* pprof names a profile after its first mapping. */
    mapping_id(pprof, text_or(summary->run.name, ""));
}

static void add_end(struct pprof *pprof)
{
    protobuf_add_integer(&pprof->fields, PROFILE_TIME_NANOS, nanoseconds_of(pprof->started_unix));
    protobuf_add_integer(&pprof->fields, PROFILE_DURATION_NANOS,
                         nanoseconds_of(pprof->ended_unix - pprof->started_unix));
    /* Idle threads fill most of the wall time. */
    uint32_t type = string_index(pprof, pprof->has_running_time ? "running" : "wall");
    protobuf_add_integer(&pprof->fields, PROFILE_DEFAULT_SAMPLE_TYPE, type);
    compress_fields(pprof, Z_FINISH);
}

static int write_pprof(const struct report *report, FILE *out, struct error *err)
{
    if (profiles_require(report, err) < 0)
        return -1;
    struct pprof pprof = {out, .started_unix = NAN, .ended_unix = NAN};
    if (deflateInit2(&pprof.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        return error_set(err, "cannot compress the profile: zlib did not start");
    add_start(&pprof, report->summary);
    int status = profiles_visit(report->run, add_node, &pprof, err);
    if (status == 0)
        add_end(&pprof);
    deflateEnd(&pprof.gzip);
    buffer_free(&pprof.fields);
    item_set_free(&pprof.strings);
    item_set_free(&pprof.mappings);
    item_set_free(&pprof.functions);
    item_set_free(&pprof.locations);
    return status;
}

const struct format pprof_format = {
    "pprof", ".pprof", "the profile, for pprof", .needs_samples = true, .is_binary = true, .write = write_pprof};
