/* Targets for the files that users name. What is accepted goes on through the summary and the formats. */
#include "base/json.h"
#include "base/text.h"
#include "cli/formats.h"
#include "cli/input/input.h"
#include "compat/perun/files/document.h"
#include "compat/perun/files/upgrade.h"
#include "compat/perun/files/writers.h"
#include "compat/perun/ini.h"
#include "fuzz.h"
#include "report/flame/flame.h"

static void write_formats(const struct report *report)
{
    static const char *const in_other_programs[] = {"png", "svg", "hdf5", NULL};
    for (const struct format *const *format = format_table; *format; format++) {
        struct error err = {0};
        if (!text_is_one_of((*format)->name, in_other_programs))
            accepted(format_save(*format, report, (*format)->save_in_folder ? "out" : NULL, &err), &err);
    }
}

static bool report_on(const char *source)
{
    struct settings settings;
    struct input input;
    struct error err = {0};
    settings_init(&settings);
    bool is_read = accepted(input_read(&input, (char *[]){(char *)source}, 1, &settings, &err), &err);
    if (is_read) {
        struct report report = input_report(&input);
        struct buffer difference = {0};
        write_formats(&report);
        flame_append_difference(&difference, (struct report[]){report, report});
        buffer_free(&difference);
    }
    input_free(&input);
    settings_free(&settings);
    return is_read;
}

bool fuzz_recording(const struct buffer *input)
{
    struct part part;
    for (size_t offset = 0; next_part(input, &offset, &part);) {
        struct buffer repaired = {0};
        char *name = xformat("run/%s", part.name);
        repair_blocks(&repaired, part.data, part.data + part.size);
        scratch_write(name, repaired.data, repaired.size);
        free(name);
        buffer_free(&repaired);
    }
    return report_on("./run");
}

bool fuzz_text_file(const struct buffer *input)
{
    scratch_write("input", input->data, input->size);
    return report_on("./input");
}

void use_perun_tree(struct perun_node *app)
{
    perun_upgrade(app);
    perun_write_json(app, stdout);
    perun_write_pickle(app, stdout);
    ARRAY_EACH (run, app->children) {
        perun_write_text(app, run, stdout);
        perun_write_bench(app, run, stdout);
        perun_write_csv(app, run, stdout);
    }
}

static bool convert_and_report(const struct buffer *input, __typeof__(perun_parse_json) *parse)
{
    struct perun_node app = {0};
    struct error err = {0};
    bool is_read = accepted(parse(&app, input->data, input->size, "input", &err), &err);
    if (is_read)
        use_perun_tree(&app);
    perun_node_free(&app);
    return is_read && fuzz_text_file(input);
}

bool fuzz_pickle(const struct buffer *input)
{
    return convert_and_report(input, perun_parse_pickle);
}

bool fuzz_perun_json(const struct buffer *input)
{
    return convert_and_report(input, perun_parse_json);
}

bool fuzz_settings(const struct buffer *input)
{
    struct settings settings;
    struct error err = {0};
    scratch_write(".jobmeter.ini", input->data, input->size);
    settings_init(&settings);
    bool is_read = accepted(settings_load(&settings, &err), &err);
    struct recorded_settings recorded;
    object_init(recorded_settings_type(), &recorded);
    if (is_read)
        recorded_settings_fill(&recorded, &settings);
    object_free(recorded_settings_type(), &recorded);
    settings_free(&settings);
    return is_read;
}

bool fuzz_perun_ini(const struct buffer *input)
{
    struct error err = {0};
    scratch_write("perun.ini", input->data, input->size);
    struct ini_document document = {0};
    bool is_read = accepted(ini_read(&document, "perun.ini", &err), &err);
    struct buffer out = {0};
    ini_append(&out, &document);
    ARRAY_EACH (section, document.sections)
        ARRAY_EACH (entry, section->entries)
            if (is_read && entry->value)
                accepted(ini_interpolate(&out, &document, section->name, entry->value, &err), &err);
    buffer_free(&out);
    ini_free(&document);
    return is_read;
}
