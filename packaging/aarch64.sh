#!/usr/bin/env bash
# Gets a cross compiler, qemu and Debian's arm64 libraries. Those are unpacked into build/package/aarch64, so that the
# machine's own packages stay as they are. packaging/aarch64.cmake is the toolchain file that uses them.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/../scripts/setup.sh"
ensure "command -v aarch64-linux-gnu-gcc|gcc-aarch64-linux-gnu|gcc-aarch64-linux-gnu" \
    "command -v qemu-aarch64|qemu-user|qemu-user"

root=$BUILD/package/aarch64
wanted=(libc6-dev libjansson-dev libinih-dev zlib1g-dev libutf8proc-dev libcairo2-dev libhdf5-dev libcurl4-openssl-dev
    libmicrohttpd-dev libncurses-dev libdw-dev libiberty-dev uthash-dev)
[ "$(cat "$root/installed.txt" 2>/dev/null)" != "${wanted[*]}" ] || exit 0

note "Unpacking for arm64 into $root: ${wanted[*]}"
rm -rf "$root"
mkdir -p "$root"/apt/{lists,archives}/partial
touch "$root/apt/status"
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State=$root/apt"
    -o "Dir::State::status=$root/apt/status" -o "Dir::Cache=$root/apt" -o "APT::Sandbox::User=$(id -un)")
# An unreachable source need not matter, so only the download decides.
"${apt[@]}" update || true
"${apt[@]}" install --yes --download-only --no-install-recommends "${wanted[@]}"
for package in "$root"/apt/archives/{lib,linux-libc,zlib,uthash,uuid,nettle,x11proto,xtrans,comerr}*.deb; do
    [ ! -e "$package" ] || dpkg-deb --extract "$package" "$root"
done
rm -rf "$root/apt"
find "$root" -type l -lname '/*' -exec sh -c 'ln -sfn "$0$(readlink "$1")" "$1"' "$root" {} \;
# The package's script would make this link.
ln -s hdf5-serial.pc "$root/usr/lib/aarch64-linux-gnu/pkgconfig/hdf5.pc"
echo "${wanted[*]}" >"$root/installed.txt"
