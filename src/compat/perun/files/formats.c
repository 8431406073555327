/* perun's formats as those of the report command. Each holds the one run of the report. */
#include "compat/perun/files/from_run.h"
#include "compat/perun/files/hdf5.h"
#include "compat/perun/files/writers.h"

enum kind {
    KIND_HDF5,
    KIND_PICKLE,
    KIND_JSON,
    KIND_CSV,
    KIND_BENCH,
    KIND_TEXT,
};

static int write_kind(enum kind kind, const struct report *report, FILE *out, struct error *err)
{
    struct perun_node app;
    struct perun_request request = {.run_id = report->summary->run.id};
    int status = perun_from_run(&app, report, &request, kind != KIND_BENCH && kind != KIND_TEXT, err);
    if (status == 0 && kind == KIND_HDF5)
        status = perun_hdf5_write(&app, fileno(out), err);
    else if (status == 0 && (kind == KIND_PICKLE || kind == KIND_JSON))
        (kind == KIND_PICKLE ? perun_write_pickle : perun_write_json)(&app, out);
    else if (status == 0)
        (kind == KIND_CSV     ? perun_write_csv
         : kind == KIND_BENCH ? perun_write_bench
                              : perun_write_text)(&app, app.children.items, out);
    perun_node_free(&app);
    return status;
}

#define PERUN_FORMAT(variable, kind, ...)                                                  \
    static int write_##variable(const struct report *report, FILE *out, struct error *err) \
    {                                                                                      \
        return write_kind(kind, report, out, err);                                         \
    }                                                                                      \
    const struct format variable = {__VA_ARGS__, .needs_samples = true, .write = write_##variable}

PERUN_FORMAT(hdf5_format, KIND_HDF5, "hdf5", ".hdf5", "perun's HDF5", .is_binary = true);
PERUN_FORMAT(pickle_format, KIND_PICKLE, "pickle", ".pkl", "perun's pickle", .is_binary = true);
PERUN_FORMAT(bench_format, KIND_BENCH, "bench", NULL, "perun's list for github-action-benchmark");
PERUN_FORMAT(perun_json_format, KIND_JSON, "perun-json", NULL, "perun's JSON, with every sample");
PERUN_FORMAT(perun_csv_format, KIND_CSV, "perun-csv", NULL, "perun's table of samples");
PERUN_FORMAT(perun_text_format, KIND_TEXT, "perun-text", NULL, "perun's text report");
