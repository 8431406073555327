#include "base/json.h"
#include "base/program.h"
#include "base/text.h"
#include "compat/perun/gather.h"
#include "compat/perun/host.h"
#include "compat/perun/subcommands.h"
#include "model/names.h"
#include "model/records.h"
#include "sensors/meminfo.h"
#include "sensors/survey.h"

#include <stdio.h>

/* It runs with -I, since Python would otherwise import from the working folder. mpi4py may be in the user's own
 * packages or on PYTHONPATH, so those are put back. Asking for the library's version needs no MPI_Init. */
static const char ask_python[] =
    "import json, os, platform, site, sys\n"
    "found = {'python': sys.version, 'python_version': platform.python_version()}\n"
    "try:\n"
    "    if sys.prefix == sys.base_prefix:\n"
    "        site.addsitedir(site.getusersitepackages())\n"
    "    paths = filter(os.path.isabs, os.environ.get('PYTHONPATH', '').split(':'))\n"
    "    sys.path[:0] = [path for path in paths if os.path.realpath(path) != os.getcwd()]\n"
    "    import mpi4py\n"
    "    mpi4py.rc.initialize = False\n"
    "    from mpi4py import MPI\n"
    "    found['mpi_version'] = MPI.Get_library_version().split(',')[0].split('\\n')[0]\n"
    "except Exception:\n"
    "    pass\n"
    "print(json.dumps(found))\n";

static void add_python(json_t *host, const char *python)
{
    struct name_list words = {0};
    struct program_output output = {0};
    *ARRAY_PUSH(words) = python ? xstrdup(python) : perun_default_python();
    words_add_all(&words, (const char *[]){"-I", "-c", ask_python, NULL});
    if (program_run(&words, false, &output, &(struct error){0}) == 0) {
        json_t *found = json_loads(program_last_line(&output.out), 0, NULL);
        json_object_update(host, found);
        json_decref(found);
    }
    program_output_free(&output);
}

static json_t *add_backend(json_t *host, const char *name)
{
    json_t *backend = json_child_object(json_child_object(host, "backends"), name);
    json_put_text(backend, "source", "jobmeter " JOBMETER_VERSION);
    return backend;
}

static bool has_values(const struct survey *survey, enum metric_id metric)
{
    ARRAY_EACH (found, survey->metrics)
        if (found->metric == metric)
            return true;
    return false;
}

static void add_backends(json_t *host, const struct settings *settings)
{
    const struct sensor *sensors[] = {sensor_find(SENSOR_NAME_NVIDIA), sensor_find(SENSOR_NAME_AMD_GPU),
                                      sensor_find(SENSOR_NAME_RAPL), sensor_find(SENSOR_NAME_RAPL_PERF), NULL};
    struct survey survey = survey_sensors(sensors, settings);
    const struct driver_record *nvidia = RECORD_GET(&survey.records, driver, SENSOR_NAME_NVIDIA);
    struct meminfo memory = meminfo_read(settings_text(settings, SETTING_PROCFS));
    json_t *machine = add_backend(host, "PSUTIL");
    json_put(machine, "total_ram_byte", memory.total > 0 ? json_textf("%.0f", memory.total) : NULL);
    json_put(machine, "available_ram_byte", memory.used >= 0 ? json_textf("%.0f", memory.total - memory.used) : NULL);
    if (has_values(&survey, METRIC_CPU_ENERGY))
        json_put_text(add_backend(host, "Powercap RAPL"), "brand_raw", json_text_at(host, "processor", NULL));
    if (nvidia->exists) {
        json_t *backend = add_backend(host, "NVIDIA ML");
        json_put_text(backend, "cuda_version", nvidia->cuda_version);
        json_put_text(backend, "driver_version", nvidia->version);
    }
    ARRAY_EACH (gpu, survey.records.of.gpu)
        if (text_equal(gpu->sensor, SENSOR_NAME_AMD_GPU))
            add_backend(host, "AMD ROCM");
    survey_free(&survey);
}

static int metadata(struct invocation *invocation, struct perun_config *config)
{
    struct error err = {0};
    if (settings_load(&invocation->settings, &err) < 0)
        return invocation_fail(invocation, &err);
    settings_print_warnings(&invocation->settings, SETTINGS_ROOTS);
    json_t *host = perun_host_metadata(&invocation->settings);
    add_python(host, invocation_flag(invocation, "python"));
    add_backends(host, &invocation->settings);
    json_t *answers =
        perun_gather(host, &invocation->settings, "metadata", perun_config_number(config, CONFIG_QUEUE_TIMEOUT));
    json_t *hosts = json_object();
    size_t rank;
    json_array_foreach (answers, rank, host) {
        const char *name = json_text_at(host, "hostname", NULL);
        if (name && !json_object_get(hosts, name))
            json_object_set(hosts, name, host);
    }
    if (answers && json_dumpf(hosts, stdout, JSON_INDENT(4) | JSON_ENSURE_ASCII) == 0)
        putchar('\n');
    json_decref(hosts);
    json_decref(answers);
    return 0;
}

const struct perun_subcommand perun_metadata_subcommand = {
    {
        .name = "perun metadata",
        .summary = "describe each host, as JSON",
        .description = "Prints one object, keyed by host, with the system, the versions of Python, libc and MPI, and "
                       "the sources of readings.",
        .examples = "  mpirun -n 4 jobmeter perun metadata\n",
        .flags = (const struct flag[]){{"python", 0, "PROGRAM", "the interpreter to ask (default: python3)"}, {NULL}},
    },
    metadata,
};
