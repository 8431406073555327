/* The header of dcgmi dmon: a short tag for each field. */
#pragma once

#include "base/memory.h"
#include "import/gpu_log/fields.h"
#include "import/import.h"

struct dcgmi_column {
    struct log_column about;
    size_t offset; /* Its tag stands this far from the header's #. */
};

/* A zeroed struct is no header. The caller frees the columns. */
struct dcgmi_header {
    ARRAY(struct dcgmi_column) columns;
    char separator;
    bool has_entities; /* Early versions give only the GPU's number. */
    size_t index_end;  /* The first column's name ends this far from the #. */
    bool is_padded;    /* Several blanks stand between its tags. */
    size_t readings;
};

/* Replaces the header if `line` is one. */
bool dcgmi_read_header(struct dcgmi_header *header, const char *line);
bool dcgmi_is_header(const char *line);
bool dcgmi_find_first_header(struct dcgmi_header *header, const struct import_file *file);
