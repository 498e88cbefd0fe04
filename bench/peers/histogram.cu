// CUB's histograms, on the same shapes of work as bench/src/histogram.
#include <cub/device/device_histogram.cuh>
#include <fstream>
#include <iterator>

#include "harness.cuh"

using Histogram = cub::DeviceHistogram;

constexpr int MOST_BINS = 1000000;
unsigned* counts;

// `call` takes the scratch memory and its size. Allocating is not timed, and clearing is.
template <class Call> void time(const std::string& name, int runs, Call call) {
  size_t bytes = 0;
  check(call(nullptr, bytes));
  char* scratch = allocate<char>(bytes);
  report(name, median_ms(runs, [&] { check(call(scratch, bytes)); }));
  check(cudaFree(scratch));
}

template <class T, class Level>
void even(const std::string& name, const T* samples, int len, int bins, Level end, int runs) {
  time(name, runs, [&](void* scratch, size_t& bytes) {
    return Histogram::HistogramEven(scratch, bytes, samples, counts, bins + 1, Level(0), end, len);
  });
}

// Each shape on 1 GiB, and on the short inputs.
template <class T, class Level>
void even_sizes(const std::string& work, const std::string& shape, const T* samples, int bins, Level end) {
  even(work + ", " + shape, samples, GIB / sizeof(T), bins, end, bins > 256 ? 5 : 15);
  if (shape != "uniform" || bins > 4096) return;
  for (int power : {12, 16, 20}) even(work + ", " + std::to_string(power), samples, 1 << power, bins, end, 1001);
}

template <class T> T* drawn(int shape, double end) {
  return random_array<T>(GIB / sizeof(T), 1, [=] __device__(double u) {
    u = floor(u * 0x1p24) * 0x1p-24;
    return end * (shape == 0 ? u : shape == 1 ? 0.3 : pow(u, 8));
  });
}

// The band that the benchmark has left in `folder`, repeated to 1 GiB.
template <class T> void band(const std::string& folder, const std::string& name, int bins) {
  std::ifstream file(folder + "/" + name, std::ios::binary);
  std::vector<char> bytes(std::istreambuf_iterator<char>(file), {});
  if (bytes.empty()) return;
  char* samples = allocate<char>(GIB);
  check(cudaMemcpy(samples, bytes.data(), bytes.size(), cudaMemcpyHostToDevice));
  for (size_t done = bytes.size(); done < GIB; done *= 2)
    check(cudaMemcpy(samples + done, samples, std::min(done, GIB - done), cudaMemcpyDeviceToDevice));
  for (int count : {256, bins})
    even(name + ", " + std::to_string(count), (T*)samples, GIB / sizeof(T), count, 1 << 8 * sizeof(T), 7);
  check(cudaFree(samples));
}

int main(int count, char** arguments) {
  counts = allocate<unsigned>(MOST_BINS);
  std::vector<float> squares(257);
  for (int root = 0; root <= 256; root++) squares[root] = root * root / 65536.0f;
  float* edges = allocate<float>(257);
  check(cudaMemcpy(edges, squares.data(), 257 * sizeof(float), cudaMemcpyHostToDevice));

  for (int nth = 0; nth < 3; nth++) {
    std::string shape = nth == 0 ? "uniform" : nth == 1 ? "constant" : "skewed";
    auto* bytes = drawn<uint8_t>(nth, 256);
    even_sizes("u8, 256 bins", shape, bytes, 256, 256);
    time("u8, 3 of 4 channels, " + shape, 15, [&](void* scratch, size_t& size) {
      cuda::std::array<unsigned*, 3> outputs{counts, counts + 256, counts + 512};
      cuda::std::array<int, 3> levels{257, 257, 257}, lo{0, 0, 0}, hi{256, 256, 256};
      return Histogram::MultiHistogramEven<4, 3>(scratch, size, bytes, outputs, levels, lo, hi, int(GIB / 4));
    });

    auto* words = drawn<uint16_t>(nth, 65536);
    even_sizes("u16, 4,096 bins", shape, words, 4096, 65536);
    even_sizes("u16, 65,536 bins", shape, words, 65536, 65536);

    auto* reals = drawn<float>(nth, 1);
    even_sizes("f32, 256 even bins", shape, reals, 256, 1.0f);
    even_sizes("f32, 2,048 even bins", shape, reals, 2048, 1.0f);
    even_sizes("f32, 1,000,000 even bins", shape, reals, MOST_BINS, 1.0f);
    time("f32, 256 given edges, " + shape, 5, [&](void* scratch, size_t& size) {
      return Histogram::HistogramRange(scratch, size, reals, counts, 257, edges, int(GIB / 4));
    });
    for (void* samples : {(void*)bytes, (void*)words, (void*)reals}) check(cudaFree(samples));
  }
  if (count < 2) return 0;
  band<uint8_t>(arguments[1], "Landsat 7, u8", 64);
  band<uint16_t>(arguments[1], "Landsat 8, u16", 65536);
}
