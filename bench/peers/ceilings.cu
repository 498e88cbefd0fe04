// The card's ceilings, as the time for each GiB that is read or written.
#include <cub/device/device_reduce.cuh>

#include "harness.cuh"

int main() {
  const int count = GIB / sizeof(float);
  float* from = random_array<float>(count, 1, [] __device__(double u) { return u; });
  float* to = allocate<float>(count);
  report("copy", median_ms(25, [&] { check(cudaMemcpyAsync(to, from, GIB, cudaMemcpyDeviceToDevice)); }) / 2);

  size_t scratch_bytes = 0;
  check(cub::DeviceReduce::Sum(nullptr, scratch_bytes, from, to, count));
  char* scratch = allocate<char>(scratch_bytes);
  report("read", median_ms(25, [&] { check(cub::DeviceReduce::Sum(scratch, scratch_bytes, from, to, count)); }));

  void* pinned;
  check(cudaMallocHost(&pinned, GIB));
  report("upload", median_ms(3, [&] { check(cudaMemcpyAsync(to, pinned, GIB, cudaMemcpyHostToDevice)); }));
}
