// Each member of selp.hpp, on the CPU.

#include <cmath>
#include <selp.hpp>

#include "expect.h"

template <class Work> static bool throws(selp_status status, const char *words, Work work) {
    try {
        work();
    } catch (const selp::error &error) {
        return error.status == status && strstr(error.what(), words);
    }
    return false;
}

int main() {
    const auto cpu = selp::device::cpu();
    const std::vector<std::int16_t> x{3, -1, 5, 8};
    const std::vector<float> table{0.5f, 0.25f};
    std::vector<float> found(4), halves(4);

    const selp::program scaled("half = x * lookup(t, 0); half * k");
    const auto formula = scaled({selp::argument("x", x.data(), 4).with_nodata(-1), {"k", 4},
                                 selp::argument("t", table.data(), 2).as_table()});
    cpu.eval(formula, {found.data(), 4});
    EXPECT(found[0] == 6 && std::isnan(found[1]) && found[3] == 16);
    cpu.eval_all(formula, {selp::argument("half", halves.data(), 4).with_nodata(-9.0)});
    EXPECT(halves == std::vector<float>{1.5f, -9, 2.5f, 4});
    EXPECT(cpu.stats(formula).sum.f64 == 32 && cpu.quantiles(formula, {0.5})[0].f64 == 10);

    std::string text(cpu.csv({x.data(), 4}, nullptr, 0), '?');
    cpu.csv(selp::tensor(x.data(), {2, 2}, {1, 2}), text.data(), text.size());
    EXPECT(text == "3,5\n-1,8\n");

    selp::histogram histogram(cpu, {selp::bins(2, 0, 8, true)});
    histogram.add({x.data(), 4});
    selp_tallies tallies;
    EXPECT(histogram.counts(0, &tallies) == std::vector<std::uint64_t>{1, 2} && tallies.below == 1);
    histogram.clear();
    EXPECT(histogram.counts() == std::vector<std::uint64_t>{0, 0});

    const float positions[] = {0, 0, 0, 0, 2, 0}, masses[] = {1, 1};
    float potentials[2], pulls[6];
    cpu.potential({positions, {2, 3}, {}}, {masses, 2}, {potentials, 2});
    cpu.acceleration({positions, {2, 3}, {}}, {masses, 2}, {pulls, {2, 3}, {}});
    cpu.synchronize();
    EXPECT(std::abs(potentials[0] + 0.5f) < 1e-6f && std::abs(pulls[4] + 0.25f) < 1e-6f);

    cpu.pairs(selp::program("m_j + i")({{"m", {masses, 2}}}), {potentials, 2});
    EXPECT(potentials[0] == 2 && potentials[1] == 4);

    std::complex<double> z{3, 4};
    const DLTensor foreign{&z, {kDLCPU, 0}, 0, {kDLComplex, 128, 1}, nullptr, nullptr, 0};
    cpu.eval(selp::program("z * z")({{"z", foreign}}), {&z, 1});
    EXPECT(z == std::complex<double>(-7, 24));

    EXPECT(throws(SELP_ERROR_PROGRAM, "(x", [] { selp::program("(x"); }));
    EXPECT(throws(SELP_ERROR_SHAPE, "[4] and [3]", [&] { cpu.eval(formula, {found.data(), 3}); }));
    EXPECT(throws(SELP_ERROR_ARGUMENT, "const", [&] { cpu.eval(formula, {table.data(), 2}); }));
}
