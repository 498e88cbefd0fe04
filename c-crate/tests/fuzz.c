// Calls with arguments drawn at random, each of which must succeed or be refused with a message.
// Usage: fuzz [ROUNDS]

#include <math.h>

#include "expect.h"

static uint64_t state = 1;

static size_t below(size_t count) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (size_t)(state >> 33) % count;
}

#define ANY(list) (list)[below(sizeof(list) / sizeof *(list))]
// Most arguments are sound, so that most calls get past their first check.
#define RARELY(odd, usual) (below(12) ? (usual) : (odd))

// Every length and stride either stays inside this from its middle, or is beyond all memory.
static uint64_t memory[4096];

typedef struct {
    DLTensor tensor;
    int64_t shape[3], strides[3];
} any_tensor;

static const DLTensor *draw_tensor(any_tensor *drawn) {
    static const DLDataType types[] = {{kDLFloat, 32, 1}, {kDLFloat, 64, 1}, {kDLUInt, 8, 1},
                                       {kDLInt, 64, 1},   {kDLFloat, 16, 1}, {kDLComplex, 64, 1},
                                       {kDLBool, 8, 1},   {kDLInt, 24, 1},   {kDLFloat, 32, 4}};
    static const int64_t lengths[] = {0, 1, 2, 5, -1, INT64_MIN, INT64_MAX};
    static const int64_t strides[] = {1, 3, 9, 0, -1, -7};
    const DLDevice cpu = {kDLCPU, 0}, gpu = {kDLCUDA, 0};
    // A huge length with a stride of 0 would be a sound array, and endless work.
    const int has_strides = !below(4);
    for (int axis = 0; axis < 3; ++axis) {
        drawn->shape[axis] = RARELY(lengths[below(has_strides ? 6 : 7)], 3);
        drawn->strides[axis] = RARELY(INT64_MIN, ANY(strides));
    }
    drawn->tensor.data = RARELY(NULL, memory + 1500 + 16 * below(64));
    drawn->tensor.device = below(50) ? cpu : gpu;
    drawn->tensor.ndim = below(3) ? 1 : (int32_t)below(5) - 1;
    drawn->tensor.dtype = below(2) ? types[0] : ANY(types);
    drawn->tensor.shape = below(50) ? drawn->shape : NULL;
    drawn->tensor.strides = has_strides ? drawn->strides : NULL;
    drawn->tensor.byte_offset = RARELY(below(9), 0);
    return below(50) ? &drawn->tensor : NULL;
}

static double draw_real(void) {
    const double reals[] = {0, 1, -1, 0.5, 1e308, -1e308, 5e-324, INFINITY, NAN};
    return ANY(reals);
}

static selp_number draw_number(uint32_t usual_kind) {
    const selp_number number = {RARELY((uint32_t)below(5), usual_kind), draw_real(), INT64_MIN, UINT64_MAX};
    return number;
}

static long successes;

static int answered(selp_status status) {
    EXPECT(status != SELP_ERROR_INTERNAL && (status == SELP_OK) == !*selp_message());
    successes += status == SELP_OK;
    return status == SELP_OK;
}

static void count(const selp_device *device, const selp_formula *formula, const DLTensor *output) {
    const double edges[] = {draw_real(), draw_real(), draw_real(), draw_real()};
    const int is_even = (int)below(2);
    const selp_bins bins = {RARELY(8, sizeof bins), RARELY(is_even ? SIZE_MAX : 0, 3), (int)below(2),
                            draw_number(SELP_F64),  draw_number(SELP_F64), is_even ? NULL : edges};
    const selp_bins *channels[] = {&bins, NULL, &bins, &bins, &bins};
    selp_histogram *histogram;
    selp_tallies tallies;
    if (!answered(selp_histogram_new(device, channels, below(6), &histogram))) return;
    answered(selp_histogram_add(histogram, formula));
    answered(selp_histogram_read(histogram, RARELY(below(6), 0), output, &tallies));
    selp_histogram_free(histogram);
}

static void call_each(const selp_device *device, const selp_program *program) {
    static const char *const names[] = {"a", "b", "", "\xff", NULL};
    static const char *const delimiters[] = {NULL, "", "\t", "123456789", "\xff"};
    any_tensor tensors[4];
    const selp_argument inputs[] = {
        {RARELY(ANY(names), "a"), draw_tensor(tensors), draw_number(SELP_NONE), 0},
        {"b", draw_tensor(tensors + 1), draw_number(SELP_NONE), RARELY((uint32_t)below(3), 0)}};
    const DLTensor *output = draw_tensor(tensors + 2);
    const selp_argument outputs[] = {{RARELY(ANY(names), NULL), output, draw_number(SELP_NONE), 0},
                                     {"a", draw_tensor(tensors + 3), draw_number(SELP_NONE), 0}};
    const selp_formula formula = {RARELY(NULL, program), inputs, RARELY(below(2), 2)};
    const selp_csv_options csv = {sizeof csv, ANY(delimiters), ANY(delimiters), RARELY(SIZE_MAX, below(3))};
    const selp_gravity_options gravity = {sizeof gravity, (int)below(2), RARELY(outputs[1].tensor, NULL), draw_real()};
    const double probabilities[] = {draw_real(), 0.5};
    selp_statistics statistics = {.size = RARELY(4, sizeof statistics)};
    selp_number quantiles[2];
    size_t length;

    answered(selp_eval(device, &formula, outputs, RARELY(below(3), 1)));
    answered(selp_stats(device, &formula, &statistics));
    answered(selp_quantiles(device, &formula, (uint32_t)below(4), probabilities, below(3), quantiles));
    answered(selp_csv(device, &formula, &csv, below(2) ? output : NULL, &length));
    answered(selp_pairs(device, &formula, (uint32_t)below(7), output));
    count(device, &formula, output);
    tensors[0].tensor.ndim = 2;
    answered(selp_potential(device, inputs[0].tensor, inputs[1].tensor, &gravity, output));
    tensors[2].tensor.ndim = 2;
    answered(selp_acceleration(device, inputs[0].tensor, inputs[1].tensor, &gravity, output));
}

int main(int argc, char **argv) {
    static const char *const texts[] = {"a > 0 ? a / b : nodata", "a_i * b_j", "a - median(b)", "lookup(b, a)",
                                        "compress(a, b > 0)", "cumsum(a) + max(b, window=3)", "stack(a, b)",
                                        "mean(a, by=u8(b))", "neighbor(a, 0, 1) + at(b, 1)"};
    const long rounds = argc > 1 ? atol(argv[1]) : 3000;
    const DLDevice cpu = {kDLCPU, 0};
    selp_device *device;
    OK(selp_device_new(cpu, NULL, &device));
    for (long round = 0; round < rounds; ++round) {
        const selp_program_options options = {sizeof options, 32 * below(3), (int)below(2), (int)below(2)};
        selp_program *program;
        for (size_t word = 1300; word < 2700; ++word) memory[word] = below(3) ? state : 0;
        OK(selp_program_new(ANY(texts), &options, &program));
        call_each(device, program);
        selp_program_free(program);
    }
    selp_device_free(device);
    printf("%ld calls succeeded\n", successes);
    EXPECT(successes > rounds / 4);
    return EXIT_SUCCESS;
}
