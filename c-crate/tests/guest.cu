// libselp in a CUDA program: that program's context, streams, graphs and memory.

#include <cuda.h>
#include <dlfcn.h>
#include <unistd.h>

#include <fstream>
#include <selp.hpp>
#include <thread>

#include "../../examples/cpp/common.cuh"
#include "expect.h"

// By name, so that the test links where there is no driver.
template <class... Arguments> static void driver(const char *name, Arguments... arguments) {
    void *function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
    EXPECT(reinterpret_cast<CUresult (*)(Arguments...)>(function)(arguments...) == CUDA_SUCCESS);
}

static CUcontext current_context() {
    CUcontext context;
    driver("cuCtxGetCurrent", &context);
    return context;
}

template <class Work> static std::string failure_of(Work work) {
    try {
        work();
    } catch (const selp::error &error) {
        return error.what();
    }
    return "";
}

static void calls_leave_current(CUcontext context, const device_array<float> &x) {
    {
        const auto gpu = selp::device::gpu();
        selp::histogram histogram(gpu, {selp::bins(2, 0, 4)});
        histogram.add({x.data, 2});
        EXPECT(histogram.counts() == std::vector<std::uint64_t>{1, 1});
        EXPECT(gpu.stats({x.data, 2}).mean == 1.5 && current_context() == context);
    }
    EXPECT(current_context() == context);
}

static void no_call_changes_the_context() {
    const device_array<float> x({1.0f, 2.0f});
    const CUcontext primary = current_context();
    CUcontext own;
    driver("cuCtxCreate_v2", &own, 0u, CUdevice(0));
    calls_leave_current(own, x);
    driver("cuCtxDestroy_v2", own);
    driver("cuCtxSetCurrent", primary);
    // A new thread has no context.
    std::thread([&] { calls_leave_current(nullptr, x); }).join();
}

static void a_graph_replays_a_call(cudaStream_t stream) {
    const device_array<float> x(1000);
    const auto gpu = selp::device::gpu(0, stream);
    const selp::program step("x + 1");
    const auto call = [&] { gpu.eval(step({{"x", x.data, x.size}}), {x.data, x.size}); };
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    EXPECT(failure_of(call).find("run it once before the capture") != std::string::npos);
    check(cudaStreamEndCapture(stream, &graph));

    call();
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    call();
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    for (int nth = 0; nth < 3; ++nth) check(cudaGraphLaunch(executable, stream));
    gpu.synchronize();
    EXPECT(x.download() == std::vector<float>(1000, 4));
}

static void text_and_gravity_stay_on_the_device(cudaStream_t stream) {
    const device_array<float> positions({0, 0, 0, 0, 2, 0}), masses({1.0f, 4.0f}), potentials(2);
    const device_array<char> text(10);
    const auto gpu = selp::device::gpu(0, stream);
    gpu.potential({positions.data, {2, 3}, {}}, {masses.data, 2}, {potentials.data, 2});
    const selp::program in_tenths("i32(round(10 * x))");
    const auto length = gpu.csv(in_tenths({{"x", potentials.data, 2}}), text.data, text.size);
    EXPECT(std::string(text.download().data(), length) == "-20\n-5\n");
}

static void a_rule_over_pairs_stays_on_the_device(cudaStream_t stream) {
    const device_array<float> x({0.0f, 2.0f, 5.0f}), sums(3);
    const auto gpu = selp::device::gpu(0, stream);
    gpu.pairs(selp::program("abs(x_i - x_j)")({{"x", x.data, x.size}}), {sums.data, sums.size});
    gpu.synchronize();
    EXPECT(sums.download() == std::vector<float>{7, 5, 8});
}

static void host_memory_is_refused() {
    const std::vector<float> x(9);
    const auto gpu = selp::device::gpu();
    EXPECT(failure_of([&] { gpu.stats({x.data(), 9}); }).find("can reach") != std::string::npos);
    gpu.synchronize();
}

// The first calls fill the caches. A leak of 100 bytes a call would pass what the process may gain.
static void memory_is_flat_over_many_calls(cudaStream_t stream) {
    const device_array<float> x(1000), sums(1000);
    const auto gpu = selp::device::gpu(0, stream);
    const auto taken_after = [&](int calls) {
        for (int nth = 0; nth < calls; ++nth) {
            gpu.eval(selp::program("x + mean(x)")({{"x", x.data, x.size}}), {sums.data, sums.size});
            EXPECT(gpu.stats({sums.data, sums.size}).mean == 0);
        }
        std::size_t free, total, pages, resident;
        check(cudaMemGetInfo(&free, &total));
        std::ifstream("/proc/self/statm") >> pages >> resident;
        return std::pair{resident * sysconf(_SC_PAGESIZE), total - free};
    };
    const auto before = taken_after(2000), after = taken_after(20000);
    EXPECT(after.first < before.first + 2000000 && after.second <= before.second);
}

int main() {
    cudaStream_t stream;
    check(cudaStreamCreate(&stream));
    no_call_changes_the_context();
    a_graph_replays_a_call(stream);
    text_and_gravity_stay_on_the_device(stream);
    a_rule_over_pairs_stays_on_the_device(stream);
    host_memory_is_refused();
    memory_is_flat_over_many_calls(stream);
}
