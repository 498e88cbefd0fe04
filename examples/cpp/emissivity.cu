// A rule with conditions, run by libselp on your own device pointers and stream.

#include <selp.hpp>

#include "common.cuh"

int main() {
    const device_array<float> ndvi({-0.2f, 0.5f, 0.8f}), lai({0.0f, 1.0f, 4.0f}), enb(3);
    cudaStream_t stream;
    check(cudaStreamCreate(&stream));
    {
        const auto gpu = selp::device::gpu(0, stream);
        const selp::program rule("ndvi < 0 || lai > 2.99 ? 0.98 : 0.97 + 0.0033 * lai");
        gpu.eval(rule({{"ndvi", ndvi.data, ndvi.size}, {"lai", lai.data, lai.size}}), {enb.data, enb.size});
        check(cudaStreamSynchronize(stream));
    }
    check(cudaStreamDestroy(stream));

    const auto found = enb.download();
    std::printf("emissivity: %g %g %g\n", found[0], found[1], found[2]);
    expect(found == std::vector{0.98f, 0.97f + 0.0033f, 0.98f}, "water and dense leaves have 0.98");
}
