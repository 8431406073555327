/* Helpers over jansson. An unknown number is NAN in C and null in JSON. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>
#include <stdbool.h>

void json_setup(void);

/* Makes a string from any bytes, or null from NULL. jansson alone refuses broken UTF-8, which command lines can hold.
 */
json_t *json_text(const char *text);
json_t *json_textf(const char *format, ...) PRINTF_LIKE(1);
/* Gives the value after round_for_storage, as an integer if it is whole. */
json_t *json_figure(double value);
/* Does the same without rounding. */
json_t *json_exact(double value);

void json_put(json_t *object, const char *key, json_t *value);
void json_put_text(json_t *object, const char *key, const char *text);
void json_put_number(json_t *object, const char *key, double value);
/* Returns the member `key`, which is first made an empty object (or array) if it is not one. */
json_t *json_child_object(json_t *object, const char *key);
json_t *json_child_array(json_t *object, const char *key);

/* Follows a path of keys and indexes such as "gpus/0/name". A leading slash is allowed. Gives NULL if nothing is there.
 */
json_t *json_at(const json_t *root, const char *path);
double json_number_at(const json_t *root, const char *path);
/* Returns a whole number of moderate size, or `fallback`. */
int json_int_at(const json_t *root, const char *path, int fallback);
const char *json_text_at(const json_t *root, const char *path, const char *fallback);

void json_append_compact(struct buffer *out, const json_t *value);
void json_append_indented(struct buffer *out, const json_t *value);
/* Indents the later lines by `indent` more, and leaves the last open, for a value inside a larger document. */
void json_append_nested(struct buffer *out, const json_t *value, const char *indent);
/* Prints indented JSON on stdout. */
void json_print(const json_t *value);
