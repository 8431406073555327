/* Reads the recordings of a run side by side. */
#include "base/parallel.h"
#include "base/progress.h"
#include "base/text.h"
#include "store/load.h"

#include <malloc.h>

/* Each thread holds all the series of a node, which are several MB. */
#define MAX_THREADS 16
#define KEPT_HEAP_BYTES (32 << 20)
#define LARGEST_HEAP_BLOCK (1 << 20)

struct batch {
    struct run *run;
    char *const *paths;
    const struct node_visitor *visitor;
    struct progress progress;
    size_t done;
    struct error *err;
};

struct load_result {
    struct run run; /* It has one node, or none after a failure. */
    struct error err;
    void *examined;
};

static void *load_one(void *context, size_t index)
{
    const struct batch *batch = context;
    struct load_result *loaded = xcalloc(1, sizeof(*loaded));
    run_init(&loaded->run);
    if (load_recording(&loaded->run, batch->paths[index], NULL, &loaded->err) == 0 && batch->visitor)
        loaded->examined = batch->visitor->examine(batch->visitor->context, loaded->run.nodes.items);
    return loaded;
}

static void take_one(void *context, size_t index, void *result)
{
    (void)index;
    struct batch *batch = context;
    struct load_result *loaded = result;
    name_list_extend(&batch->run->warnings, &loaded->run.warnings);
    if (loaded->run.nodes.count) {
        *ARRAY_PUSH(batch->run->nodes) = loaded->run.nodes.items[0];
        if (batch->visitor)
            batch->visitor->join(batch->visitor->context, loaded->run.nodes.items, loaded->examined);
        loaded->run.nodes.count = 0;
    } else {
        run_warn(batch->run, "%s.", loaded->err.message);
        *batch->err = loaded->err;
    }
    run_free(&loaded->run);
    free(loaded);
    progress_show(&batch->progress, ++batch->done);
}

/* Otherwise each node's series go back to the kernel and are faulted in anew: a third of a short run's cost. */
static void keep_freed_memory(void)
{
#ifdef M_TRIM_THRESHOLD
    mallopt(M_TRIM_THRESHOLD, KEPT_HEAP_BYTES);
    mallopt(M_MMAP_THRESHOLD, LARGEST_HEAP_BLOCK);
#endif
}

int load_recordings(struct run *run, const struct name_list *paths, const struct node_visitor *visitor,
                    struct error *err)
{
    struct batch batch = {run, paths->items, visitor, progress_start("Reading recordings", paths->count), .err = err};
    size_t before = run->nodes.count;
    if (visitor)
        keep_freed_memory();
    while (visitor && batch.done < paths->count && run->nodes.count == before)
        take_one(&batch, batch.done, load_one(&batch, batch.done));
    batch.paths += batch.done;
    parallel_run(&(struct parallel_tasks){paths->count - batch.done, load_one, take_one, &batch}, MAX_THREADS);
    progress_end(&batch.progress);
    if (run->nodes.count == before)
        return -1;
    run_set_other_rounds_aside(run);
    return 0;
}

int list_recordings(struct name_list *paths, const char *folder, struct error *err)
{
    struct name_list names;
    if (!folder_list(folder, &names))
        return error_from_errno(err, "cannot read the folder %s", folder);
    size_t before = paths->count;
    ARRAY_EACH (name, names)
        if (text_ends_with(*name, RECORDING_SUFFIX))
            *ARRAY_PUSH(*paths) = xformat("%s/%s", folder, *name);
    name_list_free(&names);
    return paths->count > before ? 0 : error_set(err, "%s holds no recording (*%s)", folder, RECORDING_SUFFIX);
}

int load_run_folder(struct run *run, const char *folder, struct error *err)
{
    struct name_list paths = {0};
    if (!run->folder)
        run->folder = xstrdup(folder);
    int status = list_recordings(&paths, folder, err) < 0 ? -1 : load_recordings(run, &paths, NULL, err);
    name_list_free(&paths);
    return status;
}
