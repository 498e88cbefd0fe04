// The emissivity rule, through CUB.
#include <cub/device/device_transform.cuh>

#include "harness.cuh"

int main() {
  const int count = GIB / sizeof(float);
  auto inputs = cuda::std::make_tuple(
      random_array<float>(count, 1, [] __device__(double u) { return 2 * u - 1; }),
      random_array<float>(count, 2, [] __device__(double u) { return 6 * u; }));
  float* enb = allocate<float>(count);
  auto rule = [] __device__(float ndvi, float lai) -> float {
    return ndvi < 0.0f || lai > 2.99f ? 0.98f : 0.97f + 0.0033f * lai;
  };
  report("rule", median_ms(25, [&] { check(cub::DeviceTransform::Transform(inputs, enb, count, rule)); }));
}
