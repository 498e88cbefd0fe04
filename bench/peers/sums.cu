// Sums and a sort, through CUB. The sum that is the same on every GPU needs CUB 3.1 or later.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>

#include "harness.cuh"

struct RecipOrZero {
  __device__ float operator()(float x) const { return x != 0.0f ? 1.0f / x : 0.0f; }
};

// CUB's two sums of a GiB. Neither is exact.
template <class T> void report_sums(const std::string& work, const T* x) {
  const int count = GIB / sizeof(T);
  T* sum = allocate<T>(1);
  report("plain, " + work, with_scratch_ms(51, [&](void* scratch, size_t& bytes) {
    check(cub::DeviceReduce::Sum(scratch, bytes, x, sum, count));
  }));
#if CUB_VERSION >= 300100
  // This form allocates its own scratch, which the pool must keep for that to be quick.
  cudaMemPool_t pool;
  uint64_t keep = UINT64_MAX;
  check(cudaDeviceGetDefaultMemPool(&pool, 0));
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep));
  auto everywhere = cuda::execution::require(cuda::execution::determinism::gpu_to_gpu);
  report("gpu_to_gpu, " + work, median_ms(51, [&] { check(cub::DeviceReduce::Sum(x, sum, count, everywhere)); }));
#endif
}

// Either sign, and any exponent up to `most`.
template <class T> T* whole_range(int most) {
  return random_array<T>(GIB / sizeof(T), 2, [=] __device__(double u) {
    return copysign(exp2(most * (2 * fabs(2 * u - 1) - 1)), u - 0.5);
  });
}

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
  report_sums("2²⁸ f32", x);
  report_sums("2²⁷ f64", random_array<double>(count / 2, 1, [] __device__(double u) { return 2 * u - 1; }));
  report_sums("2²⁸ f32 of the whole range", whole_range<float>(127));
  report_sums("2²⁷ f64 of the whole range", whole_range<double>(1023));
  report("sort", with_scratch_ms(5, [&](void* scratch, size_t& bytes) {
    check(cub::DeviceRadixSort::SortKeys(scratch, bytes, x, result, count));
  }));
}
