// Each call of selp.h on the CPU, with good arguments and with bad ones.

#include <math.h>

#include "expect.h"

static const DLDevice HOST = {kDLCPU, 0};
static const DLDataType F32 = {kDLFloat, 32, 1}, F64 = {kDLFloat, 64, 1}, U8 = {kDLUInt, 8, 1},
                        I16 = {kDLInt, 16, 1}, U64 = {kDLUInt, 64, 1};
static selp_device *cpu;

#define TENSOR(data, dtype, ...) \
    ((DLTensor){data, HOST, sizeof((int64_t[]){__VA_ARGS__}) / 8, dtype, (int64_t[]){__VA_ARGS__}, NULL, 0})
#define ARRAY(its_name, its_tensor) ((selp_argument){.name = its_name, .tensor = its_tensor})
#define VALUES_OF(its_tensor) (&(selp_formula){NULL, &ARRAY(NULL, its_tensor), 1})
#define WHOLE(value) ((selp_number){.kind = SELP_I64, .i64 = value})

static void a_program_is_parsed_once_and_run_often(void) {
    float x[] = {1, -9, 3, 4, 5, 6}, row[] = {10, 20}, sums[6];
    int16_t packed[6];
    DLTensor transposed = TENSOR(x, F32, 3, 2);
    transposed.strides = (int64_t[]){1, 3};
    selp_program *program;
    OK(selp_program_new("sum = k * x + row; sum * 1000", NULL, &program));
    for (int k = 1; k <= 2; ++k) {
        const selp_argument inputs[] = {{"x", &transposed, WHOLE(-9), 0},
                                        ARRAY("row", &TENSOR(row, F32, 2)),
                                        {"k", NULL, WHOLE(k), 0}};
        const selp_argument outputs[] = {ARRAY("sum", &TENSOR(sums, F32, 3, 2)),
                                         {NULL, &TENSOR(packed, I16, 3, 2), WHOLE(-1), 0}};
        OK(selp_eval(cpu, &(selp_formula){program, inputs, 3}, outputs, 2));
        EXPECT(sums[0] == k + 10 && sums[1] == 4 * k + 20 && isnan(sums[2]) && sums[5] == 6 * k + 20);
        EXPECT(packed[0] == 1000 * (k + 10) && packed[2] == -1);
    }
    selp_program_free(program);
}

static void options_and_tables_reach_the_program(void) {
    uint8_t kinds[] = {1, 0};
    double table[] = {0, 3}, found[2];
    const selp_program_options options = {sizeof options, .precision = 64, .zero_safe = 1};
    const selp_argument inputs[] = {ARRAY("kind", &TENSOR(kinds, U8, 2)),
                                    {"t", &TENSOR(table, F64, 2), .flags = SELP_TABLE}};
    selp_program *program;
    OK(selp_program_new("1 / lookup(t, kind)", &options, &program));
    OK(selp_eval(cpu, &(selp_formula){program, inputs, 2}, &ARRAY(NULL, &TENSOR(found, F64, 2)), 1));
    EXPECT(found[0] == 1.0 / 3 && found[1] == 0);
    selp_program_free(program);
}

static void an_output_that_overlaps_gets_the_result_of_a_copy(void) {
    float x[] = {1, 2, 3, 4};
    OK(selp_eval(cpu, VALUES_OF(&TENSOR(x, F32, 3)), &ARRAY(NULL, &TENSOR(x + 1, F32, 3)), 1));
    EXPECT(x[0] == 1 && x[1] == 1 && x[2] == 2 && x[3] == 3);
}

static void statistics_keep_integers_whole(void) {
    uint64_t large[] = {UINT64_MAX - 1, 1};
    float reals[] = {4, NAN, 1, 7};
    selp_statistics found = {.size = sizeof found};
    OK(selp_stats(cpu, VALUES_OF(&TENSOR(large, U64, 2)), &found));
    EXPECT(found.sum.kind == SELP_U64 && found.sum.u64 == UINT64_MAX && found.min.i64 == 1);
    OK(selp_stats(cpu, VALUES_OF(&TENSOR(reals, F32, 4)), &found));
    EXPECT(found.count == 3 && found.missing == 1 && found.argmax == 3);
    EXPECT(found.mean == 4 && found.variance == 6);
    OK(selp_stats(cpu, VALUES_OF(&TENSOR(NULL, F32, 0)), &found));
    EXPECT(found.count == 0 && found.min.kind == SELP_NONE && found.argmin == -1 && isnan(found.mean));

    selp_number quantiles[2];
    const selp_formula *values = VALUES_OF(&TENSOR(reals, F32, 4));
    OK(selp_quantiles(cpu, values, SELP_QUANTILE_LINEAR, (double[]){0.25, 1}, 2, quantiles));
    EXPECT(quantiles[0].f64 == 2.5 && quantiles[1].f64 == 7);
    REFUSED(selp_quantiles(cpu, values, 9, (double[]){0.5}, 1, quantiles), ARGUMENT, "method");
    REFUSED(selp_quantiles(cpu, values, 0, (double[]){0.5}, 1, NULL), ARGUMENT, "`quantiles` is null");
}

static void a_histogram_counts_a_region_of_channels(void) {
    // Three rows of three pixels of two channels. The region is the lower right 2 by 2.
    uint8_t image[18], narrow[2], many[600] = {0};
    for (int nth = 0; nth < 18; ++nth) image[nth] = (uint8_t)nth;
    DLTensor region = TENSOR(image, U8, 2, 2, 2);
    region.strides = (int64_t[]){6, 2, 1};
    region.byte_offset = 8;
    const selp_bins bins = {sizeof bins, 2, .lo = WHOLE(0), .hi = WHOLE(16)};
    selp_histogram *histogram;
    uint64_t counts[2];
    selp_tallies tallies;
    OK(selp_histogram_new(cpu, (const selp_bins *[]){NULL, &bins}, 2, &histogram));
    OK(selp_histogram_add(histogram, VALUES_OF(&region)));
    OK(selp_histogram_read(histogram, 1, &TENSOR(counts, U64, 2), &tallies));
    EXPECT(counts[0] == 0 && counts[1] == 3 && tallies.above == 1 && tallies.below == 0);

    OK(selp_histogram_clear(histogram));
    OK(selp_histogram_add(histogram, VALUES_OF(&TENSOR(many, U8, 600))));
    OK(selp_histogram_read(histogram, 1, &TENSOR(counts, U64, 2), NULL));
    EXPECT(counts[0] == 300 && counts[1] == 0);
    REFUSED(selp_histogram_read(histogram, 1, &TENSOR(narrow, U8, 2), NULL), OVERFLOW, "255");
    REFUSED(selp_histogram_read(histogram, 0, &TENSOR(counts, U64, 2), NULL), ARGUMENT, "channel 0");
    REFUSED(selp_histogram_read(histogram, 1, &TENSOR(counts, U64, 1), NULL), SHAPE, "[2]");
    selp_histogram_free(histogram);

    const selp_bins neither = {.size = sizeof neither, .count = 2};
    REFUSED(selp_histogram_new(cpu, (const selp_bins *[]){&neither}, 1, &histogram), ARGUMENT, "`edges`");
    EXPECT(histogram == NULL);
}

static void text_says_how_much_room_it_needs(void) {
    float values[] = {0.1f, -2, 1e20f, 3};
    const char expected[] = "0.1;-2.0\n1e20;3.0\n";
    char text[sizeof expected] = "";
    const selp_csv_options options = {sizeof options, .separator = ";"};
    const selp_formula *formula = VALUES_OF(&TENSOR(values, F32, 2, 2));
    size_t length;
    OK(selp_csv(cpu, formula, &options, NULL, &length));
    EXPECT(length == strlen(expected));
    REFUSED(selp_csv(cpu, formula, &options, &TENSOR(text, U8, 5), &length), BUFFER_TOO_SMALL, "18");
    EXPECT(length == strlen(expected));
    OK(selp_csv(cpu, formula, &options, &TENSOR(text, U8, sizeof text - 1), &length));
    EXPECT(strcmp(text, expected) == 0);
    REFUSED(selp_csv(cpu, formula, NULL, &TENSOR(values, U8, 16), &length), ARGUMENT, "overlaps");
}

static void gravity_reads_bodies_of_four_numbers(void) {
    double bodies[] = {0, 0, 0, 1, 2, 0, 0, 8}, potentials[2], pulls[6];
    DLTensor positions = TENSOR(bodies, F64, 2, 3), masses = TENSOR(bodies + 3, F64, 2);
    positions.strides = (int64_t[]){4, 1};
    masses.strides = (int64_t[]){4};
    OK(selp_potential(cpu, &positions, &masses, NULL, &TENSOR(potentials, F64, 2)));
    EXPECT(fabs(potentials[0] + 4) < 1e-14 && fabs(potentials[1] + 0.5) < 1e-14);
    const selp_gravity_options queued = {sizeof queued, .unchecked = 1};
    OK(selp_acceleration(cpu, &positions, &masses, &queued, &TENSOR(pulls, F64, 2, 3)));
    EXPECT(fabs(pulls[0] - 2) < 1e-14 && fabs(pulls[3] + 0.25) < 1e-14 && pulls[1] == 0);
    REFUSED(selp_potential(cpu, &positions, &masses, NULL, &TENSOR(pulls, F64, 6)), SHAPE, "`output`");
    REFUSED(selp_potential(cpu, &positions, NULL, NULL, &masses), ARGUMENT, "`masses` is null");
}

static void a_rule_over_pairs_finds_each_nearest_point(void) {
    float x[] = {0, 2, 5}, sums[3];
    int16_t nearest[3];
    selp_program *program;
    OK(selp_program_new("i == j ? nodata : abs(x_i - x_j)", NULL, &program));
    const selp_formula rule = {program, &ARRAY("x", &TENSOR(x, F32, 3)), 1};
    OK(selp_pairs(cpu, &rule, SELP_PAIRS_SUM, &TENSOR(sums, F32, 3)));
    OK(selp_pairs(cpu, &rule, SELP_PAIRS_ARGMIN, &TENSOR(nearest, I16, 3)));
    EXPECT(sums[0] == 7 && sums[2] == 8 && nearest[0] == 1 && nearest[1] == 0 && nearest[2] == 1);
    REFUSED(selp_pairs(cpu, &rule, 6, &TENSOR(sums, F32, 3)), ARGUMENT, "`reducer`");
    REFUSED(selp_pairs(cpu, &rule, SELP_PAIRS_SUM, &TENSOR(sums, F32, 2)), SHAPE, "`output`");
    selp_program_free(program);
}

static void nonsense_in_a_tensor_is_refused_and_writes_nothing(void) {
    float x[] = {1, 2}, y[] = {7, 7};
    const DLTensor good = TENSOR(x, F32, 2), output = TENSOR(y, F32, 2);
#define BAD_INPUT(change, status, words)                                                   \
    do {                                                                                   \
        DLTensor bad = good;                                                               \
        bad.change;                                                                        \
        REFUSED(selp_eval(cpu, VALUES_OF(&bad), &ARRAY(NULL, &output), 1), status, words); \
    } while (0)
    BAD_INPUT(data = NULL, ARGUMENT, "input 0: `tensor`: `data` is null");
    BAD_INPUT(shape = NULL, ARGUMENT, "`shape` is null");
    BAD_INPUT(shape = (int64_t[]){-2}, SHAPE, "negative");
    BAD_INPUT(shape = (int64_t[]){INT64_MAX}, SHAPE, "no memory");
    BAD_INPUT(strides = (int64_t[]){INT64_MIN}, SHAPE, "strides");
    BAD_INPUT(ndim = -1, SHAPE, "`ndim`");
    BAD_INPUT(byte_offset = 1, ARGUMENT, "aligned");
    BAD_INPUT(byte_offset = UINT64_MAX, ARGUMENT, "`byte_offset`");
    BAD_INPUT(dtype.lanes = 4, TYPE, "4 lanes");
    BAD_INPUT(device.device_type = kDLCUDA, ARGUMENT, "on GPU 0");

    DLTensor stretched = output;
    stretched.strides = (int64_t[]){0};
    const selp_argument twice[] = {ARRAY(NULL, &output), ARRAY(NULL, &output)};
    REFUSED(selp_eval(cpu, VALUES_OF(&good), &ARRAY(NULL, &stretched), 1), SHAPE, "twice");
    REFUSED(selp_eval(cpu, VALUES_OF(&good), twice, 2), ARGUMENT, "overlaps output 0");
    REFUSED(selp_eval(cpu, VALUES_OF(&good), &ARRAY(NULL, &TENSOR(y, F32, 1)), 1), SHAPE, "[2] and [1]");
    EXPECT(y[0] == 7 && y[1] == 7);
}

static void other_nonsense_is_refused(void) {
    selp_program *program;
    selp_device *device;
    selp_statistics found = {0};
    const selp_formula nothing = {NULL, NULL, 0};
    REFUSED(selp_program_new("1 +", NULL, &program), PROGRAM, "1 +");
    EXPECT(program == NULL);
    REFUSED(selp_program_new(NULL, NULL, &program), ARGUMENT, "`text` is null");
    REFUSED(selp_program_new("\xff", NULL, &program), ARGUMENT, "UTF-8");
    REFUSED(selp_program_new("1", NULL, NULL), ARGUMENT, "`program` is null");
    REFUSED(selp_program_new("1", &(selp_program_options){0}, &program), ARGUMENT, "`size`");
    REFUSED(selp_device_new((DLDevice){kDLCUDAHost, 0}, NULL, &device), ARGUMENT, "`device_type`");
    REFUSED(selp_device_synchronize(NULL), ARGUMENT, "`device` is null");
    REFUSED(selp_histogram_add(NULL, &nothing), ARGUMENT, "`histogram` is null");
    REFUSED(selp_stats(cpu, &nothing, &found), ARGUMENT, "`size`");
    found.size = sizeof found;
    REFUSED(selp_stats(cpu, &nothing, &found), ARGUMENT, "1 input");
    REFUSED(selp_stats(cpu, NULL, &found), ARGUMENT, "`formula` is null");

    OK(selp_program_new("x + 1", NULL, &program));
    REFUSED(selp_stats(cpu, &(selp_formula){program, NULL, 0}, &found), PROGRAM, "unknown name `x`");
    REFUSED(selp_stats(cpu, &(selp_formula){program, NULL, 1}, &found), ARGUMENT, "`inputs` is null");
    REFUSED(selp_stats(cpu, &(selp_formula){program, &ARRAY("x", NULL), 1}, &found), ARGUMENT, "neither");
    selp_program_free(program);
    selp_program_free(NULL);
    selp_histogram_free(NULL);
    selp_device_free(NULL);
}

int main(void) {
    EXPECT(strchr(selp_version(), '.') != NULL);
    OK(selp_device_new(HOST, NULL, &cpu));
    a_program_is_parsed_once_and_run_often();
    options_and_tables_reach_the_program();
    an_output_that_overlaps_gets_the_result_of_a_copy();
    statistics_keep_integers_whole();
    a_histogram_counts_a_region_of_channels();
    text_says_how_much_room_it_needs();
    gravity_reads_bodies_of_four_numbers();
    a_rule_over_pairs_finds_each_nearest_point();
    nonsense_in_a_tensor_is_refused_and_writes_nothing();
    other_nonsense_is_refused();
    selp_device_free(cpu);
    return 0;
}
