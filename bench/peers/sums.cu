// A fused sum and a sort, through CUB.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>

#include "harness.cuh"

// Times `work(scratch, scratch_bytes)`, which CUB first calls without memory to learn the size.
template <class Work> double with_scratch_ms(int runs, Work work) {
  size_t bytes = 0;
  work(nullptr, bytes);
  char* scratch = allocate<char>(bytes);
  double ms = median_ms(runs, [&] { work(scratch, bytes); });
  check(cudaFree(scratch));
  return ms;
}

struct RecipOrZero {
  __device__ float operator()(float x) const { return x != 0.0f ? 1.0f / x : 0.0f; }
};

int main() {
  const int count = GIB / sizeof(float);
  // As selp's input: from -1 to 1, with one zero in a hundred.
  float* x = random_array<float>(count, 1, [] __device__(double u) { return fabs(2 * u - 1) < 0.01 ? 0 : 2 * u - 1; });
  float *result = allocate<float>(count), *on_host;
  check(cudaMallocHost(&on_host, sizeof(float)));

  auto sum_into = [&](float* sum, void* scratch, size_t& bytes) {
    check(cub::DeviceReduce::TransformReduce(scratch, bytes, x, sum, count, cuda::std::plus<>{}, RecipOrZero{}, 0.0f));
  };
  report("sum", with_scratch_ms(51, [&](void* scratch, size_t& bytes) { sum_into(result, scratch, bytes); }));
  report("sum, on the host", with_scratch_ms(51, [&](void* scratch, size_t& bytes) {
    sum_into(on_host, scratch, bytes);
    check(cudaStreamSynchronize(nullptr));
  }));
  report("sort", with_scratch_ms(5, [&](void* scratch, size_t& bytes) {
    check(cub::DeviceRadixSort::SortKeys(scratch, bytes, x, result, count));
  }));
}
