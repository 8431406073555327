#!/bin/sh
# Records a small sweep, and adds it up by tag: once for the terminal, and once as a table for a paper.
set -eu
for level in 1 9; do
    for count in 100000 200000; do
        jobmeter run --quiet --name sweep --tag "level=$level" --tag "count=$count" \
            -- sh -c "seq $count | gzip -$level >/dev/null"
    done
done
jobmeter report sweep --group-by tag:level --price-factor 0.25 --price-unit EUR
jobmeter report sweep --tag level=9 -o sweep.tex
