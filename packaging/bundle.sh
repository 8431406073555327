#!/usr/bin/env bash
# Usage: packaging/bundle.sh PREFIX CONDA INIH
# Makes an installation stand alone: adds the libraries that its programs need, their data and their licences.
set -euo pipefail
export LC_ALL=C
prefix=$1 conda=$2 inih=$3
libexec=$prefix/libexec/jobmeter
notices=$prefix/share/doc/jobmeter/third-party
patchelf=$conda/bin/patchelf
# What the user's machine provides: glibc, and for gather its MPI.
PROVIDED='^(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|util|mpi)\.so\..*)$'

fail() {
    echo "bundle.sh: $*" >&2
    exit 1
}

# add_notices FILE: the licence of the package that has this file of $conda, and the recipe, which names its source.
add_notices() {
    local record name unpacked
    record=$(grep --files-with-matches --fixed-strings "\"$1\"" "$conda"/conda-meta/*.json | head -n 1)
    name=$(jq -r .name "$record")
    [ ! -d "$notices/$name" ] || return 0
    unpacked=$(jq -r .extracted_package_dir "$record")
    mkdir -p "$notices/$name"
    case $name in
    libfreetype*) cp -r "$(jq -r .extracted_package_dir "$conda"/conda-meta/freetype-*.json)"/info/licenses/. "$notices/$name" ;;
    libgcc | libstdcxx) cp "$unpacked"/share/licenses/*/* /usr/share/common-licenses/GPL-3 "$notices/$name" ;;
    *) cp -rL "$unpacked"/info/licenses/. "$notices/$name" || fail "$name has no licence text" ;;
    esac
    tar --create --gzip --owner=0 --group=0 --file "$notices/$name/recipe.tar.gz" -C "$unpacked/info" recipe
    jq -r '"\(.name) \(.version) (conda-forge, \(.build)): \(.license)"' "$record" >>"$notices/index.txt"
}

# add_debian_notices NAME PACKAGE LICENCE
add_debian_notices() {
    install -D -m 644 "/usr/share/doc/$2/copyright" "$notices/$1/copyright"
    echo "$1 $(dpkg-query --show --showformat '${Version}' "$2") (Debian): $3" >>"$notices/index.txt"
}

# blank_out FOLDER FILE: conda's libraries look for settings and plugins under the folder of the build, which on another
# machine could be anyone's. As many slashes leave only root's folders.
blank_out() {
    perl -0777 -i -pe 'BEGIN { $folder = shift } s/\Q$folder\E/"\/" x length $folder/ge' "$1" "$2"
}

add_libraries_of() {
    local name copy
    for name in $("$patchelf" --print-needed "$1"); do
        copy=$libexec/lib/$name
        if [[ $name =~ $PROVIDED ]] || [ -e "$copy" ]; then
            continue
        elif [ -e "$inih/lib/$name" ]; then
            install -m 644 "$inih/lib/$name" "$copy"
            add_debian_notices inih libinih1 BSD-3-Clause
        else
            install -m 644 "$conda/lib/$name" "$copy"
            add_notices "lib/$name"
            "$conda/bin/$(uname -m)-conda-linux-gnu-strip" --strip-unneeded "$copy"
        fi
        blank_out "$conda" "$copy"
        # shellcheck disable=SC2016 # For the loader.
        "$patchelf" --force-rpath --set-rpath '$ORIGIN' "$copy"
        add_libraries_of "$copy"
    done
}

mkdir -p "$libexec"/{lib,fonts} "$notices"
for program in "$prefix"/bin/* "$libexec"/jobmeter-*; do
    add_libraries_of "$program"
    # RPATH outranks the LD_LIBRARY_PATH that a site's modules set. But it would also apply to all that MPI loads.
    kind=(--force-rpath)
    [[ $program != */jobmeter-gather-* ]] || kind=()
    "$patchelf" --remove-rpath "$program"
    blank_out "${conda%/*}" "$program"
    "$patchelf" "${kind[@]}" --set-rpath "\$ORIGIN/$(realpath --relative-to "${program%/*}" "$libexec/lib")" "$program"
done
for library in "$prefix"/lib/libjobmeter.so.0.* "$libexec/python/jobmeter/libjobmeter.so.0"; do
    "$patchelf" --remove-rpath "$library"
    blank_out "${conda%/*}" "$library"
done

# These two are compiled into the programs.
add_debian_notices uthash uthash-dev BSD-1-Clause
add_debian_notices libiberty libiberty-dev "GPL-2.0-or-later and LGPL-2.0-or-later, its demanglers with an exception for linking"

# Compute nodes and containers often have no font.
install -m 644 "$conda/fonts/DejaVuSans.ttf" "$(dirname "$0")/fonts.conf" "$libexec/fonts"
add_notices fonts/DejaVuSans.ttf

sort -o "$notices/index.txt" "$notices/index.txt"
chmod -R u+w,go+rX,go-w "$prefix"
