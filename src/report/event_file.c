#include "report/event_file.h"

#include "base/text.h"
#include "base/varint.h"

#include <string.h>

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_64_BITS = 1,
    WIRE_BYTES = 2,
    WIRE_32_BITS = 5,
};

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

static void append_little_endian(struct buffer *out, uint64_t value, size_t size)
{
    for (; size; size--, value >>= 8)
        buffer_append(out, &(uint8_t){(uint8_t)value}, 1);
}

static void append_key(struct buffer *out, unsigned field, enum wire_type type)
{
    varint_append(out, field << 3 | type);
}

static void append_integer(struct buffer *out, unsigned field, uint64_t value)
{
    append_key(out, field, WIRE_VARINT);
    varint_append(out, value);
}

/* Empties `content`. */
static void append_message(struct buffer *out, unsigned field, struct buffer *content)
{
    append_key(out, field, WIRE_BYTES);
    varint_append(out, content->size);
    buffer_append(out, content->data, content->size);
    buffer_free(content);
}

/* A reader drops the whole event if a string is not UTF-8. */
static void append_string(struct buffer *out, unsigned field, const char *text)
{
    struct buffer valid = {0};
    text_append_utf8(&valid, text);
    append_message(out, field, &valid);
}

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
    uint64_t bits;
    memcpy(&bits, &time.unix_seconds, sizeof(bits));
    append_key(&event, EVENT_WALL_TIME, WIRE_64_BITS);
    append_little_endian(&event, bits, sizeof(bits));
    append_integer(&event, EVENT_STEP, (uint64_t)time.step);
    append_message(&event, field, content);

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
    append_message(&summary, SUMMARY_VALUE, value);
    write_event(out, time, EVENT_SUMMARY, &summary);
}

void event_file_start(FILE *out, double unix_seconds)
{
    struct buffer content = {0};
    buffer_add(&content, "brain.Event:2");
    write_event(out, (struct event_time){unix_seconds}, EVENT_FILE_VERSION, &content);
    append_integer(&content, SESSION_LOG_STATUS, STATUS_START);
    write_event(out, (struct event_time){unix_seconds}, EVENT_SESSION_LOG, &content);
}

void event_file_add_scalar(FILE *out, struct event_time time, const char *tag, double value)
{
    struct buffer entry = {0};
    uint32_t bits;
    memcpy(&bits, &(float){(float)value}, sizeof(bits));
    append_string(&entry, VALUE_TAG, tag);
    append_key(&entry, VALUE_SIMPLE_VALUE, WIRE_32_BITS);
    append_little_endian(&entry, bits, sizeof(bits));
    write_value(out, time, &entry);
}

void event_file_add_markdown(FILE *out, struct event_time time, const char *tag, const char *text)
{
    struct buffer entry = {0}, tensor = {0}, plugin = {0}, metadata = {0};
    append_string(&entry, VALUE_TAG, tag);
    append_integer(&tensor, TENSOR_DTYPE, DTYPE_STRING);
    append_string(&tensor, TENSOR_STRING_VAL, text);
    append_message(&entry, VALUE_TENSOR, &tensor);
    append_string(&plugin, PLUGIN_DATA_NAME, "text");
    append_message(&metadata, METADATA_PLUGIN_DATA, &plugin);
    append_message(&entry, VALUE_METADATA, &metadata);
    write_value(out, time, &entry);
}
