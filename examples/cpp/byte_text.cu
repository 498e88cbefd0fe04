// A byte as decimal characters, in your own kernel.

#include <selp.cuh>
#include <string>

#include "common.cuh"

constexpr int ROOM = selp::max_chars<unsigned char> + 1;

__global__ void spell(char *strings) {
    char *own = strings + ROOM * threadIdx.x;
    *selp::to_chars(own, own + ROOM - 1, static_cast<unsigned char>(threadIdx.x)) = '\0';
}

int main() {
    const device_array<char> strings(std::vector<char>(256 * ROOM, '?'));
    spell<<<1, 256>>>(strings.data);

    const auto found = strings.download();
    std::printf("bytes as text: %s %s %s\n", &found[7 * ROOM], &found[42 * ROOM], &found[255 * ROOM]);
    for (int byte = 0; byte < 256; ++byte) {
        expect(&found[byte * ROOM] == std::to_string(byte), "each byte has its digits");
    }
}
