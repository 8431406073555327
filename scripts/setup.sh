# shellcheck shell=bash
# Shared by the scripts here: finds what is missing, and installs it or names it.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=$ROOT/build
VENV=$BUILD/venv

# Each need is "how to check for it|Debian and Ubuntu|Fedora and RHEL".
BUILD_NEEDS=(
    "command -v cc|gcc|gcc"
    "test -e /usr/include/stdio.h|libc6-dev|glibc-devel"
    "command -v make|make|make"
    "command -v cmake|cmake|cmake"
    "command -v pkg-config|pkg-config|pkgconf-pkg-config"
    "pkg-config --exists jansson|libjansson-dev|jansson-devel"
    "pkg-config --exists inih|libinih-dev|inih-devel"
    "pkg-config --exists zlib|zlib1g-dev|zlib-devel"
    "pkg-config --exists libutf8proc|libutf8proc-dev|utf8proc-devel"
    "cc -E -include uthash.h -x c /dev/null|uthash-dev|uthash-devel"
)
NPM_NEEDS=("command -v node|nodejs|nodejs" "command -v npm|npm|npm")
PLOT_NEED="pkg-config --exists cairo|libcairo2-dev|cairo-devel"
HDF5_NEED="if ! pkg-config --exists hdf5; then test -e /usr/include/hdf5.h; fi|libhdf5-dev|hdf5-devel"
CURL_NEED="pkg-config --exists libcurl|libcurl4-openssl-dev|libcurl-devel"
HTTP_NEED="pkg-config --exists libmicrohttpd|libmicrohttpd-dev|libmicrohttpd-devel"
TERMINAL_NEED="pkg-config --exists ncursesw|libncurses-dev|ncurses-devel"
NATIVE_NEEDS=(
    "pkg-config --exists libdw|libdw-dev|elfutils-devel"
    "cc -x c -o /dev/null - -liberty <<<'int main(void) {}'|libiberty-dev|binutils-devel"
)
# shellcheck disable=SC2034 # For the scripts that include this one.
TEST_NEEDS=(
    "pkg-config --exists cmocka|libcmocka-dev|libcmocka-devel"
    "python3 -c 'import ensurepip'|python3-venv|python3"
    "cc -fsanitize=address,undefined -x c -o /dev/null - <<<'int main(void) {}'|gcc|libasan libubsan libasan-static libubsan-static"
    "command -v g++|g++|gcc-c++"
    "command -v gfortran|gfortran|gcc-gfortran"
    "command -v shellcheck|shellcheck|ShellCheck"
    "command -v unshare|util-linux|util-linux"
    "command -v pkill|procps|procps-ng"
    "command -v git|git|git"
    "test -n \"\$(find /usr/lib/llvm-* /usr/lib/clang -name 'libclang_rt.fuzzer*')\"|libclang-rt-dev|compiler-rt"
    "test -e /usr/share/i18n/locales/de_DE|locales|glibc-locale-source"
    "command -v curl|curl|curl"
    "command -v chromium|chromium|chromium"
    "command -v pdftotext|poppler-utils|poppler-utils"
    "$PLOT_NEED"
    "$CURL_NEED"
    "$HTTP_NEED"
    "$TERMINAL_NEED"
    "command -v openssl|openssl|openssl"
    "command -v tmux|tmux|tmux"
    "command -v zsh|zsh|zsh"
    "test -e /usr/share/bash-completion/bash_completion|bash-completion|bash-completion"
    "command -v mandb|man-db|man-db"
    "command -v ip|iproute2|iproute"
    "command -v systemd-analyze|systemd|systemd"
    "$HDF5_NEED"
    "${NATIVE_NEEDS[@]}"
)
MPI_NEEDS=(
    "command -v mpirun.openmpi|openmpi-bin|openmpi"
    "pkg-config --exists ompi-c|libopenmpi-dev|openmpi-devel"
    "command -v mpirun.mpich|mpich|mpich"
    "pkg-config --exists mpich|libmpich-dev|mpich-devel"
)
# The tests start these themselves, by Debian's names.
CLUSTER_NEEDS=(
    "test -x /usr/sbin/ip|iproute2|iproute"
    "compgen -G '/usr/lib/*/faketime'|libfaketime|libfaketime"
    "${MPI_NEEDS[@]}"
    "test -x /usr/sbin/munged|munge|munge"
    "test -x /usr/sbin/slurmctld|slurmctld|slurm-slurmctld"
    "test -x /usr/sbin/slurmd|slurmd|slurm-slurmd"
    "command -v srun|slurm-client|slurm"
)
# The guest of scripts/test-kernel sees the host's /usr, and so runs the host's systemd and tools.
GUEST_NEEDS=(
    "command -v qemu-system-x86_64|qemu-system-x86|qemu-system-x86"
    "command -v cpio|cpio|cpio"
    "test -x /usr/sbin/depmod|kmod|kmod"
    "test -x /usr/sbin/mkfs.ext4|e2fsprogs|e2fsprogs"
    "test -x /usr/lib/systemd/systemd|systemd|systemd"
    "test -e /usr/lib/systemd/system/dbus.socket|dbus|dbus"
    "test -x /usr/sbin/tc|iproute2|iproute-tc"
)

note() {
    printf '%s\n' "$*" >&2
}

# logged FILE COMMAND...: shows the end of the output only if the command fails.
logged() {
    "${@:2}" >"$1" 2>&1 || { tail -n 40 "$1" >&2 && return 1; }
}

project_version() {
    sed -n 's/^project(jobmeter VERSION \([0-9.]*\).*/\1/p' "$ROOT/CMakeLists.txt"
}

apt_install() {
    local as_root=()
    if [ "$(id -u)" -ne 0 ]; then
        sudo -n true 2>/dev/null || return 1
        as_root=(sudo -n)
    fi
    note "Installing with apt-get: $*"
    # An unreachable source need not matter, so only the installation decides.
    "${as_root[@]}" apt-get update -qq >&2 || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

ensure() {
    local need check debian fedora for_debian=() for_fedora=()
    for need in "$@"; do
        IFS='|' read -r check debian fedora <<<"$need"
        if ! eval "$check" >/dev/null 2>&1; then
            for_debian+=("$debian")
            for_fedora+=("$fedora")
        fi
    done
    if [ ${#for_debian[@]} -eq 0 ] || { command -v apt-get >/dev/null && apt_install "${for_debian[@]}"; }; then
        return 0
    fi
    note "Some packages are missing, and cannot be installed from here. Install them, and run this again:"
    note "  Debian, Ubuntu:  sudo apt-get install ${for_debian[*]}"
    note "  Fedora, RHEL:    sudo dnf install ${for_fedora[*]}"
    return 1
}

# ensure_server PACKAGE: unpacks Debian's package into the build folder, since installing it would start a service.
ensure_server() {
    local folder=$BUILD/servers
    if command -v "$1" >/dev/null || [ -x "$folder/usr/bin/$1" ]; then
        return 0
    fi
    note "Unpacking into $folder: $1"
    mkdir -p "$folder"
    # Installing nothing fetches the lists of packages.
    (cd "$folder" && { apt-get download -qq "$1" 2>/dev/null || { apt_install && apt-get download -qq "$1"; }; } &&
        dpkg-deb --extract "$1"_*.deb . && rm "$1"_*.deb) || { note "Put $1 on the PATH, and run this again." && return 1; }
}

# ensure_python VENV REQUIREMENTS
ensure_python() {
    if ! cmp -s "$2" "$1/installed.txt"; then
        note "Installing with pip into $1: $(grep -v '^#' "$2" | tr '\n' ' ')"
        python3 -m venv "$1"
        "$1/bin/pip" install --quiet --disable-pip-version-check --requirement "$2" >&2
        cp "$2" "$1/installed.txt"
    fi
}

# ensure_off_path NAME [PIP OPTION...]: for the reference tools and mpi4py, which only some tests may import.
ensure_off_path() {
    local wanted=$ROOT/tests/requirements-$1.txt folder=$VENV/$1
    if ! cmp -s "$wanted" "$folder/installed.txt"; then
        note "Installing $1 with pip into $folder"
        "$VENV/bin/pip" install --quiet --disable-pip-version-check --no-deps --upgrade --target "$folder" \
            --requirement "$wanted" "${@:2}" >&2
        cp "$wanted" "$folder/installed.txt"
    fi
}

# ensure_npm FOLDER PACKAGE@VERSION...
ensure_npm() {
    local folder=$1
    shift
    ensure "${NPM_NEEDS[@]}"
    if [ "$(cat "$folder/installed.txt" 2>/dev/null)" != "$*" ]; then
        note "Installing with npm into $folder: $*"
        mkdir -p "$folder"
        npm install --prefix "$folder" --loglevel error --no-audit --no-fund --ignore-scripts --save-exact "$@" >&2
        echo "$*" >"$folder/installed.txt"
    fi
}

# Only Debian and its kin have a package of it.
ensure_dygraphs() {
    if [ -e /usr/share/javascript/dygraphs/dygraph.min.js ] || [ -e "$BUILD/dygraphs/installed.txt" ]; then
        return 0
    fi
    { command -v apt-get >/dev/null && apt_install libjs-dygraphs; } || ensure_npm "$BUILD/dygraphs" dygraphs@2.2.1
}

# The libraries that the build embeds in the reports' pages.
ensure_page_libraries() {
    local packages
    ensure_dygraphs
    mapfile -t packages <"$ROOT/web/flame-graph-packages.txt"
    ensure_npm "$BUILD/flame-graph" "${packages[@]}"
}

# Debian starts a server as it installs it, so those that were not here before are switched off again.
ensure_cluster() {
    local service new=()
    for service in munge slurmctld slurmd; do
        [ -e "/lib/systemd/system/$service.service" ] || new+=("$service")
    done
    ensure "${CLUSTER_NEEDS[@]}" || return 1
    if [ ${#new[@]} -gt 0 ] && [ -d /run/systemd/system ]; then
        systemctl disable --now --no-ask-password "${new[@]}" 2>/dev/null || sudo -n systemctl disable --now "${new[@]}"
    fi
}

# Unpacks Debian's kernel and the guest's servers into the build folder, since installing them would change the host.
ensure_guest() {
    local folder=$BUILD/guest image package part
    ensure "${GUEST_NEEDS[@]}"
    if [ -e "$folder/installed.txt" ]; then
        return 0
    fi
    # Installing nothing fetches the lists of packages.
    apt_install || true
    image=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ {print $2}')
    note "Unpacking into $folder: $image, BusyBox, the NFS server and Slurm"
    rm -rf "$folder"
    mkdir -p "$folder/packages/partial" "$folder/root/usr"
    # This fetches only what the host lacks.
    logged "$folder/apt.log" apt-get install --yes --no-install-recommends --download-only -o Debug::NoLocking=1 \
        -o "Dir::Cache::archives=$folder/packages" nfs-kernel-server slurmd slurmctld slurm-client munge
    (cd "$folder/packages" && logged "$folder/apt.log" apt-get download "$image" busybox-static)
    for package in "$folder"/packages/*.deb; do
        dpkg-deb --extract "$package" "$folder/root"
    done
    /usr/sbin/depmod --basedir "$folder/root" "${image#linux-image-}"
    for part in bin sbin lib; do
        if [ -d "$folder/root/$part" ]; then
            cp --archive --link "$folder/root/$part" "$folder/root/usr/"
            rm -r "${folder:?}/root/$part"
        fi
    done
    rm -r "$folder/packages"
    echo "${image#linux-image-}" >"$folder/installed.txt"
}

# PyPI's PyTorch for Linux brings gigabytes of CUDA, so the CPU build comes from conda-forge.
find_torch() {
    if python3 -c 'import torch' 2>/dev/null; then
        command -v python3
    elif [ -x "$BUILD/torch/bin/python" ]; then
        echo "$BUILD/torch/bin/python"
    elif command -v micromamba >/dev/null; then
        note "Installing with micromamba into $BUILD/torch: pytorch-cpu"
        micromamba create --yes --quiet --prefix "$BUILD/torch" --channel conda-forge python=3.11 pytorch-cpu numpy >&2
        echo "$BUILD/torch/bin/python"
    else
        note "The PyTorch jobs are skipped. Install PyTorch or micromamba, or set TORCH_PYTHON."
    fi
}

# A Python with the libraries that the diagnosis has advice for, beside that PyTorch.
find_job_python() {
    local folder=$BUILD/job-python torch
    torch=$(find_torch)
    [ -x "$folder/bin/python" ] || "${torch:-python3}" -m venv --system-site-packages "$folder"
    "$folder/bin/pip" install --quiet --disable-pip-version-check --requirement "$ROOT/tests/requirements-jobs.txt" >&2
    echo "$folder/bin/python"
}

# The profile reads each of these in its own way. A name that ends in t is a free-threaded build.
ensure_pythons() {
    local version folder build
    if ! command -v micromamba >/dev/null; then
        note "The profile is tested only on the Pythons that are installed. Install micromamba to test 3.8 to 3.14."
        return 0
    fi
    for version in 3.8 3.9 3.10 3.11 3.12 3.13 3.13t 3.14 3.14t; do
        folder=$BUILD/pythons/$version build=
        [[ $version != *t ]] || build="=*_cp${version/./}"
        if [ ! -x "$folder/bin/python" ]; then
            note "Installing with micromamba into $folder: Python $version"
            micromamba create --yes --quiet --prefix "$folder" --channel conda-forge "python=${version%t}.*$build" >&2 ||
                note "The tests on Python $version are skipped."
        fi
    done
}

# find_program PROGRAM PACKAGE: on the PATH, or else from conda-forge, for programs that Debian lacks.
find_program() {
    local folder=$BUILD/$1
    if ! command -v "$1"; then
        if [ ! -x "$folder/bin/$1" ] && command -v micromamba >/dev/null; then
            note "Installing with micromamba into $folder: $2"
            micromamba create --yes --quiet --prefix "$folder" --channel conda-forge "$2" >&2 || true
        fi
        command -v "$folder/bin/$1" || note "The tests of $1 are skipped. Put it on the PATH."
    fi
}

# ensure_deepspeed PYTHON: beside that PyTorch. Its setup imports torch, and would otherwise fetch another.
ensure_deepspeed() {
    local folder=$BUILD/deepspeed pip=("$1" -m pip install --quiet --disable-pip-version-check --target "$BUILD/deepspeed")
    if [ ! -d "$folder/deepspeed" ]; then
        note "Installing with pip into $folder: deepspeed"
        "${pip[@]}" einops hjson msgpack packaging psutil py-cpuinfo pydantic tqdm >&2 &&
            "${pip[@]}" --no-deps --no-build-isolation deepspeed >&2
    fi
}

# build_in FOLDER [CMAKE OPTION...]
build_in() {
    local folder=$1
    shift
    mkdir -p "$folder"
    if ! { cmake -S "$ROOT" -B "$folder" "$@" && cmake --build "$folder" --parallel "$(nproc)"; } >"$folder/build.log" 2>&1; then
        grep -v -E '^\[ *[0-9]+%\]' "$folder/build.log" >&2
        return 1
    fi
}

build_program() {
    ensure "${BUILD_NEEDS[@]}"
    ensure_page_libraries
    ensure "$PLOT_NEED" || note "Going on without it: only the png and svg formats need cairo."
    ensure "$CURL_NEED" || note "Going on without it: only fleet and fit need libcurl."
    ensure "$HTTP_NEED" "$TERMINAL_NEED" || note "Going on without them: only the servers and top need them."
    ensure "$HDF5_NEED" || note "Going on without it: only perun's HDF5 files need it."
    ensure "${NATIVE_NEEDS[@]}" || note "Going on without them: only the profile's native stacks need them."
    build_in "$BUILD"
}

# The tools in which the costly tests open the profile's formats.
ensure_profile_tools() {
    ensure "command -v go|golang-go|golang" \
        "perl -MDevel::NYTProf::Core -e 1|libdevel-nytprof-perl|perl-Devel-NYTProf" ||
        note "Going on without them: the tests of pprof and flamegraph.pl will be skipped."
    ensure_off_path perfetto-ui
}

# A costly test typesets the LaTeX table.
ensure_latex() {
    ensure "command -v pdflatex|texlive-latex-base|texlive-latex" ||
        note "Going on without it: the LaTeX table will not be typeset."
}

# The program together with the unit tests, stand-ins and workloads.
build_for_tests() {
    ensure "${BUILD_NEEDS[@]}" "${TEST_NEEDS[@]}"
    ensure_cluster || note "Going on without them: the tests on several hosts will be skipped."
    ensure_page_libraries
    ensure_server prometheus
    ensure_python "$VENV" "$ROOT/tests/requirements.txt"
    ensure_off_path perun
    ensure_off_path mpi4py
    ensure_off_path analyzer --ignore-requires-python
    build_in "$BUILD" -DJOBMETER_TESTS=ON -DJOBMETER_WERROR=ON
}
