/* perun's JSON and its pickles parse to nearly the same plain data, from which the tree is made here. */
#pragma once

#include "compat/perun/files/read_limits.h"

/* In a pickle, an array is an object with these two members: its type's name and its little-endian bytes. */
#define PACKED_TYPE "packed_type"
#define PACKED_BYTES "packed_bytes"

double perun_unpack_number(const struct perun_type *type, const char *bytes);
/* The document may refer to itself: nothing in it is followed deeper than the tree goes. */
int perun_from_document(struct perun_node *app, const json_t *document, struct read_limits *read_limits);

/* Both take any bytes, and touch no file. `name` is for messages. Free `app` after a failure too. */
int perun_parse_json(struct perun_node *app, const char *data, size_t size, const char *name, struct error *err);
int perun_parse_pickle(struct perun_node *app, const char *data, size_t size, const char *name, struct error *err);
