#!/usr/bin/env bash
# Usage: record_scenes.sh FOLDER
# Records the scenes that tests/analysis/test_real_gpu.py reads. It needs jobmeter on the PATH, an idle NVIDIA GPU, PyTorch with
# torchvision, NVIDIA's MPS programs, and the right to make a PID namespace. It changes none of the card's settings.
set -euo pipefail
mkdir -p "$1"
folder=$(realpath "$1")
work=$(mktemp -d)
cp "$(dirname "$0")/gpu_jobs.py" "$work"
cd "$work"
neighbour=
trap 'kill $neighbour 2>/dev/null || true; rm -r "$work"' EXIT
wrapper=()

record() {
    local name=$1
    shift
    "${wrapper[@]}" jobmeter run --name "$name" -- "$@" || true
    cp "jobmeter-results/$name"/*/*.jmr "$folder/$name.jmr"
}

record_job() {
    record "$1" python3 gpu_jobs.py "$2" "$3"
}

start_neighbour() {
    python3 gpu_jobs.py "$1" 300 &
    neighbour=$!
    sleep 6
}

end_neighbour() {
    kill "$neighbour"
    wait "$neighbour" || true
    neighbour=
}

# This fills the page cache with the libraries.
python3 gpu_jobs.py train 1
nvidia-smi dmon -s pucm -o DT >"$folder/multiply-dmon.log" &
dmon=$!
nvidia-smi pmon -s um -o DT >"$folder/multiply-pmon.log" &
pmon=$!
nvidia-smi --loop=2 >"$folder/multiply-screens.log" &
screens=$!
record_job multiply multiply 14
kill "$dmon" "$pmon" "$screens"

for scene in train:20 starved:18 serve:14 small_kernels:10 decode_on_gpu:10 hang_on_host:16 hang_on_gpu:16 \
    out_of_memory:4; do
    record_job "${scene%:*}" "${scene%:*}" "${scene#*:}"
done

start_neighbour hold
record_job idle_neighbour multiply 8
end_neighbour

start_neighbour multiply
record_job busy_neighbour multiply 10
wrapper=(unshare --pid --fork --mount-proc)
record hidden_neighbour_only sleep 6
record_job hidden_neighbour multiply 10
wrapper=()
end_neighbour

export CUDA_MPS_PIPE_DIRECTORY=$work CUDA_MPS_LOG_DIRECTORY=$work
nvidia-cuda-mps-control -d
record_job mps_client multiply 8
CUDA_VISIBLE_DEVICES=0 record mps_server_only sleep 6
echo quit | nvidia-cuda-mps-control
unset CUDA_MPS_PIPE_DIRECTORY CUDA_MPS_LOG_DIRECTORY

record_job bad_index bad_index 2
