// The card's ceilings, as the time for each GiB that is read or written, or for 2³⁰ roots.
#include <cub/device/device_reduce.cuh>

#include "harness.cuh"

constexpr int CHAINS = 8, STEPS = 1024;

// Nothing but the hardware's estimate, which an all-pairs sum needs once for each distance.
__global__ void roots(float* values) {
  float* own = values + blockIdx.x * blockDim.x + threadIdx.x;
  float chains[CHAINS], sum = 0;
  for (int nth = 0; nth < CHAINS; nth++) chains[nth] = *own + nth;
  for (int step = 0; step < STEPS; step++)
    for (float& x : chains) asm volatile("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  for (float x : chains) sum += x;
  *own = sum;
}

int main() {
  const int count = GIB / sizeof(float);
  float* from = random_array<float>(count, 1, [] __device__(double u) { return u; });
  float* to = allocate<float>(count);
  report("copy", median_ms(25, [&] { check(cudaMemcpyAsync(to, from, GIB, cudaMemcpyDeviceToDevice)); }) / 2);

  size_t scratch_bytes = 0;
  check(cub::DeviceReduce::Sum(nullptr, scratch_bytes, from, to, count));
  char* scratch = allocate<char>(scratch_bytes);
  report("read", median_ms(25, [&] { check(cub::DeviceReduce::Sum(scratch, scratch_bytes, from, to, count)); }));

  constexpr int ROUNDS = 32;
  report("rsqrt", median_ms(9, [&] { roots<<<ROUNDS * GIB / (256 * CHAINS * STEPS), 256>>>(from); }) / ROUNDS);

  char* pinned;
  check(cudaMallocHost(&pinned, 2 * GIB));
  auto upload = [&] { check(cudaMemcpyAsync(to, pinned, GIB, cudaMemcpyHostToDevice)); };
  report("upload", median_ms(3, upload));

  // An upload while half as much comes back. Only the upload counts as the GiB.
  cudaStream_t back;
  check(cudaStreamCreateWithFlags(&back, cudaStreamNonBlocking));
  report("two-way", median_ms(5, [&] {
    check(cudaMemcpyAsync(pinned + GIB, from, GIB / 2, cudaMemcpyDeviceToHost, back));
    upload();
    check(cudaStreamSynchronize(back));
  }));
}
