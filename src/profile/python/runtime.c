#include "profile/python/runtime.h"

#include "base/text.h"
#include "profile/python/exports.h"

#define MAX_CANDIDATES 8
#define EVALUATOR "_PyEval_EvalFrameDefault"
#define USE_KNOWN_VERSION "use CPython 3.8 to 3.14"
#define USE_USUAL_BUILD "use a usual build of CPython, such as the distribution's or conda-forge's"
/* From 3.13, the runtime starts with a cookie, the version, and whether it is free-threaded. */
#define COOKIE "xdebugpy"
#define PUBLISHED_FREE_THREADED 16
#define PUBLISHED_BYTES 1024
#define MAX_PUBLISHED_OFFSET (1 << 20)
#define RELEASE_CANDIDATE 0xc

/* glibc exports this number from 2.34. From 2.28 until then, it was always the same. */
#ifdef __aarch64__
#define OLD_PTHREAD_TID_OFFSET 208
#else
#define OLD_PTHREAD_TID_OFFSET 720
#endif

/* Before 3.11 no variable has the version. The first of these symbols that is exported tells it. */
static const struct {
    const char *symbol;
    unsigned major, minor;
} first_exports[] = {
    {"PyModule_AddObjectRef", 3, 10}, {"PyFrame_GetCode", 3, 9}, {"PyCode_NewWithPosOnlyArgs", 3, 8},
    {"PyContext_New", 3, 7},          {"PyOS_FSPath", 3, 6},     {"PyCapsule_New", 2, 7},
};

struct search {
    struct python_runtime *runtime;
    struct runtime_problem *problem;
    struct exports program, library; /* The library is the file with the interpreter, and may be the program. */
};

uint64_t runtime_read_word(const struct python_runtime *runtime, uint64_t address)
{
    uint64_t word;
    return address_space_read(runtime->space, address, &word, sizeof(word)) ? word : 0;
}

/* This takes "python3.12" and "libpython3.so" for "python", but not "python-config". */
static bool is_named(const struct mapping *mapping, const char *name)
{
    const char *file = text_basename(mapping->path);
    const char *rest = text_after_prefix(text_or(text_after_prefix(file, "lib"), file), name);
    return mapping->inode && rest && (!*rest || text_is_digit(*rest));
}

static bool has_code_named(const struct address_space *space, const char *name)
{
    ARRAY_EACH (mapping, space->mappings)
        if (mapping->is_executable && is_named(mapping, name))
            return true;
    return false;
}

bool runtime_is_named_like_python(const struct address_space *space)
{
    return has_code_named(space, "python");
}

static PRINTF_LIKE(3) enum runtime_search refuse(struct search *search, const char *fix, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vformat(search->problem->reason, sizeof(search->problem->reason), format, arguments);
    va_end(arguments);
    search->problem->fix = fix;
    return RUNTIME_REFUSED;
}

static enum runtime_search doubt_layout(struct search *search, unsigned minor)
{
    refuse(search, USE_USUAL_BUILD, "this build of Python 3.%u lays out its memory in a way that is not known", minor);
    return RUNTIME_DOUBTFUL;
}

/* The program comes first, whatever its name, since it may embed the interpreter. */
static size_t list_candidates(const struct address_space *space, uint64_t starts[MAX_CANDIDATES])
{
    size_t count = 0;
    const struct mapping *first = NULL;
    ARRAY_EACH (mapping, space->mappings) {
        if (mapping->inode && !mapping->offset && (!first || first->inode != mapping->inode || first + 1 != mapping))
            first = mapping;
        if (!first || !mapping->is_executable || mapping->inode != first->inode)
            continue;
        if (count < MAX_CANDIDATES && (!count || is_named(mapping, "python")))
            starts[count++] = first->start;
        first = NULL;
    }
    return count;
}

/* A program that names a library's variable gets its own copy, which the library then uses too. */
static uint64_t find_variable(const struct search *search, const char *name)
{
    uint64_t address = exports_find(&search->program, name).address;
    return address ? address : exports_find(&search->library, name).address;
}

static uint32_t find_pthread_tid_offset(struct address_space *space)
{
    uint64_t start = 0;
    ARRAY_EACH (mapping, space->mappings) {
        const char *file = text_basename(mapping->path);
        if (!start && !mapping->offset && (text_starts_with(file, "libc.so.6") || text_starts_with(file, "libc-2.")))
            start = mapping->start;
    }
    struct exports libc;
    if (!start || !exports_open(&libc, space, start))
        return 0;
    struct {
        uint32_t bits, count, offset;
    } member;
    uint64_t address = exports_find(&libc, "_thread_db_pthread_tid").address;
    return address && address_space_read(space, address, &member, sizeof(member)) ? member.offset
                                                                                  : OLD_PTHREAD_TID_OFFSET;
}

/* Gives it as PY_VERSION_HEX does, or 0. */
static uint64_t find_version(const struct search *search)
{
    uint64_t address = find_variable(search, "Py_Version");
    if (address)
        return runtime_read_word(search->runtime, address);
    for (size_t i = 0; i < COUNT_OF(first_exports); i++)
        if (exports_find(&search->library, first_exports[i].symbol).address)
            return first_exports[i].major << 24 | first_exports[i].minor << 16 | RELEASE_CANDIDATE << 4;
    return 0;
}

static enum runtime_search take_published_layout(struct search *search, unsigned minor)
{
    struct python_runtime *runtime = search->runtime;
    uint8_t published[PUBLISHED_BYTES];
    if (!address_space_read(runtime->space, runtime->address, published, sizeof(published)) ||
        memcmp(published, COOKIE, strlen(COOKIE)) != 0)
        return RUNTIME_STARTING;
    const struct python_layout *layout = python_layout_find(minor, word_at(published, PUBLISHED_FREE_THREADED));
    for (const struct published_value *check = layout->checks; check->position; check++)
        if (word_at(published, check->position) != check->value)
            return doubt_layout(search, minor);
    uint64_t threads = word_at(published, layout->interpreter.published_threads);
    uint64_t gil = word_at(published, layout->interpreter.published_gil);
    if (threads > MAX_PUBLISHED_OFFSET || gil > MAX_PUBLISHED_OFFSET)
        return doubt_layout(search, minor);
    runtime->layout = layout;
    runtime->threads_offset = (uint32_t)threads;
    runtime->gil_offset = (uint32_t)gil;
    return RUNTIME_FOUND;
}

static enum runtime_search check_structure(struct search *search)
{
    const struct python_runtime *runtime = search->runtime;
    const struct python_layout *layout = runtime->layout;
    if (runtime_read_word(runtime, runtime->code_type + layout->object.basic_size) != layout->code.size ||
        (!layout->thread.chunk &&
         runtime_read_word(runtime, runtime->frame_type + layout->object.basic_size) != layout->frame.size))
        return doubt_layout(search, layout->minor);
    uint64_t interpreter = runtime_read_word(runtime, runtime->address + layout->runtime.main_interpreter);
    if (!interpreter)
        return RUNTIME_STARTING;
    uint64_t thread = runtime_read_word(runtime, interpreter + runtime->threads_offset);
    if (!thread || runtime_read_word(runtime, thread + layout->thread.interpreter) != interpreter)
        return doubt_layout(search, layout->minor);
    return RUNTIME_FOUND;
}

static enum runtime_search examine_library(struct search *search)
{
    struct python_runtime *runtime = search->runtime;
    uint64_t version = find_version(search);
    unsigned major = (version >> 24) & 0xff, minor = (version >> 16) & 0xff;
    if (!major) {
        refuse(search, USE_KNOWN_VERSION, "the version of this Python cannot be told");
        return RUNTIME_DOUBTFUL;
    }
    if (major != 3 || minor < OLDEST_PYTHON_MINOR || minor > NEWEST_PYTHON_MINOR)
        return refuse(search, USE_KNOWN_VERSION, "Python %u.%u is too %s", major, minor,
                      (major << 8 | minor) < (3 << 8 | OLDEST_PYTHON_MINOR) ? "old" : "new");
    if (((version >> 4) & 0xf) < RELEASE_CANDIDATE)
        return refuse(search, "use a final release", "this is an alpha or beta of Python 3.%u", minor);
    if (exports_find(&search->library, "_Py_NegativeRefcount").address)
        return refuse(search, USE_USUAL_BUILD, "this is a debug build of Python 3.%u", minor);

    struct exported_symbol evaluator = exports_find(&search->library, EVALUATOR);
    const struct python_layout *layout = python_layout_find(minor, false);
    *runtime = (struct python_runtime){
        runtime->space,
        layout,
        {search->library.code_start, search->library.code_end, evaluator.address, evaluator.address + evaluator.size},
        .address = find_variable(search, "_PyRuntime"),
        .code_type = find_variable(search, "PyCode_Type"),
        .string_type = find_variable(search, "PyUnicode_Type"),
        .bytes_type = find_variable(search, "PyBytes_Type"),
        .frame_type = find_variable(search, "PyFrame_Type"),
        .threads_offset = layout->interpreter.threads,
        .gil_offset = layout->interpreter.gil,
    };
    if (!runtime->address)
        return refuse(search, USE_USUAL_BUILD, "this build of Python 3.%u does not export _PyRuntime", minor);
    enum runtime_search result = layout->checks->position ? take_published_layout(search, minor) : RUNTIME_FOUND;
    if (result != RUNTIME_FOUND || (result = check_structure(search)) != RUNTIME_FOUND)
        return result;
    runtime->pthread_tid_offset = find_pthread_tid_offset(runtime->space);
    if (!runtime->pthread_tid_offset && !layout->thread.tid)
        return refuse(search, "use CPython 3.11 or later", "the threads of Python 3.%u can be found only with glibc",
                      minor);
    return RUNTIME_FOUND;
}

enum runtime_search runtime_find(struct python_runtime *runtime, struct address_space *space,
                                 struct runtime_problem *problem)
{
    struct search search = {runtime, problem};
    uint64_t starts[MAX_CANDIDATES];
    size_t count = list_candidates(space, starts);
    enum runtime_search best = RUNTIME_ABSENT;
    *runtime = (struct python_runtime){space};
    for (size_t i = 0; i < count && best != RUNTIME_FOUND; i++) {
        exports_open(&search.library, space, starts[i]);
        if (!i)
            search.program = search.library;
        if (exports_find(&search.library, "Py_GetVersion").address) {
            enum runtime_search result = examine_library(&search);
            best = result > best ? result : best;
        }
    }
    if (best != RUNTIME_ABSENT)
        return best;
    if (has_code_named(space, "pypy"))
        return refuse(&search, USE_KNOWN_VERSION, "this Python is PyPy");
    if (!runtime_is_named_like_python(space))
        return RUNTIME_ABSENT;
    if (search.program.is_32_bit)
        return refuse(&search, "use a 64-bit build of CPython", "this is a 32-bit build of Python");
    refuse(&search, USE_USUAL_BUILD, "this Python exports none of CPython's symbols");
    return RUNTIME_DOUBTFUL;
}
