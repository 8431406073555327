#include "report/event_file.h"

#include "report/protobuf.h"

/* These field numbers and values come from event.proto, summary.proto and tensor.proto. */
#define EVENT_WALL_TIME 1
#define EVENT_STEP 2
#define EVENT_FILE_VERSION 3
#define EVENT_SUMMARY 5
#define EVENT_SESSION_LOG 7
#define SESSION_LOG_STATUS 1
#define STATUS_START 1
#define SUMMARY_VALUE 1
#define VALUE_TAG 1
#define VALUE_SIMPLE_VALUE 2
#define VALUE_TENSOR 8
#define VALUE_METADATA 9
#define METADATA_PLUGIN_DATA 1
#define PLUGIN_DATA_NAME 1
#define TENSOR_DTYPE 1
#define TENSOR_STRING_VAL 8
#define DTYPE_STRING 7

/* Gives the CRC-32C, which is not zlib's CRC-32, under TFRecord's mask. */
static uint32_t checksum(const char *data, size_t size)
{
    uint32_t crc = ~0U;
    for (size_t i = 0; i < size; i++) {
        crc ^= (uint8_t)data[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0x82F63B78U : 0);
    }
    crc = ~crc;
    return (crc >> 15 | crc << 17) + 0xA282EAD8U;
}

/* Empties `content`. */
static void write_event(FILE *out, struct event_time time, unsigned field, struct buffer *content)
{
    struct buffer event = {0}, frame = {0};
    protobuf_add_double(&event, EVENT_WALL_TIME, time.unix_seconds);
    protobuf_add_integer(&event, EVENT_STEP, (uint64_t)time.step);
    protobuf_add_message(&event, field, content);

    append_little_endian(&frame, event.size, sizeof(uint64_t));
    append_little_endian(&frame, checksum(frame.data, frame.size), sizeof(uint32_t));
    buffer_append(&frame, event.data, event.size);
    append_little_endian(&frame, checksum(event.data, event.size), sizeof(uint32_t));
    fwrite(frame.data, 1, frame.size, out);
    buffer_free(&event);
    buffer_free(&frame);
}

static void write_value(FILE *out, struct event_time time, struct buffer *value)
{
    struct buffer summary = {0};
    protobuf_add_message(&summary, SUMMARY_VALUE, value);
    write_event(out, time, EVENT_SUMMARY, &summary);
}

void event_file_start(FILE *out, double unix_seconds)
{
    struct buffer content = {0};
    buffer_add(&content, "brain.Event:2");
    write_event(out, (struct event_time){unix_seconds}, EVENT_FILE_VERSION, &content);
    protobuf_add_integer(&content, SESSION_LOG_STATUS, STATUS_START);
    write_event(out, (struct event_time){unix_seconds}, EVENT_SESSION_LOG, &content);
}

void event_file_add_scalar(FILE *out, struct event_time time, const char *tag, double value)
{
    struct buffer entry = {0};
    protobuf_add_string(&entry, VALUE_TAG, tag);
    protobuf_add_float(&entry, VALUE_SIMPLE_VALUE, (float)value);
    write_value(out, time, &entry);
}

void event_file_add_markdown(FILE *out, struct event_time time, const char *tag, const char *text)
{
    struct buffer entry = {0}, tensor = {0}, plugin = {0}, metadata = {0};
    protobuf_add_string(&entry, VALUE_TAG, tag);
    protobuf_add_integer(&tensor, TENSOR_DTYPE, DTYPE_STRING);
    protobuf_add_string(&tensor, TENSOR_STRING_VAL, text);
    protobuf_add_message(&entry, VALUE_TENSOR, &tensor);
    protobuf_add_string(&plugin, PLUGIN_DATA_NAME, "text");
    protobuf_add_message(&metadata, METADATA_PLUGIN_DATA, &plugin);
    protobuf_add_message(&entry, VALUE_METADATA, &metadata);
    write_value(out, time, &entry);
}
