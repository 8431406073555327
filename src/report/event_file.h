/* TensorBoard's event files: TFRecord frames, each around one tensorflow.Event in protobuf's encoding. */
#pragma once

#include <stdint.h>
#include <stdio.h>

struct event_time {
    double unix_seconds;
    int64_t step;
};

/* Its first event also tells a TensorBoard that is running to drop what it has read from this folder before. */
void event_file_start(FILE *out, double unix_seconds);
void event_file_add_scalar(FILE *out, struct event_time time, const char *tag, double value);
void event_file_add_markdown(FILE *out, struct event_time time, const char *tag, const char *text);
