// selp for C++17: the calls of selp.h, with handles that free themselves, exceptions, and arrays as
// a typed pointer and a length. That header describes each call.

#ifndef SELP_HPP
#define SELP_HPP

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "selp.h"

// CUDA's types, so that this header needs none of CUDA's.
struct float2;
struct double2;
struct __half;
struct __nv_bfloat16;

namespace selp {

/// What a call throws. `what` gives its message.
class error : public std::runtime_error {
public:
    /// The cause.
    const selp_status status;

    error(selp_status cause, const char *message) : std::runtime_error(message), status(cause) {}
};

namespace detail {

inline void check(selp_status status) {
    if (status != SELP_OK) throw error(status, selp_message());
}

template <class Handle> using owner = std::unique_ptr<Handle, void (*)(Handle *)>;

template <class T, class... Others> constexpr bool is_one_of = (std::is_same_v<T, Others> || ...);

template <class T> constexpr DLDataTypeCode type_code() {
    if constexpr (std::is_same_v<T, bool>) return kDLBool;
    else if constexpr (std::is_integral_v<T>) return std::is_signed_v<T> ? kDLInt : kDLUInt;
    else if constexpr (is_one_of<T, float, double, __half>) return kDLFloat;
    else if constexpr (std::is_same_v<T, __nv_bfloat16>) return kDLBfloat;
    else {
        static_assert(is_one_of<T, float2, double2, std::complex<float>, std::complex<double>>,
                      "selp has no such element type");
        return kDLComplex;
    }
}

template <class Options> Options sized(Options options) {
    options.size = sizeof options;
    return options;
}

}  // namespace detail

/// A selp_number that holds `value` exactly.
template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0> selp_number number(T value) {
    if constexpr (std::is_floating_point_v<T>) return {SELP_F64, double(value), 0, 0};
    else if constexpr (std::is_signed_v<T>) return {SELP_I64, 0, std::int64_t(value), 0};
    else return {SELP_U64, 0, 0, std::uint64_t(value)};
}

/// Your memory, which it does not own. Made from a pointer, it is on the device of the call.
class tensor {
public:
    /// Contiguous elements on one axis.
    template <class T> tensor(T *data, std::size_t length)
        : tensor(data, std::vector<std::int64_t>(1, std::int64_t(length)), {}) {}

    /// Elements of any shape. A stride counts elements, and with none they are in row-major order.
    template <class T> tensor(T *data, std::vector<std::int64_t> shape, std::vector<std::int64_t> strides)
        : shape_(std::move(shape)), strides_(std::move(strides)), is_const_(std::is_const_v<T>) {
        if (!strides_.empty() && strides_.size() != shape_.size()) {
            throw error(SELP_ERROR_SHAPE, "a tensor needs a stride for each axis, or none");
        }
        raw_.data = const_cast<std::remove_cv_t<T> *>(data);
        raw_.dtype = {std::uint8_t(detail::type_code<std::remove_cv_t<T>>()), std::uint8_t(8 * sizeof(T)), 1};
        raw_.ndim = std::int32_t(shape_.size());
    }

    /// Another library's tensor, whose shape and strides must outlive this.
    tensor(const DLTensor &other) : raw_(other), is_foreign_(true) {}

private:
    friend class device;
    friend class formula;

    DLTensor input(DLDevice place) const {
        if (is_foreign_) return raw_;
        DLTensor raw = raw_;
        raw.device = place;
        raw.shape = const_cast<std::int64_t *>(shape_.data());
        raw.strides = strides_.empty() ? nullptr : const_cast<std::int64_t *>(strides_.data());
        return raw;
    }

    DLTensor output(DLDevice place) const {
        if (is_const_) throw error(SELP_ERROR_ARGUMENT, "an output cannot be a pointer to const");
        return input(place);
    }

    DLTensor raw_{};
    std::vector<std::int64_t> shape_, strides_;
    bool is_const_ = false, is_foreign_ = false;
};

/// A program's input, scalar, table or output. It does not copy its name.
class argument {
public:
    /// An array.
    argument(const char *name, tensor array) : raw_{name, nullptr, {}, 0}, array_(std::move(array)) {}

    /// An array of contiguous elements on one axis.
    template <class T> argument(const char *name, T *data, std::size_t length) : argument(name, tensor(data, length)) {}

    /// A scalar.
    template <class T, class = decltype(number(T()))> argument(const char *name, T value)
        : raw_{name, nullptr, number(value), 0} {}

    /// The same array, in which `value` marks nodata.
    template <class T> argument with_nodata(T value) const {
        argument marked = *this;
        marked.raw_.number = number(value);
        return marked;
    }

    /// The same array, as a table for `lookup`.
    argument as_table() const {
        argument table = *this;
        table.raw_.flags = SELP_TABLE;
        return table;
    }

private:
    friend class formula;
    selp_argument raw_;
    std::optional<tensor> array_;
};

/// A program's inputs with that program, which must outlive it, or an array's own values.
class formula {
public:
    /// An array's values.
    formula(tensor array) : formula(argument(nullptr, std::move(array))) {}

    /// The values of contiguous elements on one axis.
    template <class T> formula(T *data, std::size_t length) : formula(tensor(data, length)) {}

    /// The values of an array that may have nodata.
    explicit formula(argument array) { inputs_.push_back(std::move(array)); }

private:
    friend class device;
    friend class histogram;
    friend class program;

    formula() = default;

    // Arguments as the C calls take them. The second list points into the first.
    struct raw_arguments {
        std::vector<DLTensor> tensors;
        std::vector<selp_argument> all;
    };

    static raw_arguments raw(const std::vector<argument> &arguments, DLDevice place, bool are_outputs) {
        raw_arguments raw;
        raw.tensors.reserve(arguments.size());
        raw.all.reserve(arguments.size());
        for (const argument &one : arguments) {
            raw.all.push_back(one.raw_);
            if (!one.array_) continue;
            raw.tensors.push_back(are_outputs ? one.array_->output(place) : one.array_->input(place));
            raw.all.back().tensor = &raw.tensors.back();
        }
        return raw;
    }

    template <class Call> void pass_to(DLDevice place, Call call) const {
        const raw_arguments inputs = raw(inputs_, place, false);
        const selp_formula whole{program_, inputs.all.data(), inputs.all.size()};
        detail::check(call(&whole));
    }

    const selp_program *program_ = nullptr;
    std::vector<argument> inputs_;
};

/// A parsed program.
class program {
public:
    /// Parses the text. The options' `size` is set for you, here and in each call below.
    explicit program(const std::string &text, selp_program_options options = {}) {
        selp_program *made;
        options = detail::sized(options);
        detail::check(selp_program_new(text.c_str(), &options, &made));
        handle_.reset(made);
    }

    /// The program with these inputs. Nothing runs yet.
    formula operator()(std::vector<argument> inputs) const {
        formula bound;
        bound.program_ = get();
        bound.inputs_ = std::move(inputs);
        return bound;
    }

    /// The handle, for the calls of selp.h.
    selp_program *get() const { return handle_.get(); }

private:
    detail::owner<selp_program> handle_{nullptr, selp_program_free};
};

/// The CPU, or a GPU with one of your streams.
class device {
public:
    /// The CPU.
    static device cpu() { return device({kDLCPU, 0}, nullptr); }

    /// A GPU, with a cudaStream_t that outlives the device.
    static device gpu(int index = 0, void *stream = nullptr) { return device({kDLCUDA, index}, stream); }

    /// Writes a formula's values.
    void eval(const formula &values, tensor output) const {
        eval_all(values, {argument(nullptr, std::move(output))});
    }

    /// Writes several statements, or any with a nodata, in one kernel.
    void eval_all(const formula &values, const std::vector<argument> &outputs) const {
        const auto raw = formula::raw(outputs, place_, true);
        values.pass_to(place_, [&](auto it) { return selp_eval(get(), it, raw.all.data(), raw.all.size()); });
    }

    /// A formula's statistics.
    selp_statistics stats(const formula &values) const {
        auto found = detail::sized(selp_statistics{});
        values.pass_to(place_, [&](auto it) { return selp_stats(get(), it, &found); });
        return found;
    }

    /// A formula's quantiles.
    std::vector<selp_number> quantiles(const formula &values, const std::vector<double> &probabilities,
                                       std::uint32_t method = SELP_QUANTILE_LINEAR) const {
        std::vector<selp_number> found(probabilities.size());
        values.pass_to(place_, [&](auto it) {
            return selp_quantiles(get(), it, method, probabilities.data(), found.size(), found.data());
        });
        return found;
    }

    /// Prints a formula to `text` on the device, and gives the length. A null `text` only measures.
    std::size_t csv(const formula &values, char *text, std::size_t room, selp_csv_options options = {}) const {
        const tensor bytes(reinterpret_cast<std::uint8_t *>(text), room);
        const DLTensor raw = bytes.output(place_);
        std::size_t length;
        options = detail::sized(options);
        values.pass_to(place_, [&](auto it) { return selp_csv(get(), it, &options, text ? &raw : nullptr, &length); });
        return length;
    }

    /// Writes a reducer of each target's terms, for a rule over pairs.
    void pairs(const formula &rule, const tensor &output, std::uint32_t reducer = SELP_PAIRS_SUM) const {
        const DLTensor raw = output.output(place_);
        rule.pass_to(place_, [&](auto it) { return selp_pairs(get(), it, reducer, &raw); });
    }

    /// Writes the potentials.
    void potential(const tensor &positions, const tensor &masses, const tensor &output,
                   selp_gravity_options options = {}) const {
        gravity(selp_potential, positions, masses, output, detail::sized(options));
    }

    /// Writes the accelerations.
    void acceleration(const tensor &positions, const tensor &masses, const tensor &output,
                      selp_gravity_options options = {}) const {
        gravity(selp_acceleration, positions, masses, output, detail::sized(options));
    }

    /// Waits for the stream.
    void synchronize() const { detail::check(selp_device_synchronize(get())); }

    /// The handle, for the calls of selp.h.
    selp_device *get() const { return handle_.get(); }

private:
    friend class histogram;

    device(DLDevice place, void *stream) : place_(place) {
        selp_device *made;
        detail::check(selp_device_new(place, stream, &made));
        handle_.reset(made);
    }

    void gravity(decltype(selp_potential) call, const tensor &positions, const tensor &masses,
                 const tensor &output, const selp_gravity_options &options) const {
        const DLTensor raw[] = {positions.input(place_), masses.input(place_), output.output(place_)};
        detail::check(call(get(), &raw[0], &raw[1], &options, &raw[2]));
    }

    DLDevice place_;
    detail::owner<selp_device> handle_{nullptr, selp_device_free};
};

/// `count` even bins from `lo` to `hi`, which the last one takes if it is `closed`.
template <class Lo, class Hi> selp_bins bins(std::size_t count, Lo lo, Hi hi, bool closed = false) {
    return {sizeof(selp_bins), count, closed, number(lo), number(hi), nullptr};
}

/// Counts on a device.
class histogram {
public:
    /// An empty histogram of interleaved channels. One that is `std::nullopt` is not counted.
    histogram(const device &where, std::vector<std::optional<selp_bins>> channels) : place_(where.place_) {
        std::vector<const selp_bins *> raw;
        for (auto &channel : channels) {
            raw.push_back(channel ? &(*channel = detail::sized(*channel)) : nullptr);
            lengths_.push_back(channel ? std::int64_t(channel->count) : 0);
        }
        selp_histogram *made;
        detail::check(selp_histogram_new(where.get(), raw.data(), raw.size(), &made));
        handle_.reset(made);
    }

    /// Counts a formula's values.
    void add(const formula &samples) {
        samples.pass_to(place_, [&](auto it) { return selp_histogram_add(get(), it); });
    }

    /// Sets every count to zero.
    void clear() { detail::check(selp_histogram_clear(get())); }

    /// A channel's counts, on the host.
    std::vector<std::uint64_t> counts(std::size_t channel = 0, selp_tallies *tallies = nullptr) const {
        std::int64_t length = channel < lengths_.size() ? lengths_[channel] : 0;
        std::vector<std::uint64_t> found(length);
        const DLTensor raw{found.data(), {kDLCPU, 0}, 1, {kDLUInt, 64, 1}, &length, nullptr, 0};
        detail::check(selp_histogram_read(get(), channel, &raw, tallies));
        return found;
    }

    /// The handle, for the calls of selp.h.
    selp_histogram *get() const { return handle_.get(); }

private:
    DLDevice place_;
    std::vector<std::int64_t> lengths_;
    detail::owner<selp_histogram> handle_{nullptr, selp_histogram_free};
};

}  // namespace selp

#endif
