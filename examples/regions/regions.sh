#!/bin/sh
# jobmeter run examples/regions/regions.sh
set -eu
for _ in 1 2 3 4 5 6 7 8 9 10; do
    jobmeter mark begin solve
    seq 1000000 | cksum >/dev/null
    jobmeter mark end solve
    jobmeter mark count terms 1000000
done
