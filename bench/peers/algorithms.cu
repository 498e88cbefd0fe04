// Selections and a running sum through CUB, and the Mandelbrot set as a plain loop.
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "harness.cuh"

constexpr int SIDE = 4096, ROUNDS = 10000;

struct Exceeds {
  float least;
  __device__ bool operator()(float x) const { return x > least; }
};

__global__ void mandelbrot(int* rounds) {
  int index = blockIdx.x * blockDim.x + threadIdx.x, round = 0;
  float re = index % SIDE * (3.0f / SIDE) - 2, im = index / SIDE * (3.0f / SIDE) - 1.5f, x = 0, y = 0;
  for (; round < ROUNDS && !(x * x + y * y > 4); round++) {
    float next = x * x - y * y + re;
    y = 2 * x * y + im;
    x = next;
  }
  rounds[index] = round;
}

int main() {
  const int count = GIB / sizeof(float);
  float *x = random_array<float>(count, 1, [] __device__(double u) { return u; }), *y = allocate<float>(count);
  int *kept, *rounds = allocate<int>(SIDE * SIDE);
  check(cudaMallocHost(&kept, sizeof(int)));
  // As selp's, a selection ends when the host has the count.
  for (auto [work, least] : {std::pair{"keeping a half", 0.5f}, {"keeping 1%", 0.99f}}) {
    Exceeds exceeds{least};
    report(std::string(work) + ": CUB", with_scratch_ms(25, [&](void* scratch, size_t& bytes) {
      check(cub::DeviceSelect::If(scratch, bytes, x, y, kept, count, exceeds));
      check(cudaStreamSynchronize(nullptr));
    }));
  }
  report("a running sum: CUB", with_scratch_ms(25, [&](void* scratch, size_t& bytes) {
    check(cub::DeviceScan::InclusiveSum(scratch, bytes, x, y, count));
  }));
  report("Mandelbrot: CUDA C++", median_ms(7, [&] { mandelbrot<<<SIDE * SIDE / 256, 256>>>(rounds); }));
}
