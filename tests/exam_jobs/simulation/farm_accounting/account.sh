#!/bin/sh
set -eu
export LC_ALL=C.UTF-8
syntax=-E
if [ "${1:-}" = --fixed ]; then
  syntax=-F
fi

billable_tasks() {
  grep "$syntax" -w -f billable.txt tasks.log
}

hours_by_shot() {
  awk '$4 == "done" { seconds[$2] += $3 }
    END { for (shot in seconds) printf "%s %.2f\n", shot, seconds[shot] / 3600 }'
}

failures_by_blade() {
  awk '$4 == "failed" { print $1 }' tasks.log | sort | uniq -c | sort -rn
}

gzip -dc tasks.log.gz >tasks.log
billable_tasks | hours_by_shot | sort -k2,2nr >hours.txt
failures_by_blade >blades.txt
head -n 3 hours.txt
