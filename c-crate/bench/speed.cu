// The time of the emissivity rule from C. speed.rs takes it from Rust, in the same way.

#include <selp.h>

#include <algorithm>
#include <chrono>

#include "../../examples/cpp/common.cuh"

// The median of 9 batches of calls, each waited for.
static void report(selp_device *gpu, selp_program *rule, int64_t length, int calls) {
    const device_array<float> ndvi(std::vector(length, 0.5f)), lai(std::vector(length, 1.0f)), enb(length);
    const auto tensor = [&](float *data) { return DLTensor{data, {kDLCUDA, 0}, 1, {kDLFloat, 32, 1}, &length}; };
    const DLTensor tensors[] = {tensor(ndvi.data), tensor(lai.data), tensor(enb.data)};
    const selp_argument inputs[] = {{"ndvi", &tensors[0]}, {"lai", &tensors[1]}}, output = {nullptr, &tensors[2]};
    const selp_formula formula = {rule, inputs, 2};
    double times[9];
    for (double &time : times) {
        const auto start = std::chrono::steady_clock::now();
        for (int nth = 0; nth < calls; ++nth) {
            if (selp_eval(gpu, &formula, &output, 1) != SELP_OK) expect(false, selp_message());
        }
        if (selp_device_synchronize(gpu) != SELP_OK) expect(false, selp_message());
        time = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
    }
    expect(enb.download() == std::vector(length, 0.97f + 0.0033f), "the results are right");
    std::sort(times, times + 9);
    std::printf("from C, %ld values: %.2f us a call\n", length, times[4] / calls);
}

int main() {
    cudaStream_t stream;
    selp_device *gpu;
    selp_program *rule;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    if (selp_device_new({kDLCUDA, 0}, stream, &gpu) != SELP_OK ||
        selp_program_new("ndvi < 0 || lai > 2.99 ? 0.98 : 0.97 + 0.0033 * lai", nullptr, &rule) != SELP_OK) {
        expect(false, selp_message());
    }
    report(gpu, rule, 1000, 10000);
    report(gpu, rule, 1 << 28, 10);
    selp_program_free(rule);
    selp_device_free(gpu);
}
