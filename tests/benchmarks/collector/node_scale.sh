#!/bin/bash
# node_scale.sh BUILD [RANKS]: the share of a core that a node collector takes for that many ranks.
set -euo pipefail
build=$(readlink -f "$1")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

timeout 120 mpiexec.mpich -n "${2:-128}" "$build/bin/node_scale" &
sleep 12
for process in $(pgrep -f 'mpitally-collector node'); do
  if [ "/proc/$process/cwd" -ef . ]; then collector=$process; fi
done
read -r before _ <"/proc/$collector/schedstat"
sleep 30
read -r after _ <"/proc/$collector/schedstat"
awk -v ns=$((after - before)) '/^RssAnon/ {
  printf "node collector: %.2f%% of a core, %d MB\n", ns / 30e9 * 100, $2 / 1000
}' "/proc/$collector/status"
wait
