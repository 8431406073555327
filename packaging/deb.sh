#!/usr/bin/env bash
# Builds dist/jobmeter_VERSION_ARCH.deb. DEBFULLNAME and DEBEMAIL name its maintainer; by default the last committer.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/../scripts/setup.sh"
cd "$ROOT"
ensure "command -v dh|debhelper|debhelper" "command -v lintian|lintian|lintian" \
    "dpkg -s build-essential|build-essential|make"

work=$BUILD/package/deb
maintainer="${DEBFULLNAME:-$(git log -1 --format=%cn)} <${DEBEMAIL:-$(git log -1 --format=%ce)}>"
rm -rf "$work"
mkdir -p "$work/jobmeter" dist
git ls-files -z --cached --others --exclude-standard | tar --null --files-from - --create | tar --extract -C "$work/jobmeter"
cp -r packaging/debian "$work/jobmeter"
# Debian has no package of d3-flame-graph, and its builds are not meant to use the network.
ensure_page_libraries
mkdir "$work/jobmeter/build"
cp -rH "$BUILD/flame-graph" "$work/jobmeter/build"
printf 'jobmeter (%s) unstable; urgency=medium\n\n  * Built from commit %s.\n\n -- %s  %s\n' "$(project_version)" \
    "$(git rev-parse --short HEAD)" "$maintainer" "$(git log -1 --format=%cD)" >"$work/jobmeter/debian/changelog"

cd "$work/jobmeter"
{ head -n 1 "$ROOT/packaging/debian/control" && echo "Maintainer: $maintainer" &&
    tail -n +2 "$ROOT/packaging/debian/control"; } >debian/control
note "Building the .deb; see $work/build.log"
DEB_BUILD_OPTIONS="noautodbgsym ${DEB_BUILD_OPTIONS-}" logged "$work/build.log" dpkg-buildpackage --build=binary --no-sign
rm -f "$ROOT"/dist/*.deb
mv "$work"/jobmeter_*.deb "$ROOT/dist"
rm -rf "$work/jobmeter"
