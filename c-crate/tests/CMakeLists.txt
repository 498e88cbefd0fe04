# The tests of an installed libselp, which `cargo xtask test-c` builds and runs.
# Those with the label `gpu` need one. STAND_IN_DRIVER names a folder with a driver that runs no kernel.
cmake_minimum_required(VERSION 3.20)
set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "")
project(selp_tests C CXX CUDA)
set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wpedantic;-Werror>")
find_package(selp REQUIRED)
find_package(CUDAToolkit REQUIRED)
find_package(PkgConfig)
find_program(HEADER_BITS header-bits REQUIRED)
find_program(RUST_SPEED rust-speed REQUIRED)
enable_testing()
add_subdirectory(../../examples/cpp examples)

function(program name source)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

# The leak checker comes with the address sanitizer.
program(c_calls c_calls.c selp::selp m -fsanitize=address)
program(cpp_calls cpp_calls.cpp selp::selp -fsanitize=address)
program(fuzz fuzz.c selp::selp -fsanitize=address)
foreach(name c_calls cpp_calls fuzz)
    target_compile_options(${name} PRIVATE -fsanitize=address)
    add_test(NAME ${name} COMMAND ${name})
endforeach()
# The C++ test sees DLPack's own header where there is one, and the C test the copy in selp.h.
find_path(DLPACK dlpack/dlpack.h HINTS ${DLPACK_ROOT}/include)
if(DLPACK)
    target_include_directories(cpp_calls SYSTEM PRIVATE ${DLPACK})
endif()

# Through pkg-config, where the machine has that.
if(PkgConfig_FOUND)
    pkg_check_modules(SELP REQUIRED IMPORTED_TARGET selp)
    program(opening opening.c PkgConfig::SELP)
else()
    program(opening opening.c selp::selp)
endif()
if(STAND_IN_DRIVER)
    add_test(NAME no_driver COMMAND opening none)
    add_test(NAME with_driver COMMAND opening some)
    set_tests_properties(with_driver PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${STAND_IN_DRIVER})
else()
    add_test(NAME with_driver COMMAND opening some)
endif()

add_test(NAME exports COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:selp::selp>
    -P ${CMAKE_CURRENT_SOURCE_DIR}/exports.cmake)

# Every function of selp.cuh in one kernel, from both compilers. Fast math must change nothing.
program(nvrtc_compile nvrtc_compile.cpp CUDA::nvrtc)
get_target_property(headers selp::cuh INTERFACE_INCLUDE_DIRECTORIES)
add_custom_command(OUTPUT nvcc.ptx nvrtc.ptx
    COMMAND ${HEADER_BITS} source all.cu
    COMMAND ${CMAKE_CUDA_COMPILER} -I${headers} -std=c++14 -arch=sm_75 --use_fast_math -ptx all.cu -o nvcc.ptx
    COMMAND ${CMAKE_CUDA_COMPILER} -arch=sm_75 -cubin nvcc.ptx -o nvcc.cubin
    COMMAND nvrtc_compile all.cu ${headers} nvrtc.ptx
    DEPENDS ${HEADER_BITS} ${headers}/selp.cuh nvrtc_compile)
add_custom_target(header_ptx ALL DEPENDS nvcc.ptx nvrtc.ptx)

program(guest guest.cu selp::selp ${CMAKE_DL_LIBS})
program(speed ../bench/speed.cu selp::selp)
add_test(NAME header_bits COMMAND ${HEADER_BITS} check nvcc.ptx nvrtc.ptx)
add_test(NAME guest COMMAND guest)
add_test(NAME speed_from_c COMMAND speed)
add_test(NAME speed_from_rust COMMAND ${RUST_SPEED})
set_tests_properties(header_bits guest speed_from_c speed_from_rust PROPERTIES LABELS gpu)
