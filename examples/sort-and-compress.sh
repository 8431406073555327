#!/bin/sh
# A small real job: makes a file of numbers, sorts it in memory, then compresses and checks it.
set -eu
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

seq 1 4000000 | shuf >"$folder/numbers"
sort -n --buffer-size=256M "$folder/numbers" >"$folder/sorted"
gzip "$folder/sorted"
sync "$folder/sorted.gz"
echo "sorted $(gzip -dc "$folder/sorted.gz" | wc -l) numbers"
