// One kernel for float and double, whose complex type follows its real one.

#include <cuComplex.h>

#include <selp.cuh>
#include <type_traits>

#include "common.cuh"

static_assert(std::is_same_v<selp::complex_t<float>, cuFloatComplex>);
static_assert(std::is_same_v<selp::complex_t<double>, cuDoubleComplex>);

// The share of a wave that a load reflects, on a line of some impedance.
template <class T> __global__ void reflection(const selp::complex_t<T> *loads, T line, T *shares) {
    using namespace selp::complex_operators;
    const selp::complex_t<T> load = loads[threadIdx.x], matched = selp::complex(line, T(0));
    shares[threadIdx.x] = selp::abs((load - matched) / (load + matched));
}

template <class T> void run(const char *name) {
    using complex = selp::complex_t<T>;
    const device_array<complex> loads(std::vector<complex>{{50, 0}, {150, 0}, {0, 50}});
    const device_array<T> shares(loads.size);
    reflection<T><<<1, loads.size>>>(loads.data, 50, shares.data);

    const auto found = shares.download();
    std::printf("reflected, in %s: %g %g %g\n", name, found[0], found[1], found[2]);
    expect(found == std::vector<T>{0, 0.5, 1}, "a matched load reflects nothing, and a coil all");
}

int main() {
    run<float>("float");
    run<double>("double");
}
