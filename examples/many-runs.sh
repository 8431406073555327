#!/bin/sh
# Records a small sweep whose runs score themselves, finds the best, and adds it up: for the terminal, and for a paper.
set -eu
for level in 1 9; do
    for seed in 1 2; do
        # shellcheck disable=SC2016 # The job's shell expands it.
        jobmeter run --quiet --name sweep --tag "level=$level" --tag "seed=$seed" \
            -- sh -c 'jobmeter mark result bytes "$(seq "$2" 7 1000000 | gzip "-$1" | wc -c)"' sh "$level" "$seed"
    done
done
jobmeter list sweep --sort +bytes
jobmeter report sweep --group-by level --sort +bytes --price-factor 0.25 --price-unit EUR
jobmeter report sweep --tag level=9 -o sweep.tex
