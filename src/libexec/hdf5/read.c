#include "base/text.h"
#include "libexec/hdf5/h5_tree.h"

#include <string.h>

/* Opening a group counts as this much memory, so that links to one group cannot keep the reader busy for long. */
#define GROUP_COST_BYTES 2048

/* Its functions return 0 or -1. */
struct walk {
    struct read_limits *read_limits;
    const char *id;
    void *target;
    enum perun_level deepest;
    int (*visit)(struct walk *walk, hid_t parent, const char *name);
    bool has_failed;
};

static int damaged(struct read_limits *read_limits)
{
    if (strstr(h5_last_error(), "truncated"))
        return read_limits_fail(read_limits, "it is cut off");
    if (strstr(h5_last_error(), "errno ="))
        return read_limits_fail(read_limits, "%s", h5_last_error());
    return read_limits_fail(read_limits, "it is damaged: %s", h5_last_error());
}

static bool has_part(hid_t parent, const char *name)
{
    return H5Lexists(parent, name, H5P_DEFAULT) > 0;
}

/* Soft and external links could lead to other files. */
static hid_t open_part(struct read_limits *read_limits, const char *id, hid_t parent, const char *name, H5I_type_t kind)
{
    H5L_info_t link;
    if (read_limits_spend(read_limits, 1, GROUP_COST_BYTES) < 0)
        return H5I_INVALID_HID;
    if (!has_part(parent, name) || H5Lget_info(parent, name, &link, H5P_DEFAULT) < 0 || link.type != H5L_TYPE_HARD)
        return read_limits_lacks(read_limits, id, name);
    hid_t object = H5Oopen(parent, name, H5P_DEFAULT);
    if (object < 0)
        return damaged(read_limits);
    if (H5Iget_type(object) == kind)
        return object;
    H5Oclose(object);
    return read_limits_lacks(read_limits, id, name);
}

static herr_t on_name(struct walk *walk, hid_t parent, const char *name)
{
    walk->has_failed = walk->visit(walk, parent, name) < 0;
    return walk->has_failed;
}

static herr_t on_link(hid_t parent, const char *name, const H5L_info_t *link, void *walk)
{
    (void)link;
    return on_name(walk, parent, name);
}

static herr_t on_attribute(hid_t parent, const char *name, const H5A_info_t *attribute, void *walk)
{
    (void)attribute;
    return on_name(walk, parent, name);
}

static int walk_members(struct walk walk, hid_t parent, const char *name)
{
    hid_t group = open_part(walk.read_limits, walk.id, parent, name, H5I_GROUP);
    if (group < 0)
        return -1;
    herr_t status = H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, on_link, &walk);
    H5Oclose(group);
    return walk.has_failed ? -1 : status < 0 ? damaged(walk.read_limits) : 0;
}

static int read_scale(struct read_limits *read_limits, const char *id, struct perun_scale *scale, hid_t object)
{
    *scale = (struct perun_scale){.minimum = h5_read_number(object, "valid_min"),
                                  .maximum = h5_read_number(object, "valid_max"),
                                  .fill = h5_read_number(object, "fill")};
    char *unit = h5_read_text(object, "unit"), *type = h5_read_text(object, "dtype");
    int status = read_limits_set_scale(read_limits, id, scale, unit, h5_read_number(object, "mag"), type);
    free(unit);
    free(type);
    return status;
}

static int read_metric(struct read_limits *read_limits, const char *id, struct perun_metric *metric, hid_t parent,
                       const char *name)
{
    hid_t group = open_part(read_limits, id, parent, name, H5I_GROUP);
    if (group < 0)
        return -1;
    char *type = h5_read_text(group, "type"), *rule = h5_read_text(group, "agg_type");
    *metric = (struct perun_metric){.value = h5_read_number(group, rule ? "value" : "mean")};
    if (!rule) {
        metric->sum = h5_read_number(group, "sum");
        metric->deviation = h5_read_number(group, "std");
        metric->minimum = h5_read_number(group, "min");
        metric->maximum = h5_read_number(group, "max");
    }
    int status = read_limits_name_metric(read_limits, id, metric, type, rule) < 0
                     ? -1
                     : read_scale(read_limits, id, &metric->scale, group);
    free(type);
    free(rule);
    H5Oclose(group);
    return status;
}

static int visit_metric(struct walk *walk, hid_t parent, const char *name)
{
    struct perun_metric metric;
    if (read_metric(walk->read_limits, walk->id, &metric, parent, name) < 0)
        return -1;
    return read_limits_add_metric(walk->read_limits, walk->target, &metric);
}

/* `scale` is NULL where the dataset has none. */
static int read_dataset(struct read_limits *read_limits, const char *id, struct perun_numbers *numbers,
                        struct perun_scale *scale, hid_t parent, const char *name)
{
    hid_t dataset = open_part(read_limits, id, parent, name, H5I_DATASET);
    if (dataset < 0)
        return -1;
    hid_t creation = H5Dget_create_plist(dataset);
    bool is_here = H5Pget_layout(creation) != H5D_VIRTUAL && H5Pget_external_count(creation) == 0;
    H5Pclose(creation);
    hid_t space = is_here ? H5Dget_space(dataset) : H5I_INVALID_HID;
    hssize_t count = is_here ? H5Sget_simple_extent_npoints(space) : -1;
    int status = count < 0 ? read_limits_lacks(read_limits, id, name)
                           : read_limits_add_numbers(read_limits, numbers, (size_t)count);
    if (status == 0 && H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers->items) < 0)
        status = damaged(read_limits);
    if (status == 0 && scale)
        status = read_scale(read_limits, id, scale, dataset);
    if (is_here)
        H5Sclose(space);
    H5Oclose(dataset);
    return status;
}

static int read_samples(struct read_limits *read_limits, struct perun_node *sensor, hid_t parent)
{
    static const char *const names[] = {"timesteps", "values", "alt_values"};
    struct perun_column *columns[] = {&sensor->times, &sensor->values, &sensor->counter};
    hid_t group = open_part(read_limits, sensor->id, parent, "raw_data", H5I_GROUP);
    if (group < 0)
        return -1;
    int status = 0;
    for (size_t i = 0; status == 0 && i < COUNT_OF(names); i++)
        if (columns[i] != &sensor->counter || has_part(group, names[i]))
            status = read_dataset(read_limits, sensor->id, &columns[i]->numbers, &columns[i]->scale, group, names[i]);
    H5Oclose(group);
    return status < 0 ? -1 : read_limits_check_samples(read_limits, sensor);
}

static int visit_rank(struct walk *walk, hid_t parent, const char *name)
{
    struct perun_calls *calls = read_limits_add_rank(walk->read_limits, walk->target, name);
    return calls ? read_dataset(walk->read_limits, walk->id, &calls->times, NULL, parent, name) : -1;
}

static int visit_region_part(struct walk *walk, hid_t parent, const char *name)
{
    static const char *const metrics_before_0_7[] = {"RUNTIME", "POWER", "CPU_UTIL", "GPU_UTIL", NULL};
    struct perun_region *region = walk->target;
    struct walk metrics = {walk->read_limits, walk->id, &region->metrics, .visit = visit_metric};
    if (text_equal(name, "N_RUNS"))
        return read_metric(walk->read_limits, walk->id, &region->calls, parent, name);
    if (text_equal(name, "raw_data"))
        return walk_members((struct walk){walk->read_limits, walk->id, region, .visit = visit_rank}, parent, name);
    if (text_equal(name, "metrics"))
        return walk_members(metrics, parent, name);
    return text_is_one_of(name, metrics_before_0_7) ? visit_metric(&metrics, parent, name) : 0;
}

static int visit_region(struct walk *walk, hid_t parent, const char *name)
{
    char *id = h5_id_of(name);
    struct perun_region *region = read_limits_add_region(walk->read_limits, walk->target, id);
    free(id);
    if (!region || walk_members((struct walk){walk->read_limits, region->name, region, .visit = visit_region_part},
                                parent, name) < 0)
        return -1;
    return region->calls.scale.type ? 0 : read_limits_lacks(walk->read_limits, region->name, "count of calls");
}

static int visit_attribute(struct walk *walk, hid_t object, const char *name)
{
    return read_limits_add_metadata(walk->read_limits, walk->target, name, h5_read_plain(object, name));
}

static int visit_child(struct walk *walk, hid_t parent, const char *name);

static int read_parts(struct read_limits *read_limits, struct perun_node *node, hid_t group, enum perun_level deepest)
{
    struct walk walk = {read_limits, node->id, node, deepest, visit_attribute};
    char *device = h5_read_text(group, "device_type");
    int status = read_limits_set_kind(read_limits, node, h5_read_number(group, "type"), device);
    free(device);
    if (status == 0 && H5Aiterate2(group, H5_INDEX_NAME, H5_ITER_INC, NULL, on_attribute, &walk) != 0)
        status = walk.has_failed ? -1 : damaged(read_limits);
    if (status < 0 ||
        walk_members((struct walk){read_limits, node->id, &node->metrics, .visit = visit_metric}, group, "metrics") < 0)
        return -1;
    if (node->level == PERUN_SENSOR)
        return has_part(group, "raw_data") ? read_samples(read_limits, node, group) : 0;
    if (node->level == deepest)
        return 0;
    walk.visit = visit_region;
    if (has_part(group, "regions") && walk_members(walk, group, "regions") < 0)
        return -1;
    walk.visit = visit_child;
    return walk_members(walk, group, "nodes");
}

static int read_node(struct read_limits *read_limits, struct perun_node *node, hid_t parent, const char *name,
                     enum perun_level deepest)
{
    hid_t group = open_part(read_limits, node->id, parent, name, H5I_GROUP);
    if (group < 0)
        return -1;
    int status = read_parts(read_limits, node, group, deepest);
    H5Oclose(group);
    return status;
}

static int visit_child(struct walk *walk, hid_t parent, const char *name)
{
    char *id = h5_id_of(name);
    struct perun_node *child = read_limits_add_child(walk->read_limits, walk->target, id);
    free(id);
    return child ? read_node(walk->read_limits, child, parent, name, walk->deepest) : -1;
}

static int deepen_run(struct read_limits *read_limits, struct perun_node *run, hid_t file, const char *app_name)
{
    char *name = h5_name_of(run->id), *path = xformat("%s/nodes/%s", app_name, name), *id = xstrdup(run->id);
    perun_node_free(run);
    perun_node_init(run, PERUN_RUN, id);
    int status = read_node(read_limits, run, file, path, PERUN_SENSOR);
    free(name);
    free(path);
    free(id);
    return status;
}

static int read_file(struct read_limits *read_limits, struct perun_node *app, hid_t file,
                     struct perun_selection selection)
{
    H5G_info_t root;
    char name[PERUN_LONGEST_NAME + 1];
    if (H5Gget_info(file, &root) < 0)
        return damaged(read_limits);
    if (root.nlinks != 1)
        return read_limits_fail(read_limits,
                                "it is HDF5, but no file of perun's: its root does not hold exactly one group");
    if (H5Lget_name_by_idx(file, ".", H5_INDEX_NAME, H5_ITER_INC, 0, name, sizeof(name), H5P_DEFAULT) < 0)
        return damaged(read_limits);
    char *id = h5_id_of(name);
    perun_node_init(app, PERUN_APP, id);
    free(id);
    if (read_node(read_limits, app, file, name, selection.depth == PERUN_EVERY_RUN ? PERUN_SENSOR : PERUN_ROUND) < 0)
        return -1;
    struct perun_node *run = selection.depth == PERUN_ONE_RUN ? perun_find_run(app, selection.run_id) : NULL;
    return run ? deepen_run(read_limits, run, file, name) : 0;
}

int h5_read_tree(struct perun_node *app, const char *path, struct perun_selection selection, struct error *err)
{
    *app = (struct perun_node){0};
    struct read_limits read_limits = read_limits_start(path, 0, err);
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    hsize_t size = 0;
    if (file < 0 || H5Fget_filesize(file, &size) < 0)
        return damaged(&read_limits);
    read_limits = read_limits_start(path, (size_t)size, err);
    int status = read_file(&read_limits, app, file, selection);
    H5Fclose(file);
    return status;
}
