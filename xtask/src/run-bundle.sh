#!/usr/bin/env bash
# Runs selp's tests and benchmarks on this machine's GPU.
#   bash run.sh                     the tests and the benchmarks
#   bash run.sh test [ARGUMENTS]    the tests
#   bash run.sh bench [ARGUMENTS]   the benchmarks, whose peers need nvcc and PyTorch
#   bash run.sh c [ARGUMENTS]       the C and C++ tests, examples and timings, which need CMake and nvcc
#   bash run.sh t4 [ARGUMENTS]      the tests, with the GPU's limits lowered to a T4's
#   bash run.sh sanitize [PATTERN]  every kernel under compute-sanitizer's four tools, or only the
#                                   runs that match, such as 'racecheck csv'
set -u
here=$(cd "$(dirname "$0")" && pwd)
export SELP_BIN=$here/selp SELP_SHARED=$here/shared SELP_PEERS=$here/peers
part=${1:-all}
shift
failed=()

tests() {
    for suite in "$here"/tests/*; do
        echo "== ${suite##*/}"
        "$suite" --quiet "$@" || failed+=("${suite##*/}")
    done
    "$here/slopes" "$here/slopes.ptx" || failed+=(slopes)
}

c_tests() {
    local build=$here/c/build
    cmake -S "$here/c/c-crate/tests" -B "$build" -DCMAKE_BUILD_TYPE=Release \
        -DCMAKE_PREFIX_PATH="$here/c/prefix" &&
        cmake --build "$build" --parallel "$(nproc)" &&
        ctest --test-dir "$build" --output-on-failure "$@" || failed+=(c)
}

benchmarks() {
    "$here/selp-bench" "$@" || failed+=(benchmarks)
}

# One tool on one test, in a process with one test thread: racecheck loses track of several.
sanitize_one() {
    local tool=$1 test=$2 log=$logs/$1-$2 start=$SECONDS
    # selp asks the driver whether memory is pinned, and "no" is an error code.
    timeout --kill-after 5 "${SELP_SANITIZE_SECONDS:-170}" \
        compute-sanitizer --tool "$tool" --error-exitcode 1 --report-api-errors no \
        --launch-timeout 0 "$tour" --test-threads 1 --exact "$test" >"$log" 2>&1
    local status=$? verdict=FAILED
    if [ $status = 0 ] && grep -q 'ok\. 1 passed' "$log" &&
        grep -Eq 'SUMMARY: 0 (errors|hazards)' "$log"; then
        verdict=clean
        rm "$log"
    elif [ $status = 124 ]; then
        verdict="OUT OF TIME"
    fi
    echo "$tool $test: $verdict, $((SECONDS - start)) s"
}

sanitize() {
    command -v compute-sanitizer >/dev/null ||
        { echo "compute-sanitizer is not on the PATH: it comes with the CUDA toolkit" >&2 && exit 2; }
    local runs tool log
    tour=$here/tests/tests-tour
    # The slowest tool starts first.
    runs=$(for tool in racecheck memcheck initcheck synccheck; do
        "$tour" --list | sed -n "s/^\(.*\): test$/$tool \1/p"
    done | grep -E -- "${1:-.}") || { echo "no run matches '${1:-}'" >&2 && exit 2; }
    logs=$(mktemp -d)
    export tour logs
    export -f sanitize_one
    xargs -P "$(nproc)" -L 1 bash -c 'sanitize_one "$@"' _ <<<"$runs" || failed+=(xargs)
    rmdir "$logs" 2>/dev/null && return
    for log in "$logs"/*; do
        failed+=("${log##*/}")
        echo "== $log" && head -n 20 "$log"
    done
}

case $part in
    all) tests "$@"; c_tests; benchmarks "$@" ;;
    c) c_tests --verbose "$@" ;;
    test) tests "$@" ;;
    bench) benchmarks "$@" ;;
    t4) export SELP_TEST_LIMITS=t4; tests "$@" ;;
    sanitize) sanitize "$@" ;;
    *) echo "unknown part '$part': give test, c, bench, t4 or sanitize" >&2 && exit 2 ;;
esac

if [ ${#failed[@]} -gt 0 ]; then
    echo "FAILED: ${failed[*]}" >&2
    exit 1
fi
echo "Everything that ran passed."
