// `nvrtc_compile SOURCE INCLUDE_FOLDER PTX`

#include <nvrtc.h>

#include <fstream>
#include <iostream>
#include <iterator>
#include <string>

int main(int count, char **arguments) {
    if (count != 4) return 2;
    std::ifstream file(arguments[1]);
    const std::string source(std::istreambuf_iterator<char>(file), {});
    const char *options[] = {"-I", arguments[2], "-arch=compute_75"};
    nvrtcProgram program;
    nvrtcCreateProgram(&program, source.c_str(), arguments[1], 0, nullptr, nullptr);
    const bool compiled = nvrtcCompileProgram(program, 3, options) == NVRTC_SUCCESS;

    std::size_t size = 1;
    (compiled ? nvrtcGetPTXSize : nvrtcGetProgramLogSize)(program, &size);
    std::string text(size, '\0');
    (compiled ? nvrtcGetPTX : nvrtcGetProgramLog)(program, text.data());
    if (compiled) return !(std::ofstream(arguments[3]) << text.c_str());
    std::cerr << text;
    return 1;
}
