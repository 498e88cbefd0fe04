// Packed decimal text in two passes: a CUB scan of the lengths, and then a kernel that writes.
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_scan.cuh>
#include <type_traits>

#include "harness.cuh"

constexpr int COUNT = 1 << 28;

template <class T> __host__ __device__ auto magnitude(T value) {
  using Wide = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
  return std::is_signed_v<T> && int64_t(value) < 0 ? 0 - Wide(value) : Wide(value);
}

// The digits, any sign and the separator.
template <class T> struct Length {
  __host__ __device__ uint32_t operator()(T value) const {
    constexpr int powers = sizeof(T) == 1 ? 2 : sizeof(T) == 4 ? 9 : 18;
    auto size = magnitude(value), power = decltype(size)(10);
    uint32_t length = 2 + (int64_t(value) < 0);
    for (int step = 0; step < powers; step++, power *= 10) length += size >= power;
    return length;
  }
};

template <class T> __global__ void write_text(const T* values, const uint32_t* starts, char* text) {
  size_t index = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  T value = values[index];
  char* at = text + starts[index];
  if constexpr (sizeof(T) == 1) {
    if (value >= 100) *at++ = '0' + value / 100;
    if (value >= 10) *at++ = '0' + value / 10 % 10;
    at[0] = '0' + value % 10;
    at[1] = ',';
  } else {
    if (int64_t(value) < 0) *at = '-';
    at += Length<T>()(value) - 1;
    *at = ',';
    auto rest = magnitude(value);
    do *--at = '0' + rest % 10;
    while (rest /= 10);
  }
}

// Compares the last values' text with the standard library's. Their place depends on all the rest.
template <class T> void verify(const T* values, const uint32_t* starts, const char* text) {
  std::vector<T> last(4096);
  uint32_t start;
  size_t first = COUNT - last.size();
  check(cudaMemcpy(last.data(), values + first, last.size() * sizeof(T), cudaMemcpyDeviceToHost));
  check(cudaMemcpy(&start, starts + first, sizeof start, cudaMemcpyDeviceToHost));
  std::string expected;
  for (T value : last) expected += std::to_string(value) + ',';
  std::string found(expected.size(), ' ');
  check(cudaMemcpy(found.data(), text + start, found.size(), cudaMemcpyDeviceToHost));
  if (found == expected) return;
  std::fprintf(stderr, "the peer's text is wrong\n");
  std::exit(1);
}

// Each of these texts is under 4 GiB, so the peer gets by with 32-bit offsets.
template <class T> void time_text(const char* name, T* values) {
  uint32_t* starts = allocate<uint32_t>(COUNT);
  char* text = allocate<char>(4 * GIB);
  auto lengths = thrust::make_transform_iterator(values, Length<T>());
  size_t bytes = 0;
  check(cub::DeviceScan::ExclusiveSum(nullptr, bytes, lengths, starts, COUNT));
  char* scratch = allocate<char>(bytes);
  report(name, median_ms(9, [&] {
           check(cub::DeviceScan::ExclusiveSum(scratch, bytes, lengths, starts, COUNT));
           write_text<<<COUNT / 256, 256>>>(values, starts, text);
         }));
  verify(values, starts, text);
  for (void* memory : std::vector<void*>{values, starts, text, scratch}) check(cudaFree(memory));
}

int main() {
  time_text("u8", random_array<uint8_t>(COUNT, 1, [] __device__(double u) { return 256 * u; }));
  time_text("u32", random_array<uint32_t>(COUNT, 2, [] __device__(double u) { return exp2(32 * u); }));
  time_text("i64", random_array<int64_t>(COUNT, 3, [] __device__(double u) {
              return copysign(exp2(63 * fabs(2 * u - 1)), u - 0.5);
            }));
}
