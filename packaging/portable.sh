#!/usr/bin/env bash
# Builds the tarball and the wheel for glibc 2.28 into dist/, with conda-forge's compiler, sysroot and libraries.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/../scripts/setup.sh"
cd "$ROOT"
command -v micromamba >/dev/null || { note "The portable packages need micromamba on the PATH." && exit 1; }
ensure "command -v jq|jq|jq"

machine=$(uname -m)
platform=linux-${machine/x86_64/64}
work=$BUILD/package
conda=$work/conda

# ensure_conda FOLDER WORD...
ensure_conda() {
    local folder=$1
    shift
    if [ "$(cat "$folder/installed.txt" 2>/dev/null)" != "$*" ]; then
        note "Installing with micromamba into $folder: $*"
        rm -rf "$folder"
        micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@" >&2
        echo "$*" >"$folder/installed.txt"
    fi
}

# describe NAME PREFIX LIBRARY, for pkg-config
describe() {
    printf 'Name: %s\nDescription:\nVersion: 0\nCflags: -I"%s/include"\nLibs: -L"%s/lib" -l%s\n' "$1" "$2" "$2" "$3" \
        >"$work/pkgconfig/$1.pc"
}

# HDF5 2 would bring Amazon's SDK along. expat, freetype, glib and xorgproto are only for cairo's pkg-config file.
ensure_conda "$conda" "gcc_impl_$platform=14" "sysroot_$platform=2.28" patchelf wheel jansson zlib libutf8proc cairo \
    'hdf5=1.14.*=nompi*' libcurl libmicrohttpd ncurses elfutils font-ttf-dejavu-sans-mono expat freetype glib xorg-xorgproto
# These are only linked against, since gather must use the site's own. Later versions keep their interface.
ensure_conda "$work/openmpi" --no-deps 'openmpi=4.1.*=h*'
ensure_conda "$work/mpich" --no-deps 'mpich=3.*=h*'
# conda-forge has no inih, uthash or libiberty. This machine's ask little of glibc, which the checks confirm.
mkdir -p "$work"/{pkgconfig,inih/lib,inih/include,static}
cp -rp /usr/include/{uthash.h,utlist.h,libiberty} "$(cc -print-file-name=libiberty.a)" "$work/static"
cp -P "$(pkg-config --variable=libdir inih)"/libinih.so* "$work/inih/lib"
cp -p "$(pkg-config --variable=includedir inih)/ini.h" "$work/inih/include"
describe inih "$work/inih" inih
describe hdf5 "$conda" hdf5
describe libdw "$conda" dw
describe ompi-c "$work/openmpi" mpi
describe mpich "$work/mpich" mpi

note "Building the portable packages; see $work/portable.log"
stage=$work/stage
rm -rf "$stage" dist/*.whl dist/*.tar.gz
mkdir -p "$stage" dist
CC=$conda/bin/$machine-conda-linux-gnu-gcc PKG_CONFIG_PATH='' \
    PKG_CONFIG_LIBDIR=$work/pkgconfig:$conda/lib/pkgconfig:$conda/share/pkgconfig \
    CFLAGS="-O2 -fPIE -fstack-protector-strong -D_FORTIFY_SOURCE=2" \
    LDFLAGS="-Wl,-z,relro,--as-needed,--allow-shlib-undefined" \
    logged "$work/portable.log" "$VENV/bin/pip" wheel --verbose --no-deps --no-build-isolation --wheel-dir "$stage" \
    -Cbuild-dir="$work/portable" -Ccmake.build-type=None -Cinstall.strip=true -Ccmake.define.JOBMETER_WERROR=ON \
    -Ccmake.define.CMAKE_INCLUDE_PATH="$work/static" -Ccmake.define.CMAKE_LIBRARY_PATH="$work/static" \
    -Ccmake.define.CMAKE_C_LINK_FLAGS=-pie -Ccmake.define.CMAKE_C_STANDARD_LIBRARIES="$conda/lib/libiconv.so" .

name=jobmeter-$(project_version)
cmake --install "$work/portable" --prefix "$stage/$name" --component Unspecified --strip >/dev/null
packaging/bundle.sh "$stage/$name" "$conda" "$work/inih"
tar --create --gzip --owner=0 --group=0 --numeric-owner --sort=name --file "dist/$name-linux-$machine.tar.gz" -C "$stage" "$name"

# The wheel's prefix is the tarball's. A wheel holds no links, so those become copies.
"$conda/bin/wheel" unpack --dest "$stage/wheel" "$stage"/*.whl >/dev/null
cp --recursive --dereference "$stage/$name"/. "$stage/wheel/$name/$name.data/data"
cp "$stage/$name/lib/libjobmeter.so.0" "$stage/wheel/$name/jobmeter"
sed -i "s/^Tag: .*/Tag: py3-none-manylinux_2_28_$machine/" "$stage/wheel/$name/$name.dist-info/WHEEL"
"$conda/bin/wheel" pack --dest-dir dist "$stage/wheel/$name" >/dev/null
rm -rf "$stage"
