/* perun's tree in HDF5: a group for each node, with its metadata as attributes. */
#pragma once

#include "compat/perun/files/hdf5.h"
#include "compat/perun/files/read_limits.h"

#include <hdf5.h>

/* Call this once, before any other function. */
void h5_setup(void);
/* Returns why the library's last call failed. */
const char *h5_last_error(void);
hid_t h5_type_of(const struct perun_type *type);
/* A group's name can hold no slash, and cannot be a dot, so these stand there as look-alikes. The caller frees both. */
char *h5_name_of(const char *id);
char *h5_id_of(const char *name);

/* Returns NULL if the attribute is absent or no single text. The caller frees the result. */
char *h5_read_text(hid_t object, const char *name);
double h5_read_number(hid_t object, const char *name);
/* Returns a text, a number or a list of numbers, or NULL for anything else. */
json_t *h5_read_plain(hid_t object, const char *name);

/* Takes any file, and opens no other. Free `app` after a failure too. */
int h5_read_tree(struct perun_node *app, const char *path, struct perun_selection selection, struct error *err);
int h5_write_tree(const struct perun_node *app, int fd, struct error *err);
/* Adds the runs of `app` to the file, and gives its application the metadata and figures of `app`. */
int h5_extend_tree(const struct perun_node *app, int fd, struct error *err);
