#!/bin/sh
# Records a second of a job that is already running, and leaves it running.
set -eu
sha256sum /dev/zero &
job=$!
trap 'kill "$job"' EXIT
jobmeter attach --name sha256sum --duration 1 "$job"
