#!/bin/sh
set -eu
awk 'BEGIN {
  srand(3)
  for (i = 0; i < 7500; i++)
    printf "blade%03d show.sq%03d.sh%03d %d %s\n", rand() * 200, rand() * 90,
      rand() * 99, 60 + rand() * 4000, rand() < 0.04 ? "failed" : "done"
  for (s = 0; s < 90; s++)
    for (n = 0; n < 99; n += 3)
      printf "show.sq%03d.sh%03d\n", s, n > "billable.txt"
}' | gzip >tasks.log.gz
