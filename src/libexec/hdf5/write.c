#include "base/file.h"
#include "compat/perun/files/python_text.h"
#include "libexec/hdf5/h5_tree.h"

#include <math.h>
#include <stdio.h>

#define IMAGE_STEP_BYTES (1 << 20)

/* Later calls fail harmlessly after one has, so the result is checked once, at the end. */
struct writer {
    hid_t text_type, scalar;
    bool has_failed;
    struct error *err;
};

static hid_t check(struct writer *writer, hid_t result)
{
    if (result < 0 && !writer->has_failed)
        error_set(writer->err, "%s", h5_last_error());
    writer->has_failed |= result < 0;
    return result;
}

static void put_attribute(struct writer *writer, hid_t object, const char *name, hid_t stored_as, hid_t given_as,
                          const void *value)
{
    hid_t attribute = check(writer, H5Acreate2(object, name, stored_as, writer->scalar, H5P_DEFAULT, H5P_DEFAULT));
    check(writer, H5Awrite(attribute, given_as, value));
    check(writer, H5Aclose(attribute));
}

static void put_text(struct writer *writer, hid_t object, const char *name, const char *text)
{
    put_attribute(writer, object, name, writer->text_type, writer->text_type, (const void *)&text);
}

static void put_number(struct writer *writer, hid_t object, const char *name, const struct perun_type *type,
                       double value)
{
    /* The library does not saturate at 2^64, and makes any number of a NAN. */
    uint64_t whole = perun_as_unsigned(value);
    if (type->kind == 'u' && !isnan(value))
        put_attribute(writer, object, name, h5_type_of(type), H5T_NATIVE_UINT64, &whole);
    else
        put_attribute(writer, object, name, isnan(value) && type->kind != 'f' ? H5T_IEEE_F64LE : h5_type_of(type),
                      H5T_NATIVE_DOUBLE, &value);
}

/* The value is stored as h5py stores Python's True. */
static void put_true(struct writer *writer, hid_t object, const char *name)
{
    hid_t type = H5Tenum_create(H5T_NATIVE_INT8);
    H5Tenum_insert(type, "FALSE", &(int8_t){0});
    H5Tenum_insert(type, "TRUE", &(int8_t){1});
    put_attribute(writer, object, name, type, type, &(int8_t){1});
    H5Tclose(type);
}

static hid_t new_group(struct writer *writer, hid_t parent, const char *id)
{
    char *name = h5_name_of(id);
    hid_t group = check(writer, H5Gcreate2(parent, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    free(name);
    return group;
}

static void close_object(struct writer *writer, hid_t object)
{
    check(writer, H5Oclose(object));
}

static void put_scale(struct writer *writer, hid_t object, const struct perun_scale *scale)
{
    put_text(writer, object, "unit", scale->unit);
    put_number(writer, object, "mag", perun_type_named("float64"), scale->magnitude);
    put_text(writer, object, "dtype", scale->type->name);
    put_number(writer, object, "valid_min", scale->type, scale->minimum);
    put_number(writer, object, "valid_max", scale->type, scale->maximum);
    put_number(writer, object, "fill", scale->type, scale->fill);
}

static void put_metric(struct writer *writer, hid_t parent, const struct perun_metric *metric)
{
    const struct perun_type *type = metric->scale.type;
    hid_t group = new_group(writer, parent, perun_metric_name(metric->type).text);
    put_scale(writer, group, &metric->scale);
    put_text(writer, group, "type", metric->type);
    put_number(writer, group, *metric->rule ? "value" : "mean", type, metric->value);
    if (*metric->rule) {
        put_text(writer, group, "agg_type", metric->rule);
    } else {
        put_number(writer, group, "sum", type, metric->sum);
        put_number(writer, group, "std", type, metric->deviation);
        put_number(writer, group, "min", type, metric->minimum);
        put_number(writer, group, "max", type, metric->maximum);
    }
    close_object(writer, group);
}

static void put_metrics(struct writer *writer, hid_t parent, const struct perun_metrics *metrics)
{
    hid_t group = new_group(writer, parent, "metrics");
    ARRAY_EACH (metric, *metrics)
        put_metric(writer, group, metric);
    close_object(writer, group);
}

/* Without a scale it is float32, and has no attributes. */
static void put_dataset(struct writer *writer, hid_t parent, const char *name, const struct perun_numbers *numbers,
                        const struct perun_scale *scale)
{
    hid_t space = check(writer, H5Screate_simple(1, &(hsize_t){numbers->count}, NULL));
    hid_t type = scale ? h5_type_of(scale->type) : H5T_IEEE_F32LE;
    hid_t dataset = check(writer, H5Dcreate2(parent, name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    if (scale && scale->type->kind == 'u') {
        uint64_t *wholes = xcalloc(numbers->count + 1, sizeof(*wholes));
        for (size_t i = 0; i < numbers->count; i++)
            wholes[i] = perun_as_unsigned(numbers->items[i]);
        check(writer, H5Dwrite(dataset, H5T_NATIVE_UINT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, wholes));
        free(wholes);
    } else if (numbers->count) {
        check(writer, H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers->items));
    }
    if (scale)
        put_scale(writer, dataset, scale);
    close_object(writer, dataset);
    H5Sclose(space);
}

static void put_samples(struct writer *writer, hid_t parent, const struct perun_node *sensor)
{
    hid_t group = new_group(writer, parent, "raw_data");
    put_dataset(writer, group, "timesteps", &sensor->times.numbers, &sensor->times.scale);
    put_dataset(writer, group, "values", &sensor->values.numbers, &sensor->values.scale);
    if (sensor->counter.scale.type)
        put_dataset(writer, group, "alt_values", &sensor->counter.numbers, &sensor->counter.scale);
    close_object(writer, group);
}

static void put_region(struct writer *writer, hid_t parent, const struct perun_region *region)
{
    hid_t group = new_group(writer, parent, region->name), ranks = new_group(writer, group, "raw_data");
    put_text(writer, group, "id", region->name);
    put_true(writer, group, "processed");
    put_metric(writer, group, &region->calls);
    put_metrics(writer, group, &region->metrics);
    ARRAY_EACH (calls, region->ranks) {
        char rank[16];
        snprintf(rank, sizeof(rank), "%d", calls->rank);
        put_dataset(writer, ranks, rank, &calls->times, NULL);
    }
    close_object(writer, ranks);
    close_object(writer, group);
}

static void put_metadata(struct writer *writer, hid_t group, const struct perun_node *node)
{
    const char *key;
    json_t *value;
    struct buffer text = {0};
    json_object_foreach (node->metadata, key, value) {
        buffer_truncate(&text, 0);
        python_append_text(&text, value);
        if (H5Aexists(group, key) > 0)
            check(writer, H5Adelete(group, key));
        put_text(writer, group, key, buffer_text(&text));
    }
    buffer_free(&text);
}

static void put_node(struct writer *writer, hid_t parent, const struct perun_node *node)
{
    hid_t group = new_group(writer, parent, node->id), children = new_group(writer, group, "nodes");
    put_number(writer, group, "type", perun_type_named("int64"), node->level);
    if (*node->device)
        put_text(writer, group, "device_type", node->device);
    put_metadata(writer, group, node);
    put_metrics(writer, group, &node->metrics);
    for (size_t i = 0; i < node->children.count && !writer->has_failed; i++)
        put_node(writer, children, &node->children.items[i]);
    if (node->values.scale.type)
        put_samples(writer, group, node);
    if (node->level == PERUN_ROUND) {
        hid_t regions = new_group(writer, group, "regions");
        ARRAY_EACH (region, node->regions)
            put_region(writer, regions, region);
        close_object(writer, regions);
    }
    close_object(writer, children);
    close_object(writer, group);
}

static struct writer writer_start(struct error *err)
{
    struct writer writer = {H5Tcopy(H5T_C_S1), H5Screate(H5S_SCALAR), .err = err};
    check(&writer, H5Tset_size(writer.text_type, H5T_VARIABLE));
    check(&writer, H5Tset_cset(writer.text_type, H5T_CSET_UTF8));
    return writer;
}

static int writer_finish(struct writer *writer, hid_t file)
{
    check(writer, H5Fclose(file));
    H5Tclose(writer->text_type);
    H5Sclose(writer->scalar);
    return writer->has_failed ? -1 : 0;
}

/* It is made in memory, so that it can go to a pipe. */
int h5_write_tree(const struct perun_node *app, int fd, struct error *err)
{
    struct writer writer = writer_start(err);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    check(&writer, H5Pset_fapl_core(access, IMAGE_STEP_BYTES, false));
    hid_t file = check(&writer, H5Fcreate("/nonexistent/image", H5F_ACC_TRUNC, H5P_DEFAULT, access));
    H5Pclose(access);
    put_node(&writer, file, app);
    check(&writer, H5Fflush(file, H5F_SCOPE_GLOBAL));
    ssize_t size = check(&writer, H5Fget_file_image(file, NULL, 0));
    char *image = xmalloc(writer.has_failed ? 1 : (size_t)size);
    if (!writer.has_failed)
        check(&writer, H5Fget_file_image(file, image, (size_t)size));
    int status = writer_finish(&writer, file);
    if (status == 0 && file_write_all(fd, image, (size_t)size) != (size_t)size)
        status = error_from_errno(err, "the output failed");
    free(image);
    return status;
}

int h5_extend_tree(const struct perun_node *app, int fd, struct error *err)
{
    struct writer writer = writer_start(err);
    char *path = xformat("/proc/self/fd/%d", fd);
    hid_t file = check(&writer, H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT));
    hid_t group = check(&writer, H5Oopen_by_idx(file, ".", H5_INDEX_NAME, H5_ITER_INC, 0, H5P_DEFAULT));
    hid_t runs = check(&writer, H5Gopen2(group, "nodes", H5P_DEFAULT));
    put_metadata(&writer, group, app);
    check(&writer, H5Ldelete(group, "metrics", H5P_DEFAULT));
    put_metrics(&writer, group, &app->metrics);
    ARRAY_EACH (run, app->children)
        put_node(&writer, runs, run);
    close_object(&writer, runs);
    close_object(&writer, group);
    free(path);
    return writer_finish(&writer, file);
}
