// CUDA's own f32 math functions and a guarded division, each through CUB.
#include <cub/device/device_transform.cuh>

#include "harness.cuh"

constexpr int FUNCTION_LEN = 1 << 26;

float* between(float lo, float hi, uint64_t seed, int count = FUNCTION_LEN) {
  return random_array<float>(count, seed, [=] __device__(double u) { return lo + (hi - lo) * u; });
}

template <class Function, class... Inputs>
void measure(const char* name, float* output, int count, Function function, Inputs... inputs) {
  auto operands = cuda::std::make_tuple(inputs...);
  report(name, median_ms(25, [&] { check(cub::DeviceTransform::Transform(operands, output, count, function)); }));
}

#define UNARY(name, function, x) \
  measure(name, output, FUNCTION_LEN, [] __device__(float a) -> float { return function(a); }, x)
#define BINARY(name, function, x, y) \
  measure(name, output, FUNCTION_LEN, [] __device__(float a, float b) -> float { return function(a, b); }, x, y)

int main() {
  const int count = GIB / sizeof(float);
  float* output = allocate<float>(count);
  float* half_zero = random_array<float>(count, 2, [] __device__(double u) { return fmax(2 * u - 1, 0.0); });
  auto guarded = [] __device__(float a, float b) -> float {
    if (b == 0.0f) return 0.0f;
    return a / b;
  };
  measure("guarded division", output, count, guarded, between(1, 2, 1, count), half_zero);

  float *around_zero = between(-10, 10, 1), *second = between(-10, 10, 2);
  float *positive = between(0, 100, 1), *unit = between(-1, 1, 1);
  UNARY("exp(a)", expf, around_zero);
  UNARY("exp2(a)", exp2f, around_zero);
  UNARY("expm1(a)", expm1f, around_zero);
  UNARY("ln(a)", logf, positive);
  UNARY("log2(a)", log2f, positive);
  UNARY("log10(a)", log10f, positive);
  UNARY("log1p(a)", log1pf, positive);
  BINARY("pow(a, b)", powf, positive, second);
  UNARY("cbrt(a)", cbrtf, around_zero);
  BINARY("hypot(a, b)", hypotf, around_zero, second);
  UNARY("sin(a)", sinf, around_zero);
  UNARY("cos(a)", cosf, around_zero);
  UNARY("tan(a)", tanf, around_zero);
  UNARY("asin(a)", asinf, unit);
  UNARY("acos(a)", acosf, unit);
  UNARY("atan(a)", atanf, around_zero);
  BINARY("atan2(a, b)", atan2f, around_zero, second);
  UNARY("sinh(a)", sinhf, around_zero);
  UNARY("cosh(a)", coshf, around_zero);
  UNARY("tanh(a)", tanhf, around_zero);
  BINARY("a % b", fmodf, positive, second);
}
