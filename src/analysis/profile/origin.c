#include "analysis/profile/origin.h"

#include "analysis/profile/patterns.h"
#include "model/built_in.h"

#include <stdio.h>
#include <string.h>

#define MAX_PREFIXES 8
/* Whatever lies here was installed, be it Python, a binary or a header. */
#define INSTALLED_PATHS                                                                                             \
    "*/site-packages/*|*/dist-packages/*|*/lib/python3*/*|*/lib64/python3*/*|*/lib/python3*.zip*|/lib/*|/lib64/*|"  \
    "/bin/*|/sbin/*|/usr/lib*|/usr/bin/*|/usr/sbin/*|/usr/share/*|/usr/include/*|/usr/local/lib*|/usr/local/bin/*|" \
    "/usr/local/sbin/*|/usr/local/include/*|/usr/local/cuda*|/usr/local/go/*|/usr/mpi/*|/nix/store/*|/gnu/store/*|" \
    "/snap/*|/cvmfs/*|/opt/conda/*|/opt/rocm*|/opt/intel/*|/opt/nvidia/*|/opt/cray/*|/opt/amazon/*|/opt/hpcx/*|"    \
    "/opt/ohpc/*|/opt/rh/*|/opt/apps/*|/opt/software/*|/sw/*|*/opt/spack/*|*/spack-stage*|*/easybuild/*|"           \
    "*/software/*/*-GCC*|*/software/*/*-foss-*|*/software/*/*-gompi-*|*/software/*/*-intel-*|*/miniconda*/*|"       \
    "*/anaconda*/*|*/miniforge*/*|*/mambaforge/*|*/micromamba/*|*/.conda/*|*/conda/envs/*|*/.pixi/*|*/.pyenv/*|"    \
    "*/.venv/*|*/venv/bin/*|*/.local/bin/*|*/.rustup/*|*/.juliaup/*|*/.julia/artifacts/*|*/node_modules/*|"         \
    "*/.nvm/*|*/.sdkman/*|*/perlbrew/*"
/* The compiler copies this code into the user's binary. */
#define INLINED_SOURCES                                                                                      \
    "/rustc/*|/rust/deps/*|library/core/*|library/std/*|library/alloc/*|*/.cargo/registry/*|*/.cargo/git/*|" \
    "*/cargo/registry/*|*/include/c++/*|*/lib/gcc/*|*/lib/clang/*|*/sysroot/usr/*|*/sysdeps/*|*/libgcc/*|"   \
    "*/libgfortran/*|*/go/pkg/mod/*|*/vendor/*.go|vendor/*.go|*@v*/*.go|*@v*/*.s"
#define C_LIBRARIES "libc.so*|libc-2*|libpthread*|librt.so*|librt-2*|libdl.so*|ld-*.so*|[vdso]|linux-vdso*"
#define LANGUAGE_LIBRARIES "libm.so*|libm-2*|libstdc++*|libc++*|libgcc_s*|libgfortran*|libstd-*"
/* An environment can lie anywhere, so the libraries that jobs often take from one are known by name too. */
#define COMMON_LIBRARIES                                                                                         \
    "libgomp*|libomp.*|libomp-*|libiomp*|libtbb*|libmpi.*|libmpi_*|libmpich*|libmpifort*|libopen-*|libpmi*|"     \
    "mca_*.so|libmca_*|libucp.*|libucs.*|libuct*|libucc*|libfabric*|libpsm*|libevent*|libhwloc*|"                \
    "libopenblas*|libblas.*|libcblas.*|liblapack*|libblis*|libmkl_*|libfftw*|libhdf5*|libnetcdf*|libcuda*|"      \
    "libcublas*|libcudnn*|libcufft*|libnccl*|librccl*|libnvidia-*|libamdhip*|libhsa-*|libtorch*|libc10*|libz.*|" \
    "libzstd.*|liblzma.*|libbz2.*|libssl.*|libcrypto.*|libsqlite3.*|libffi.*|libexpat.*|libjpeg.*|libpng*|"      \
    "libarrow*|libR.so|libjvm.so"
#define INTERPRETERS "python|python2*|python3*|libpython*"
#define START_UP_FUNCTIONS                                                                                   \
    "_start|__libc_start*|start_thread|clone|clone3|__clone*|__GI___clone*|_dl_start*|std::rt::lang_start*|" \
    "execute_native_thread_routine|runtime.goexit*|runtime.main"
/* These are linked into the user's binary, often without a source file that would tell. */
#define RUNTIME_FUNCTIONS                                                                                   \
    "std::*|void std::*|__gnu_cxx::*|core::*|alloc::*|<std::*|<core::*|<alloc::*|__rust_*|"                 \
    "__popcount*|__*ti3|__*dc3|"                                                                            \
    "_gfortran_*|__libc_*|__GI_*|_IO_*|_int_malloc|_int_free*|__mem*|__str*_avx*|__str*_evex*|__str*_sse*|" \
    "__pthread_*|pthread_*|__futex_*|__lll_*|MPI_*|PMPI_*|MPIR_*|MPID*|GOMP_*|gomp_*|__kmp*|cudaStream*|"   \
    "cudaDevice*|cudaEvent*|cudaMemcpy*|cudaLaunch*|__cudart*|libcudart_*"
/* These are the folders at the top of Go's standard library. */
#define GO_STANDARD_ROOTS                                                                                             \
    "archive|bufio|bytes|cmp|compress|container|context|crypto|database|debug|embed|encoding|errors|expvar|flag|fmt|" \
    "go|hash|html|image|index|internal|io|iter|log|maps|math|mime|net|os|path|plugin|reflect|regexp|runtime|simd|"    \
    "slices|sort|strconv|strings|sync|syscall|testing|text|time|unicode|unique|vendor|weak"
/* Go's compiler makes these, and some of its assembly has no package. */
#define GO_SUPPORT_FUNCTIONS                                                                                    \
    "type:.*|type..*|go:*|aeshashbody|cmpbody|countbody|indexbody|indexbytebody|memeqbody|gcWriteBarrier|gogo|" \
    "gosave_systemstack_switch|callRet|setg_gcc|p256*Internal|_cgo_*|x_cgo_*|crosscall*"
#define WRAPPER_FILES                                                                                    \
    "<frozen runpy>|*/runpy.py|*/threading.py|*/selectors.py|*/queue.py|*/contextlib.py|*/functools.py|" \
    "*/multiprocessing/connection.py|*/multiprocessing/synchronize.py|*/_contextlib.py|*/torch/nn/modules/module.py"

struct frame_names frame_names(const struct profile_dictionary *dictionary, profile_id frame)
{
    const struct profile_frame *item = profile_frame(dictionary, frame);
    return (struct frame_names){profile_text(dictionary, item->function), profile_text(dictionary, item->file),
                                profile_text(dictionary, item->module), item->language == LANGUAGE_PYTHON};
}

bool is_in_c_library(struct frame_names frame)
{
    return matches_any(text_basename(frame.module), C_LIBRARIES);
}

static enum origin origin_of_python(struct frame_names frame)
{
    if (file_is_built_in(frame.file))
        return ORIGIN_BUILT_IN;
    /* cloudpickle gives "<dynamic-code>" to the user's functions. Other names in angle brackets are those of frozen
     * modules and of code that a library has generated. */
    bool is_own = *frame.file == '<'
                      ? matches_any(frame.file, "<string>|<stdin>|<dynamic-code>|<ipython-input-*|<python-input-*")
                      : *frame.file && !matches_any(frame.file, INSTALLED_PATHS);
    if (is_own)
        return ORIGIN_OWN;
    return matches_any(frame.file, WRAPPER_FILES) ? ORIGIN_PYTHON_WRAPPER : ORIGIN_PYTHON_LIBRARY;
}

void find_python_prefixes(const struct profile_dictionary *dictionary, struct name_list *prefixes)
{
    for (profile_id id = 1; id <= item_set_size(&dictionary->frames) && prefixes->count < MAX_PREFIXES; id++) {
        struct frame_names frame = frame_names(dictionary, id);
        const char *path = frame.is_python ? frame.file : frame.module, *end = strstr(path, "/lib/python3");
        if (!end)
            continue;
        char *prefix = xformat("%.*s/%s", (int)(end - path), path, strstr(end, "-packages/") ? "bin/" : "");
        name_list_add_once(prefixes, prefix);
        free(prefix);
    }
}

/* pip writes such a script for each command of a package. Its path is as it was typed, perhaps with "..", so only the
 * name of the environment's folder is compared. */
static bool is_entry_script(const char *file, const struct name_list *prefixes)
{
    const char *name = text_basename(file);
    ARRAY_EACH (prefix, *prefixes) {
        if (!text_ends_with(*prefix, "/bin/") || text_ends_with(name, ".py"))
            continue;
        const char *folder = memrchr(*prefix, '/', strlen(*prefix) - strlen("/bin/"));
        if (folder && (size_t)(name - file) >= strlen(folder) && text_starts_with(name - strlen(folder), folder))
            return true;
    }
    return false;
}

static bool is_beside_python(const char *module, const struct name_list *prefixes)
{
    ARRAY_EACH (prefix, *prefixes)
        if (matches_any(text_or(text_after_prefix(module, *prefix), ""), "lib/*|bin/*"))
            return true;
    return false;
}

/* Returns whether a Go function's name, such as encoding/json.Marshal, starts with a standard package. */
static bool is_in_standard_package(const char *name)
{
    /* A module's path may start with a host, such as go.uber.org. */
    size_t path = strcspn(name, "([ "), root = strcspn(name, memchr(name, '/', path) ? "/" : ".");
    char folder[16];
    if (root >= path || root >= sizeof(folder))
        return false;
    snprintf(folder, sizeof(folder), "%.*s", (int)root, name);
    return matches_any(folder, GO_STANDARD_ROOTS);
}

/* Go can be installed anywhere, and -trimpath leaves only the package's path of a file. */
static bool is_go_standard(struct frame_names frame)
{
    return matches_any(frame.function, GO_SUPPORT_FUNCTIONS) ||
           (is_in_standard_package(frame.function) &&
            (*frame.file != '/' || matches_any(frame.file, "*/src/*.go|*/src/*.s")));
}

enum origin origin_of(struct frame_names frame, const struct name_list *python_prefixes)
{
    if (frame.is_python)
        return is_entry_script(frame.file, python_prefixes) ? ORIGIN_PYTHON_WRAPPER : origin_of_python(frame);
    const char *name = text_basename(frame.module);
    if (matches_any(frame.function, START_UP_FUNCTIONS) || (!*frame.function && is_in_c_library(frame)))
        return ORIGIN_START_UP;
    bool is_system = is_in_c_library(frame) || matches_any(name, LANGUAGE_LIBRARIES "|" INTERPRETERS);
    bool is_installed = is_system || !*name || *frame.module == '[' || matches_any(name, COMMON_LIBRARIES) ||
                        matches_any(frame.module, INSTALLED_PATHS) || is_beside_python(frame.module, python_prefixes);
    if (!*frame.function)
        return is_installed ? ORIGIN_UNNAMED : ORIGIN_OWN_UNNAMED;
    if (is_installed)
        return is_system ? ORIGIN_SYSTEM : ORIGIN_LIBRARY;
    if (matches_any(frame.function, RUNTIME_FUNCTIONS) || is_go_standard(frame))
        return ORIGIN_SYSTEM;
    return matches_any(frame.file, INSTALLED_PATHS "|" INLINED_SOURCES) ? ORIGIN_LIBRARY : ORIGIN_OWN;
}

bool starts_worker(struct frame_names frame)
{
    return frame.is_python && matches_any(frame.function, "_bootstrap|*._bootstrap|spawn_main|main") &&
           matches_any(frame.file, "*/threading.py|*/multiprocessing/*.py|*/loky/backend/*.py") &&
           origin_of_python(frame) != ORIGIN_OWN;
}
