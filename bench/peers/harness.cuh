// What the CUDA C++ peers share. Each prints lines of a name, a tab and milliseconds.
#pragma once
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

constexpr size_t GIB = size_t(1) << 30;

inline void check(cudaError_t code) {
  if (code == cudaSuccess) return;
  std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(code));
  std::exit(1);
}

template <class T> T* allocate(size_t count) {
  void* memory;
  check(cudaMalloc(&memory, count * sizeof(T)));
  return static_cast<T*>(memory);
}

// The median of `runs` calls by the GPU's clock, after two to warm up, as selp is timed.
template <class Work> double median_ms(int runs, Work work) {
  cudaEvent_t start, end;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&end));
  std::vector<float> times(runs + 2);
  for (float& time : times) {
    check(cudaEventRecord(start));
    work();
    check(cudaEventRecord(end));
    check(cudaEventSynchronize(end));
    check(cudaGetLastError());
    check(cudaEventElapsedTime(&time, start, end));
  }
  std::sort(times.begin() + 2, times.end());
  return times[2 + runs / 2];
}

// Times `work(scratch, scratch_bytes)`, which CUB first calls without memory to learn the size.
template <class Work> double with_scratch_ms(int runs, Work work) {
  size_t bytes = 0;
  work(nullptr, bytes);
  char* scratch = allocate<char>(bytes);
  double ms = median_ms(runs, [&] { work(scratch, bytes); });
  check(cudaFree(scratch));
  return ms;
}

inline void report(const std::string& name, double ms) { std::printf("%s\t%.6f\n", name.c_str(), ms); }

// A number in [0, 1) that looks random: SplitMix64 of the counter.
__device__ inline double uniform(uint64_t counter) {
  uint64_t bits = (counter + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return ((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

template <class T, class Draw> __global__ void draw_each(T* values, size_t count, uint64_t seed, Draw draw) {
  size_t index = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (index < count) values[index] = T(draw(uniform((seed << 40) + index)));
}

// A new array whose elements are `draw` of a uniform number.
template <class T, class Draw> T* random_array(size_t count, uint64_t seed, Draw draw) {
  T* values = allocate<T>(count);
  draw_each<<<(count + 255) / 256, 256>>>(values, count, seed, draw);
  check(cudaDeviceSynchronize());
  return values;
}
