#!/bin/sh
# jobmeter run examples/regions/regions.sh
set -eu
for _ in 1 2 3 4 5 6 7 8 9 10; do
    jobmeter mark begin solve
    answer=$(seq 1000000 | grep -c 7)
    jobmeter mark count terms 1000000
    jobmeter mark end solve
done
jobmeter mark result answer "$answer"
