// selp for C99: array formulas, histograms, statistics, text and gravity, on a GPU or the CPU.
//
// A function that returns a status checks its arguments, and `selp_message` says why it failed.
// A pointer may be null only where its description says so. No call keeps a pointer to a struct,
// and none changes the thread's CUDA context. In a struct that starts with `size`, set that to the
// struct's `sizeof`, and leave zero in each field that is to have its default.

#ifndef SELP_H
#define SELP_H

// `cargo xtask api` writes this file from the library's source, with cbindgen.

#include <stddef.h>
#include <stdint.h>

#if !defined(DLPACK_DLPACK_H_) && defined(__has_include)
#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif
#endif

// What selp needs of DLPack. To use another copy of dlpack.h, include that first.
#ifndef DLPACK_DLPACK_H_
typedef enum { kDLCPU = 1, kDLCUDA = 2, kDLCUDAHost = 3, kDLCUDAManaged = 13 } DLDeviceType;
typedef enum {
    kDLInt = 0, kDLUInt = 1, kDLFloat = 2, kDLBfloat = 4, kDLComplex = 5, kDLBool = 6
} DLDataTypeCode;
typedef struct { DLDeviceType device_type; int32_t device_id; } DLDevice;
typedef struct { uint8_t code; uint8_t bits; uint16_t lanes; } DLDataType;
typedef struct {
    void *data;
    DLDevice device;
    int32_t ndim;
    DLDataType dtype;
    int64_t *shape;
    int64_t *strides;
    uint64_t byte_offset;
} DLTensor;
#endif

// In an argument's `flags`: the tensor is a contiguous table for `lookup`.
#define SELP_TABLE 1

// The `kind` of a `selp_number` that has no value.
#define SELP_NONE 0

// The `kind` of a `selp_number` whose value is in `f64`.
#define SELP_F64 1

// The `kind` of a `selp_number` whose value is in `i64`.
#define SELP_I64 2

// The `kind` of a `selp_number` whose value is in `u64`.
#define SELP_U64 3

// For `selp_pairs`: the sum of a target's terms, or 0.
#define SELP_PAIRS_SUM 0

// The least term, or NaN.
#define SELP_PAIRS_MIN 1

// The greatest term, or NaN.
#define SELP_PAIRS_MAX 2

// The first source with the least term, or -1.
#define SELP_PAIRS_ARGMIN 3

// The first source with the greatest term, or -1.
#define SELP_PAIRS_ARGMAX 4

// The logarithm of the sum of the terms' exponentials, or minus infinity.
#define SELP_PAIRS_LOGSUMEXP 5

// A quantile between two values is interpolated, as in NumPy.
#define SELP_QUANTILE_LINEAR 0

// A quantile between two values is the lower.
#define SELP_QUANTILE_LOWER 1

// A quantile between two values is the higher.
#define SELP_QUANTILE_HIGHER 2

// How a call ended. Later releases may add failures.
typedef enum selp_status {
    SELP_OK = 0,
    // A program's text is wrong. The message shows the place.
    SELP_ERROR_PROGRAM = 1,
    // Shapes do not agree, or strides are not allowed.
    SELP_ERROR_SHAPE = 2,
    // An element type cannot be used there.
    SELP_ERROR_TYPE = 3,
    // Some other argument is not allowed, or a CUDA graph cannot hold the call.
    SELP_ERROR_ARGUMENT = 4,
    // An exact result does not fit its type.
    SELP_ERROR_OVERFLOW = 5,
    // An output has too little room.
    SELP_ERROR_BUFFER_TOO_SMALL = 6,
    // The device has too little memory. It still works.
    SELP_ERROR_OUT_OF_MEMORY = 7,
    // There is no driver or no such GPU, or the GPU is too old. The CPU works.
    SELP_ERROR_NO_DEVICE = 8,
    // The NVIDIA driver is too old, or refused a call.
    SELP_ERROR_DRIVER = 9,
    // This process cannot use the GPU again.
    SELP_ERROR_DEVICE_LOST = 10,
    // selp has a bug.
    SELP_ERROR_INTERNAL = 11,
} selp_status;

// The CPU, or a GPU with one of your streams. Any threads may use it at once.
typedef struct selp_device selp_device;

// Counts on a device. One thread may use it at a time.
typedef struct selp_histogram selp_histogram;

// A parsed program, apart from any device or array. Any threads may use it at once.
typedef struct selp_program selp_program;

// A number, or none. In a result, `f64` is always the nearest double, or NaN for none, and an
// integer has the first of the kinds SELP_I64, SELP_U64 and SELP_F64 that holds it.
typedef struct selp_number {
    uint32_t kind;
    double f64;
    int64_t i64;
    uint64_t u64;
} selp_number;

// A program's input, scalar, table or output.
typedef struct selp_argument {
    // Its name in the program. An output's may be null, for the last statement.
    const char *name;
    // The array, or null for a scalar.
    const DLTensor *tensor;
    // A scalar's value, or the value that marks an array's nodata, if it has one.
    struct selp_number number;
    // SELP_TABLE, or 0.
    uint32_t flags;
} selp_argument;

// The values of a program's last statement. With a null program, they are those of the one input,
// which needs no name. A formula runs inside the kernel that takes it, and is never stored.
typedef struct selp_formula {
    const struct selp_program *program;
    const struct selp_argument *inputs;
    size_t input_count;
} selp_formula;

// Where and how gravity is summed.
typedef struct selp_gravity_options {
    size_t size;
    // Whether to queue the sum and not wait. The output must then be contiguous, and a value that
    // is not finite gives NaN in place of an error.
    int unchecked;
    // The points to sum at, of the shape [m, 3]. By default they are the bodies.
    const DLTensor *targets;
    // A length whose square is added to every squared distance.
    double softening;
} selp_gravity_options;

// A sample is in bin `i` exactly when `edges[i] <= x < edges[i + 1]`.
typedef struct selp_bins {
    size_t size;
    // The number of bins.
    size_t count;
    // Whether the last bin also takes its upper edge, as in NumPy.
    int closed;
    // The first and the last edge of even bins.
    struct selp_number lo;
    struct selp_number hi;
    // In place of `lo` and `hi`: `count + 1` edges on the host, which never fall.
    const double *edges;
} selp_bins;

// The samples that are in no bin.
typedef struct selp_tallies {
    uint64_t below;
    uint64_t above;
    // Those that are NaN or nodata.
    uint64_t missing;
} selp_tallies;

// How a program's arithmetic runs.
typedef struct selp_program_options {
    size_t size;
    // 32 or 64. By default it is 32 if every input is a float or has at most 16 bits.
    size_t precision;
    // Whether each `/` is `div_or_zero`, and each `*` is `mul_or_zero`.
    int zero_safe;
    // Whether each `a * b + c` is one `fma`.
    int contract;
} selp_program_options;

// What `selp_stats` finds. With no values, the sum is 0 and the rest are none, -1 or NaN.
typedef struct selp_statistics {
    size_t size;
    // The values that are neither NaN nor nodata. The rest are of these.
    uint64_t count;
    uint64_t missing;
    struct selp_number min;
    struct selp_number max;
    // The first row-major index of each.
    int64_t argmin;
    int64_t argmax;
    struct selp_number sum;
    double mean;
    // It divides by `count`.
    double variance;
    double standard_deviation;
} selp_statistics;

// What follows each value.
typedef struct selp_csv_options {
    size_t size;
    // At most 8 bytes, and by default ",".
    const char *separator;
    // At most 8 bytes, and by default "\n".
    const char *row_end;
    // The values in a row. By default that is the last axis, or 1 where there is only one.
    size_t columns;
} selp_csv_options;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as "0.1.0".
const char *selp_version(void);

// Opens {kDLCPU, 0} with a null stream, or {kDLCUDA, index} with a `cudaStream_t` or a `CUstream`
// of that GPU's primary context. Null is the legacy default stream; the per-thread one is refused.
// The stream must outlive the device and its histograms. A GPU's devices share their kernels.
enum selp_status selp_device_new(DLDevice place, void *stream, struct selp_device **device);

// Waits for the stream's work so far, and reports a fault in it.
enum selp_status selp_device_synchronize(const struct selp_device *device);

// Frees a device, which may be null. This may wait for its stream, and never destroys that.
void selp_device_free(struct selp_device *device);

// Writes statements of a formula to their outputs, in one kernel. It does not wait for the GPU.
//
// The inputs broadcast to the outputs' one shape. An output may overlap an input, but not another
// output. Values are rounded to its type, ties to even, and saturate. Nodata, and for an integer
// type NaN, becomes the output's `number`, or else NaN or 0.
enum selp_status selp_eval(const struct selp_device *device,
                           const struct selp_formula *formula,
                           const struct selp_argument *outputs,
                           size_t output_count);

// Writes the sum of -m/r at each target to `output`, of the shape [m], with G = 1. A pair at
// distance zero adds nothing. The shapes of `positions` and `masses` are [n, 3] and [n], and all
// tensors are float or all are double. `options` may be null. It waits for the GPU by default.
enum selp_status selp_potential(const struct selp_device *device,
                                const DLTensor *positions,
                                const DLTensor *masses,
                                const struct selp_gravity_options *options,
                                const DLTensor *output);

// As `selp_potential`, but writes each target's acceleration, in the shape [m, 3].
enum selp_status selp_acceleration(const struct selp_device *device,
                                   const DLTensor *positions,
                                   const DLTensor *masses,
                                   const struct selp_gravity_options *options,
                                   const DLTensor *output);

// Makes an empty histogram of pixels with one to four interleaved channels. Each channel has its
// own bins, or null if it is not counted. The histogram keeps its device open.
enum selp_status selp_histogram_new(const struct selp_device *device,
                                    const struct selp_bins *const *channels,
                                    size_t channel_count,
                                    struct selp_histogram **histogram);

// Counts a formula's values, which in row-major order are whole pixels. A region of an image is a
// tensor with the image's strides. Only the first call with a sample type may wait for the GPU.
enum selp_status selp_histogram_add(struct selp_histogram *histogram,
                                    const struct selp_formula *formula);

// Sets every count to zero. It does not wait for the GPU.
enum selp_status selp_histogram_clear(struct selp_histogram *histogram);

// Copies a channel's counts to an integer tensor of the shape [bins], on the histogram's device or
// on the host. A count that does not fit is an overflow. `tallies` may be null. It waits for the
// GPU, unless that is null and the tensor is a uint64 one on the device.
enum selp_status selp_histogram_read(const struct selp_histogram *histogram,
                                     size_t channel,
                                     const DLTensor *counts,
                                     struct selp_tallies *tallies);

// Frees a histogram, which may be null.
void selp_histogram_free(struct selp_histogram *histogram);

// Reduces a rule over all pairs of a target and a source, by one of SELP_PAIRS_*.
//
// Each array of `rule` has one axis. In its program, `a_i` is the target's element of `a`, `a_j`
// the source's, and `i` and `j` their indices. A term that is nodata is skipped. `output` has the
// shape [targets], or [targets, k] for a stack of k terms. Only a sum does not wait for the GPU.
enum selp_status selp_pairs(const struct selp_device *device,
                            const struct selp_formula *rule,
                            uint32_t reducer,
                            const DLTensor *output);

// Parses a program of selp's language. `options` may be null. Names and types are checked by
// each call that uses the program.
enum selp_status selp_program_new(const char *text,
                                  const struct selp_program_options *options,
                                  struct selp_program **program);

// Frees a program, which may be null.
void selp_program_free(struct selp_program *program);

// Fills `statistics`, whose `size` you have set, in one pass over a formula's values. They are not
// complex. It waits for the GPU.
enum selp_status selp_stats(const struct selp_device *device,
                            const struct selp_formula *formula,
                            struct selp_statistics *statistics);

// Finds the exact quantile of a formula's values at each of `count` probabilities from 0 to 1.
// Both lists are on the host. NaN and nodata are left out. It waits for the GPU.
enum selp_status selp_quantiles(const struct selp_device *device,
                                const struct selp_formula *formula,
                                uint32_t method,
                                const double *probabilities,
                                size_t count,
                                struct selp_number *quantiles);

// Why this thread's last call failed, in UTF-8, or "" if it did not. The text lasts until the
// thread's next call that returns a status. Its words may change between releases.
const char *selp_message(void);

// Prints a formula's values to the start of `text`, a contiguous uint8 tensor on the device, with
// no closing NUL. A real has the shortest text that reads back to it, and nodata has none.
//
// `length` gets the whole text's length, even if that does not fit. A null `text` only measures.
// `options` may be null. It waits for the GPU.
enum selp_status selp_csv(const struct selp_device *device,
                          const struct selp_formula *formula,
                          const struct selp_csv_options *options,
                          const DLTensor *text,
                          size_t *length);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SELP_H */
