#!/bin/sh
set -eu

predict() {
  awk -v port="$1" 'BEGIN {
    srand(port)
    count = split("28.9841 30.0 28.4397 30.0821 15.0411 13.9430 14.9589 13.3987", speed)
    for (k = 1; k <= count; k++) {
      speed[k] *= atan2(0, -1) / 180
      height[k] = rand() * 2 / k
      phase[k] = rand() * 6.283
    }
    for (minute = 0; minute < 525600; minute += 6) {
      level = 0
      for (k = 1; k <= count; k++)
        level += height[k] * cos(speed[k] * minute / 60 - phase[k])
      printf "%d %.2f\n", minute, level
    }
  }'
}

if [ $# -eq 1 ]; then
  predict "$1" | zstd -q >"tables/port$1.zst"
  exit
fi
mkdir -p tables
seq 66 | xargs -n 1 -P "$(nproc)" sh "$0"
sha256sum tables/*.zst >SHA256SUMS
wc -l <SHA256SUMS
