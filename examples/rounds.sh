#!/bin/sh
# Measures two levels of compression, three rounds each after a warm-up, and shows whether they differ.
set -eu
for level in 1 9; do
    jobmeter run --name "gzip-$level" --rounds 3 --warmup-rounds 1 -- sh -c "seq 300000 | gzip -$level >/dev/null"
done
jobmeter compare gzip-1 gzip-9
