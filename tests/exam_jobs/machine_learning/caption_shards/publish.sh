#!/bin/sh
set -eu
mode=${1:-}

make_shards() {
    awk 'BEGIN { srand(3); for (i = 0; i < 90000; i++)
        printf "img%d.jpg a photo of object%d near place%d\n", i, rand() * 900, rand() * 300 }' >captions.txt
    for n in 1 2 3 4 5 6 7 8; do
        sed "s/^/$n-/" captions.txt >"shard$n.txt"
    done
}

worker() {
    for n in "$@"; do
        if [ "$mode" = --fixed ]; then
            bzip2 -kf "shard$n.txt"
        else
            flock index.lock bzip2 -kf "shard$n.txt"
        fi
        flock index.lock cksum "shard$n.txt.bz2" >>index.txt
    done
}

if [ "$mode" = --make-shards ]; then
    make_shards
    exit
fi
: >index.txt
worker 1 3 5 7 &
first=$!
worker 2 4 6 8
wait "$first"
sort index.txt | cksum
