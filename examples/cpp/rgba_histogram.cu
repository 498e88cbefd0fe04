// The histograms of red, green and blue in a region of an image: by libselp, and in your own kernel.

#include <selp.cuh>
#include <selp.hpp>

#include "common.cuh"

constexpr int WIDTH = 640, HEIGHT = 480, TOP = 100, LEFT = 50, ROWS = 200, COLUMNS = 300, BINS = 10;
// Beside the bins there is a slot for what is below, above and NaN.
constexpr int SLOTS = BINS + 3;

__global__ void count(const unsigned char *corner, unsigned *slots) {
    const selp::even_bins<unsigned char> bins(BINS, 0, 256);
    const unsigned char *pixel = corner + 4 * (blockIdx.x * WIDTH + threadIdx.x);
    for (int channel = 0; channel < 3; ++channel) {
        atomicAdd(&slots[channel * SLOTS + bins.slot(pixel[channel])], 1);
    }
}

int main() {
    std::vector<unsigned char> pixels(4 * WIDTH * HEIGHT);
    for (std::size_t nth = 0; nth < pixels.size(); ++nth) pixels[nth] = nth * nth / 977;
    const device_array<unsigned char> image(pixels);
    const int corner = 4 * (TOP * WIDTH + LEFT);

    const auto gpu = selp::device::gpu();
    const auto bins = selp::bins(BINS, 0, 256);
    selp::histogram histogram(gpu, {bins, bins, bins, std::nullopt});
    histogram.add(selp::tensor(image.data + corner, {ROWS, COLUMNS, 4}, {4 * WIDTH, 4, 1}));

    const device_array<unsigned> slots(3 * SLOTS);
    count<<<ROWS, COLUMNS>>>(image.data + corner, slots.data);
    const auto by_kernel = slots.download();

    for (int channel = 0; channel < 3; ++channel) {
        std::vector<std::uint64_t> plain(BINS);
        for (int nth = 0; nth < ROWS * COLUMNS; ++nth) {
            ++plain[pixels[corner + 4 * (nth / COLUMNS * WIDTH + nth % COLUMNS) + channel] * BINS / 256];
        }
        const auto first = by_kernel.begin() + channel * SLOTS + 1;
        expect(histogram.counts(channel) == plain, "the library counts as a loop does");
        expect(std::vector<std::uint64_t>(first, first + BINS) == plain, "the kernel does too");
        std::printf("channel %d has %u pixels in its first bin\n", channel, *first);
    }
}
