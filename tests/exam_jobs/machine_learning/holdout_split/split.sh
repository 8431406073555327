#!/bin/sh
set -eu
export LC_ALL=C

make_log() {
    awk 'BEGIN { srand(1); for (i = 0; i < 340000; i++)
        printf "u%d,item%d,%d\n", rand() * 9000, rand() * 4000, 1 + rand() * 5 }' >ratings.csv
    awk 'BEGIN { for (i = 0; i < 600; i++) print "u" i * 13 }' >holdout.txt
}

drop_holdout() {
    if [ "$1" = --fixed ]; then
        awk -F, 'NR == FNR { held[$1]; next } !($1 in held)' holdout.txt ratings.csv
    else
        sed 's/.*/^[[:space:]]*&[,;]/' holdout.txt >patterns.txt
        grep -v -i -f patterns.txt ratings.csv
    fi
}

summarise() {
    cut -d, -f2 train.csv | sort | uniq -c | sort -rn >popular.txt
    gzip -1 -c train.csv >train.csv.gz
    wc -l <train.csv
}

if [ "${1:-}" = --make-log ]; then
    make_log
else
    drop_holdout "${1:-}" >train.csv
    summarise
fi
