// What the examples share: a check, and an array on the GPU.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <vector>

inline void expect(bool holds, const char *what) {
    if (holds) return;
    std::fprintf(stderr, "failed: %s\n", what);
    std::exit(EXIT_FAILURE);
}

inline void check(cudaError_t code) { expect(code == cudaSuccess, cudaGetErrorString(code)); }

template <class T> struct device_array {
    T *data;
    const std::size_t size;

    explicit device_array(const std::vector<T> &host) : size(host.size()) {
        check(cudaMalloc(&data, size * sizeof(T)));
        check(cudaMemcpy(data, host.data(), size * sizeof(T), cudaMemcpyHostToDevice));
    }
    explicit device_array(std::size_t zeros) : device_array(std::vector<T>(zeros)) {}
    device_array(const device_array &) = delete;
    ~device_array() { cudaFree(data); }

    std::vector<T> download() const {
        std::vector<T> host(size);
        check(cudaGetLastError());
        check(cudaMemcpy(host.data(), data, size * sizeof(T), cudaMemcpyDeviceToHost));
        return host;
    }
};
