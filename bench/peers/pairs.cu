// Four rules over all pairs, in the usual tile kernel: a target for each thread. Each also runs with
// the approximate functions that `--use_fast_math` would choose.
#include "harness.cuh"

constexpr int COUNT = 270336, BLOCK = 256;

template <class Rule> __global__ void all_pairs(const float4* points, float* results, Rule rule) {
  __shared__ float4 sources[BLOCK];
  const int own = blockIdx.x * BLOCK + threadIdx.x;
  const float4 target = points[own];
  float result = rule.start;
  for (int first = 0; first < COUNT; first += BLOCK) {
    sources[threadIdx.x] = points[first + threadIdx.x];
    __syncthreads();
#pragma unroll 16
    for (const float4& source : sources) {
      float x = target.x - source.x, y = target.y - source.y, z = target.z - source.z;
      rule(result, x * x + y * y + z * z, source.w);
    }
    __syncthreads();
  }
  results[own] = result;
}

template <bool FAST> __device__ float quotient(float a, float b) {
  if (!FAST) return a / b;
  asm("div.approx.ftz.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

template <bool FAST> struct Gaussian {
  float start = 0;
  __device__ void operator()(float& sum, float square, float weight) const {
    float power = -50 * square;
    if (FAST) asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(power * 1.442695f));
    sum += weight * (FAST ? power : expf(power));
  }
};

template <bool FAST> struct Reciprocal {
  float start = 0;
  __device__ void operator()(float& sum, float square, float) const {
    if (square != 0) sum += quotient<FAST>(1, square);
  }
};

template <bool FAST> struct LennardJones {
  float start = 0;
  __device__ void operator()(float& sum, float square, float) const {
    if (square == 0 || !(square < 0.25f)) return;
    float ratio = quotient<FAST>(1e-4f, square), cube = ratio * ratio * ratio;
    sum += cube * cube - cube;
  }
};

// The distance only, where selp finds the index too.
template <bool FAST> struct Nearest {
  float start = INFINITY;
  __device__ void operator()(float& least, float square, float) const { least = fminf(least, square); }
};

template <template <bool> class Rule> void report_rule(const std::string& name, const float4* points) {
  float* results = allocate<float>(COUNT);
  report(name + ": CUDA C++", median_ms(3, [&] { all_pairs<<<COUNT / BLOCK, BLOCK>>>(points, results, Rule<false>{}); }));
  report(name + ": fast math", median_ms(3, [&] { all_pairs<<<COUNT / BLOCK, BLOCK>>>(points, results, Rule<true>{}); }));
}

int main() {
  auto points = reinterpret_cast<float4*>(random_array<float>(4 * COUNT, 1, [] __device__(double u) { return u; }));
  report_rule<Gaussian>("Gaussian", points);
  report_rule<Reciprocal>("1/a or 0", points);
  report_rule<LennardJones>("Lennard-Jones", points);
  report_rule<Nearest>("nearest", points);
}
