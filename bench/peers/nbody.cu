// All-pairs gravity in CUDA C++: the usual tile kernel, and one with selp's blocking and tuning.
#include <cmath>

#include "harness.cuh"

constexpr unsigned BODIES = 132 * 8 * 1024, FEWER_BODIES = 132 * 2 * 1024;
constexpr int RUNS = 3;

template <class T> struct alignas(16) Body { T x, y, z, mass; };

// The usual kernel: a target for each thread, and sources through shared memory.
template <class T, int SUMS, bool SOFTENED> __global__ void usual(const Body<T>* bodies, T* out, unsigned count) {
  __shared__ Body<T> tile[256];
  const unsigned index = blockIdx.x * 256 + threadIdx.x;
  const Body<T> own = bodies[index];
  T sums[SUMS] = {};
  for (unsigned first = 0; first < count; first += 256) {
    tile[threadIdx.x] = bodies[first + threadIdx.x];
    __syncthreads();
#pragma unroll 32
    for (int k = 0; k < 256; k++) {
      const T d[3] = {tile[k].x - own.x, tile[k].y - own.y, tile[k].z - own.z};
      const T r2 = d[0] * d[0] + (d[1] * d[1] + (d[2] * d[2] + T(SOFTENED ? 1e-9 : 0)));
      if (SOFTENED || r2 != 0) {
        const T y = rsqrt(r2);
        if constexpr (SUMS == 1) {
          sums[0] -= tile[k].mass * y;
        } else {
          const T pull = tile[k].mass * (y * y * y);
          for (int axis = 0; axis < 3; axis++) sums[axis] += pull * d[axis];
        }
      }
    }
    __syncthreads();
  }
  for (int axis = 0; axis < SUMS; axis++) out[index * SUMS + axis] = sums[axis];
}

// The potential as selp computes it: the same tiles, guard, carries and order of tasks.
namespace tuned {
constexpr unsigned THREADS = 128, LANES = 8, TILE = THREADS * LANES, TILES = BODIES / TILE;
constexpr unsigned SLOTS = (4096 + TILES - 2) / (TILES - 1);

struct alignas(8) Sum {
  float high, low;
  __device__ void carry() {
    const float total = high + low;
    low -= total - high;
    high = total;
  }
};

__device__ void add(Sum* total, float term) {
  Sum sum = *total;
  sum.low += term;
  sum.carry();
  *total = sum;
}

__device__ float inverse_distance(Body<float> a, Body<float> b) {
  const float x = b.x - a.x, y = b.y - a.y, z = b.z - a.z;
  float r2 = z * z + (y * y + x * x);
  asm("{ .reg .pred p; setp.neu.f32 p, %0, 0f00000000; @p rsqrt.approx.ftz.f32 %0, %0; }" : "+f"(r2));
  return r2;
}

// Each tile meets the one `round + shift` further on. If MUTUAL, both gain.
template <bool MUTUAL>
__global__ __launch_bounds__(THREADS, 4) void tasks(const Body<float>* bodies, Sum* totals, unsigned first, unsigned shift) {
  __shared__ Body<float> rings[2 * THREADS];
  __shared__ float gathered[THREADS / 32][THREADS];
  const unsigned tile = (first + blockIdx.x) % TILES, round = (first + blockIdx.x) / TILES;
  const unsigned other_tile = (tile + round + shift) % TILES, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  Sum* column = totals + round % SLOTS * BODIES;
  unsigned neighbour = (lane + 1) % 32;
  asm volatile("" : "+r"(neighbour));  // Or it is computed again in the inner loop.
  Body<float> own[LANES];
  Sum sums[LANES] = {};
  for (int k = 0; k < LANES; k++) own[k] = bodies[tile * TILE + k * THREADS + threadIdx.x];
#pragma unroll 1
  for (unsigned other = other_tile * TILE + threadIdx.x; other < (other_tile + 1) * TILE; other += THREADS) {
    rings[64 * warp + lane] = rings[64 * warp + lane + 32] = bodies[other];
    __syncthreads();
#pragma unroll 1
    for (unsigned ring = 0; ring < THREADS / 32; ring++) {
      float travelling = 0;
      const Body<float>* next = rings + 64 * ring + (MUTUAL ? lane : 0);
#pragma unroll 8
      for (int step = 0; step < 32; step++) {
        const Body<float> source = *next++;
        float terms = 0;
        for (int k = 0; k < LANES; k++) {
          const float y = inverse_distance(own[k], source);
          sums[k].low -= source.mass * y;
          terms -= own[k].mass * y;
        }
        if (MUTUAL) travelling = __shfl_sync(~0u, travelling + terms, neighbour);
      }
      for (Sum& sum : sums) sum.carry();
      if (MUTUAL) gathered[warp][32 * ring + lane] = travelling;
    }
    __syncthreads();
    if (MUTUAL) {
      float terms = 0;
      for (auto& by_warp : gathered) terms += by_warp[threadIdx.x];
      add(column + SLOTS * BODIES + other, terms);
    }
  }
  for (int k = 0; k < LANES; k++) add(column + tile * TILE + k * THREADS + threadIdx.x, sums[k].high + sums[k].low);
}

__global__ void finish(const Sum* totals, unsigned columns, float* out) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  double total = 0;
  for (unsigned column = 0; column < columns; column++) {
    const Sum sum = totals[column * BODIES + index];
    total += double(sum.high) + sum.low;
  }
  out[index] = total;
}

template <bool MUTUAL> void potential(const Body<float>* bodies, Sum* totals, float* out, unsigned multiprocessors) {
  const unsigned columns = SLOTS * (1 + MUTUAL), count = MUTUAL ? TILES * (TILES - 1) / 2 : TILES * TILES;
  const unsigned window = SLOTS * (TILES - MUTUAL), wave = std::min(window, multiprocessors), step = window / wave * wave;
  check(cudaMemsetAsync(totals, 0, sizeof(Sum) * columns * BODIES));
  if (MUTUAL) tasks<false><<<TILES, THREADS>>>(bodies, totals, 0, 0);
  for (unsigned first = 0; first < count; first += step)
    tasks<MUTUAL><<<std::min(step, count - first), THREADS>>>(bodies, totals, first, MUTUAL);
  finish<<<BODIES / THREADS, THREADS>>>(totals, columns, out);
}
}  // namespace tuned

// Times `work`, and reports it if a sample of its results is near the sums in double precision.
template <class T, int SUMS, class Work>
void time_checked(const char* name, const Body<T>* bodies, T* out, unsigned count, double softening_squared, Work work) {
  check(cudaMemset(out, 0, sizeof(T) * SUMS * count));
  const double ms = median_ms(RUNS, work);
  std::vector<Body<T>> host(count);
  check(cudaMemcpy(host.data(), bodies, sizeof(Body<T>) * count, cudaMemcpyDeviceToHost));
  for (unsigned index : {0u, count / 3, count - 1}) {
    double exact = 0, size = 0;
    for (const Body<T>& source : host) {
      const double x = source.x - host[index].x, y = source.y - host[index].y, z = source.z - host[index].z;
      const double r = std::sqrt(x * x + y * y + z * z + softening_squared);
      const double term = r == 0 ? 0 : source.mass * (SUMS == 1 ? -1 / r : x / (r * r * r));
      exact += term, size += std::abs(term);
    }
    T found;
    check(cudaMemcpy(&found, out + index * SUMS, sizeof(T), cudaMemcpyDeviceToHost));
    if (!(std::abs(found - exact) < 1e-3 * size)) {
      std::fprintf(stderr, "%s: body %u has %g, not %g\n", name, index, double(found), exact);
      std::exit(1);
    }
  }
  report(name, ms);
}

template <class T> const Body<T>* random_bodies(unsigned count) {
  return reinterpret_cast<Body<T>*>(random_array<T>(4 * size_t(count), 1, [] __device__(double u) { return u; }));
}

template <class T, int SUMS, bool SOFTENED> void time_usual(const char* name, unsigned count) {
  const Body<T>* bodies = random_bodies<T>(count);
  T* out = allocate<T>(SUMS * count);
  time_checked<T, SUMS>(name, bodies, out, count, SOFTENED ? 1e-9 : 0,
                        [&] { usual<T, SUMS, SOFTENED><<<count / 256, 256>>>(bodies, out, count); });
}

template <bool MUTUAL> void time_tuned(const char* name) {
  int multiprocessors;
  check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  const Body<float>* bodies = random_bodies<float>(BODIES);
  float* out = allocate<float>(BODIES);
  auto* totals = allocate<tuned::Sum>(2 * tuned::SLOTS * BODIES);
  time_checked<float, 1>(name, bodies, out, BODIES, 0,
                         [&] { tuned::potential<MUTUAL>(bodies, totals, out, multiprocessors); });
}

int main() {
  time_usual<float, 1, false>("potential f32, if", BODIES);
  time_usual<float, 1, true>("potential f32", BODIES);
  time_usual<float, 3, true>("acceleration f32", FEWER_BODIES);
  time_usual<double, 1, true>("potential f64", FEWER_BODIES);
  time_usual<double, 3, true>("acceleration f64", FEWER_BODIES);
  time_tuned<true>("tuned, one set");
  time_tuned<false>("tuned, two sets");
}
