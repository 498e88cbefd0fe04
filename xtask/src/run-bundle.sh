#!/usr/bin/env bash
# Runs selp's tests and benchmarks on this machine's GPU.
#   bash run.sh                    everything
#   bash run.sh test [ARGUMENTS]   the tests
#   bash run.sh bench [ARGUMENTS]  the benchmarks, whose peers need nvcc and PyTorch
set -u
here=$(cd "$(dirname "$0")" && pwd)
export SELP_BIN=$here/selp SELP_SHARED=$here/shared SELP_PEERS=$here/peers
part=${1:-all}
shift
failed=()

case $part in
    all | test | bench) ;;
    *) echo "unknown part '$part': give test or bench" >&2 && exit 2 ;;
esac
if [ "$part" != bench ]; then
    for suite in "$here"/tests/*; do
        echo "== ${suite##*/}"
        "$suite" --quiet "$@" || failed+=("${suite##*/}")
    done
    "$here/slopes" "$here/slopes.ptx" || failed+=(slopes)
fi
if [ "$part" != test ]; then
    "$here/selp-bench" "$@" || failed+=(benchmarks)
fi

if [ ${#failed[@]} -gt 0 ]; then
    echo "FAILED: ${failed[*]}" >&2
    exit 1
fi
echo "Everything that ran passed."
