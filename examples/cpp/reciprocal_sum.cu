// `sum += 1/a` in your own kernel, where a zero adds nothing and costs no branch.

#include <selp.cuh>

#include "common.cuh"

// Each body sums 1/distance over all bodies, itself among them.
__global__ void closeness(const float *positions, int count, float *sums) {
    const int own = blockIdx.x * blockDim.x + threadIdx.x;
    if (own >= count) return;
    float sum = 0;
    for (int other = 0; other < count; ++other) {
        sum += selp::recip_or_zero(selp::abs(positions[other] - positions[own]));
    }
    sums[own] = sum;
}

int main() {
    const device_array<float> positions({0.0f, 2.0f, 2.0f, 4.0f}), sums(4);
    closeness<<<1, 32>>>(positions.data, 4, sums.data);

    const auto found = sums.download();
    std::printf("sums of 1/distance: %g %g %g %g\n", found[0], found[1], found[2], found[3]);
    expect(found == std::vector{1.25f, 1.0f, 1.0f, 1.25f}, "a distance of zero adds nothing");
}
