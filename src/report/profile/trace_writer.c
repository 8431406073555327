#include "report/profile/trace_writer.h"

#include "report/profile/profiles.h"
#include "report/protobuf.h"

#include <string.h>

/* These field numbers and values come from perfetto_trace.proto. */
#define TRACE_PACKET 1
#define PACKET_TIMESTAMP 8
#define PACKET_SEQUENCE_ID 10
#define PACKET_TRACK_EVENT 11
#define PACKET_INTERNED_DATA 12
#define PACKET_SEQUENCE_FLAGS 13
#define PACKET_TRACK_DESCRIPTOR 60
#define STATE_CLEARED 1
#define NEEDS_STATE 2
#define TRACK_UUID 1
#define TRACK_NAME 2
#define TRACK_PROCESS 3
#define TRACK_THREAD 4
#define TRACK_PARENT_UUID 5
#define PROCESS_PID 1
#define PROCESS_NAME 6
#define THREAD_PID 1
#define THREAD_TID 2
#define THREAD_NAME 5
#define INTERNED_EVENT_NAMES 2
#define INTERNED_FUNCTION_NAMES 5
#define INTERNED_FRAMES 6
#define INTERNED_CALLSTACKS 7
#define INTERNED_MAPPINGS 19
#define ITEM_IID 1
#define ITEM_TEXT 2
#define FRAME_FUNCTION_NAME_ID 2
#define FRAME_MAPPING_ID 3
#define CALLSTACK_FRAME_IDS 2
#define EVENT_DEBUG_ANNOTATIONS 4
#define EVENT_TYPE 9
#define EVENT_NAME_IID 10
#define EVENT_TRACK_UUID 11
#define EVENT_CALLSTACK_IID 56
#define EVENT_CALLSTACK_WEIGHT 57
#define TYPE_SLICE_BEGIN 1
#define TYPE_SLICE_END 2
#define TYPE_INSTANT 3
#define ANNOTATION_UINT_VALUE 3
#define ANNOTATION_NAME 10

#define ONLY_SEQUENCE 1
/* A frame's name says where it is, but Perfetto needs a mapping too. */
#define ONLY_MAPPING 1

/* Empties `packet`. */
static void write_packet(struct trace_writer *writer, struct buffer *packet, unsigned flags)
{
    struct buffer field = {0};
    protobuf_add_integer(packet, PACKET_SEQUENCE_ID, ONLY_SEQUENCE);
    protobuf_add_integer(packet, PACKET_SEQUENCE_FLAGS, flags);
    protobuf_add_message(&field, TRACE_PACKET, packet);
    fwrite(field.data, 1, field.size, writer->out);
    buffer_free(&field);
}

static void write_interned(struct trace_writer *writer, unsigned table, uint32_t number, struct buffer *item)
{
    struct buffer tables = {0}, packet = {0};
    protobuf_add_integer(item, ITEM_IID, number);
    protobuf_add_message(&tables, table, item);
    protobuf_add_message(&packet, PACKET_INTERNED_DATA, &tables);
    write_packet(writer, &packet, NEEDS_STATE);
}

void trace_writer_close(struct trace_writer *writer)
{
    item_set_free(&writer->names);
    item_set_free(&writer->frames);
    item_set_free(&writer->callstacks);
}

void trace_writer_forget(struct trace_writer *writer)
{
    trace_writer_close(writer);
    write_packet(writer, &(struct buffer){0}, STATE_CLEARED);
    write_interned(writer, INTERNED_MAPPINGS, ONLY_MAPPING, &(struct buffer){0});
}

void trace_writer_open(struct trace_writer *writer, FILE *out)
{
    *writer = (struct trace_writer){out};
    trace_writer_forget(writer);
}

static uint64_t write_track(struct trace_writer *writer, struct buffer *track)
{
    struct buffer packet = {0};
    protobuf_add_integer(track, TRACK_UUID, ++writer->tracks);
    protobuf_add_message(&packet, PACKET_TRACK_DESCRIPTOR, track);
    write_packet(writer, &packet, NEEDS_STATE);
    return writer->tracks;
}

void trace_add_process(struct trace_writer *writer, uint32_t pid, const char *name)
{
    struct buffer process = {0}, track = {0};
    protobuf_add_integer(&process, PROCESS_PID, pid);
    protobuf_add_string(&process, PROCESS_NAME, name);
    protobuf_add_message(&track, TRACK_PROCESS, &process);
    write_track(writer, &track);
}

uint64_t trace_add_thread(struct trace_writer *writer, uint32_t pid, uint32_t tid, const char *name)
{
    struct buffer thread = {0}, track = {0};
    protobuf_add_integer(&thread, THREAD_PID, pid);
    protobuf_add_integer(&thread, THREAD_TID, tid);
    protobuf_add_string(&thread, THREAD_NAME, name);
    protobuf_add_message(&track, TRACK_THREAD, &thread);
    return write_track(writer, &track);
}

uint64_t trace_add_track(struct trace_writer *writer, uint64_t parent, const char *name)
{
    struct buffer track = {0};
    protobuf_add_integer(&track, TRACK_PARENT_UUID, parent);
    protobuf_add_string(&track, TRACK_NAME, name);
    return write_track(writer, &track);
}

/* Returns whether the text is new. */
static bool intern_text(struct trace_writer *writer, struct item_set *known, unsigned table, const char *text,
                        uint32_t *number)
{
    struct buffer item = {0};
    if (!item_set_add_new(known, text, strlen(text) + 1, number))
        return false;
    protobuf_add_string(&item, ITEM_TEXT, text);
    write_interned(writer, table, *number, &item);
    return true;
}

uint32_t trace_name(struct trace_writer *writer, const char *name)
{
    uint32_t number;
    intern_text(writer, &writer->names, INTERNED_EVENT_NAMES, name, &number);
    return number;
}

uint32_t trace_frame(struct trace_writer *writer, const char *name)
{
    uint32_t number;
    struct buffer frame = {0};
    if (!intern_text(writer, &writer->frames, INTERNED_FUNCTION_NAMES, name, &number))
        return number;
    protobuf_add_integer(&frame, FRAME_FUNCTION_NAME_ID, number);
    protobuf_add_integer(&frame, FRAME_MAPPING_ID, ONLY_MAPPING);
    write_interned(writer, INTERNED_FRAMES, number, &frame);
    return number;
}

uint32_t trace_callstack(struct trace_writer *writer, const uint32_t *frames, size_t count)
{
    uint32_t number;
    struct buffer callstack = {0};
    if (!item_set_add_new(&writer->callstacks, frames, count * sizeof(*frames), &number))
        return number;
    for (size_t i = 0; i < count; i++)
        protobuf_add_integer(&callstack, CALLSTACK_FRAME_IDS, frames[i]);
    write_interned(writer, INTERNED_CALLSTACKS, number, &callstack);
    return number;
}

static void write_event(struct trace_writer *writer, uint64_t track, double time, unsigned type, struct buffer *event)
{
    struct buffer packet = {0};
    protobuf_add_integer(event, EVENT_TYPE, type);
    protobuf_add_integer(event, EVENT_TRACK_UUID, track);
    protobuf_add_integer(&packet, PACKET_TIMESTAMP, nanoseconds_of(time));
    protobuf_add_message(&packet, PACKET_TRACK_EVENT, event);
    write_packet(writer, &packet, NEEDS_STATE);
}

void trace_begin_bar(struct trace_writer *writer, uint64_t track, double time, uint32_t name)
{
    struct buffer event = {0};
    protobuf_add_integer(&event, EVENT_NAME_IID, name);
    write_event(writer, track, time, TYPE_SLICE_BEGIN, &event);
}

void trace_end_bar(struct trace_writer *writer, uint64_t track, double time)
{
    write_event(writer, track, time, TYPE_SLICE_END, &(struct buffer){0});
}

void trace_add_sample(struct trace_writer *writer, uint64_t track, double time, const struct trace_sample *sample)
{
    struct buffer event = {0}, annotation = {0};
    protobuf_add_string(&annotation, ANNOTATION_NAME, "samples");
    protobuf_add_integer(&annotation, ANNOTATION_UINT_VALUE, sample->samples);
    protobuf_add_message(&event, EVENT_DEBUG_ANNOTATIONS, &annotation);
    protobuf_add_integer(&event, EVENT_NAME_IID, sample->name);
    protobuf_add_integer(&event, EVENT_CALLSTACK_IID, sample->callstack);
    protobuf_add_double(&event, EVENT_CALLSTACK_WEIGHT, sample->seconds * 1000);
    write_event(writer, track, time, TYPE_INSTANT, &event);
}
