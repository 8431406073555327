/* The target for our mapping to and from HDF5. Damaged bytes would only test the library, which the product keeps in a
 * process of its own. So the input is a list of edits and a pickle: the pickle is written as HDF5, the library makes
 * the edits, and the result is read. */
#include "base/file.h"
#include "compat/perun/files/document.h"
#include "fuzz.h"
#include "libexec/hdf5/h5_tree.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <unistd.h>

#define FILE_NAME "input.hdf5"

struct edit {
    uint8_t action, object, attribute, value;
};

static herr_t note_name(hid_t file, const char *name, const H5L_info_t *link, void *names)
{
    (void)file, (void)link;
    *ARRAY_PUSH(*(struct name_list *)names) = xstrdup(name);
    return 0;
}

/* Puts an attribute of `object`, or without `attribute` a dataset named `path`, of an unexpected type or shape. */
static void put_odd_value(hid_t object, const char *path, const char *attribute, uint8_t choice)
{
    static const double values[] = {0, -1, 1, 5, 1e300, NAN, INFINITY, 1e-300};
    const hid_t types[] = {H5T_IEEE_F64LE, H5T_STD_I8LE, H5T_STD_U64BE, H5T_C_S1};
    const hsize_t sizes[] = {choice >> 5 & 3, 2};
    double value = values[choice & 7], data[] = {value, 1, value, 2, value, 3};
    hid_t type = types[choice >> 3 & 3], given = type == H5T_C_S1 ? type : H5T_NATIVE_DOUBLE;
    hid_t space = *sizes == 1 ? H5Screate(H5S_SCALAR) : H5Screate_simple(1 + (choice >> 7), sizes, NULL);
    if (attribute) {
        hid_t made = H5Acreate2(object, attribute, type, space, H5P_DEFAULT, H5P_DEFAULT);
        H5Awrite(made, given, data);
        H5Aclose(made);
    } else {
        hid_t made = H5Dcreate2(object, path, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
        H5Dwrite(made, given, H5S_ALL, H5S_ALL, H5P_DEFAULT, data);
        H5Dclose(made);
    }
    H5Sclose(space);
}

static void edit_attribute(hid_t file, const char *path, struct edit edit, bool is_replaced)
{
    char name[256];
    hid_t object = H5Oopen(file, path, H5P_DEFAULT);
    if (H5Aget_name_by_idx(object, ".", H5_INDEX_NAME, H5_ITER_INC, edit.attribute % 12, name, sizeof(name),
                           H5P_DEFAULT) > 0 &&
        H5Adelete(object, name) >= 0 && is_replaced)
        put_odd_value(object, path, name, edit.value);
    H5Oclose(object);
}

static void make_edit(hid_t file, const struct name_list *names, struct edit edit)
{
    const char *path = names->items[edit.object % names->count], *other = names->items[edit.value % names->count];
    int action = edit.action % 8;
    if (action == 0)
        return;
    if (action <= 3) {
        edit_attribute(file, path, edit, action > 1);
        return;
    }
    H5Ldelete(file, path, H5P_DEFAULT);
    if (action == 4)
        put_odd_value(file, path, NULL, edit.value);
    else if (action == 5)
        H5Lcreate_hard(file, other, file, path, H5P_DEFAULT, H5P_DEFAULT);
    else if (action == 6)
        H5Lcreate_soft(other, file, path, H5P_DEFAULT, H5P_DEFAULT);
}

static void make_edits(const struct edit *edits)
{
    struct name_list names = {0};
    hid_t file = H5Fopen(FILE_NAME, H5F_ACC_RDWR, H5P_DEFAULT);
    H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, note_name, &names);
    for (size_t i = 0; i < HDF5_EDITS_SIZE / sizeof(*edits) && names.count; i++)
        make_edit(file, &names, edits[i]);
    H5Fclose(file);
    name_list_free(&names);
}

static bool write_file(const char *pickle, size_t size)
{
    struct perun_node app = {0};
    struct error err = {0};
    int fd = open(FILE_NAME, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    bool is_written = accepted(perun_parse_pickle(&app, pickle, size, "input", &err), &err) &&
                      accepted(h5_write_tree(&app, fd, &err), &err);
    close(fd);
    perun_node_free(&app);
    return is_written;
}

bool fuzz_hdf5(const struct buffer *input)
{
    static bool is_set_up;
    if (!is_set_up) {
        /* The sanitizer's handler says where a crash was. */
        struct sigaction on_crash;
        sigaction(SIGSEGV, NULL, &on_crash);
        h5_setup();
        sigaction(SIGSEGV, &on_crash, NULL);
        is_set_up = true;
    }
    if (input->size < HDF5_EDITS_SIZE || !write_file(input->data + HDF5_EDITS_SIZE, input->size - HDF5_EDITS_SIZE))
        return false;
    make_edits((const struct edit *)input->data);
    struct perun_node app;
    struct error err = {0};
    struct perun_selection selection = {input->size % 2 ? PERUN_EVERY_RUN : PERUN_ONE_RUN};
    bool is_read = accepted(h5_read_tree(&app, FILE_NAME, selection, &err), &err);
    if (is_read)
        use_perun_tree(&app);
    perun_node_free(&app);
    return is_read;
}
