# After `cargo xtask install-c --prefix PREFIX`:
#   cmake -S examples/cpp -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.20)
set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "The least that selp needs. Its PTX serves newer GPUs.")
project(selp_examples CXX CUDA)
set(CMAKE_CUDA_STANDARD 17)
find_package(selp 0.1 REQUIRED)
enable_testing()

function(example name library)
    add_executable(${name} ${name}.cu)
    target_link_libraries(${name} PRIVATE ${library})
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES LABELS gpu)
endfunction()

example(emissivity selp::selp)
example(reciprocal_sum selp::cuh)
example(complex_template selp::cuh)
example(rgba_histogram selp::selp)
example(byte_text selp::cuh)
