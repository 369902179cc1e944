// An NVRTC that builds a kernel's very source with the host's compiler. The "code" that it gives is
// the path of a shared library, in a folder that keeps them by their source from run to run.
//
// Its build defines KERNELS, that folder, and COMMAND, which compiles with kernel.h.

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>
#include <string>

#include "version.h"

namespace {

constexpr int INVALID_OPTION = 5, COMPILATION_FAILED = 6;

struct Program {
    std::string source, log, path;
    bool is_ptx = false;
};

int size_of(const std::string& text, size_t* size) { return *size = text.size() + 1, 0; }
int copy(const std::string& text, char* to) { return strcpy(to, text.c_str()), 0; }

}  // namespace

extern "C" {

int nvrtcVersion(int* major, int* minor) { return *major = own_version(), *minor = 99, 0; }
int nvrtcGetNumSupportedArchs(int* count) { return *count = 3, 0; }
int nvrtcGetSupportedArchs(int* known) { return known[0] = own_version() < 13 ? 70 : 75, known[1] = 80, known[2] = 90, 0; }

int nvrtcCreateProgram(Program** program, const char* source, const char*, int, const char**, const char**) {
    return *program = new Program{source, "", ""}, 0;
}

int nvrtcDestroyProgram(Program** program) { return delete *program, *program = nullptr, 0; }

int nvrtcCompileProgram(Program* program, int count, const char** options) {
    if (!suits_driver()) return INVALID_OPTION;
    // The first line keeps the options, so that the real NVRTC can be given the same.
    std::string source = "//", target;
    for (int at = 0; at < count; at++) {
        const std::string option = options[at], key = "--gpu-architecture=";
        if (option.rfind(key, 0) == 0) target = option.substr(key.size()); else source += " " + option;
    }
    if (target != "sm_70" && target != "sm_90" && target != "compute_80") return INVALID_OPTION;
    // By default a GPU contracts, and the host's compiler here never does.
    if (source.find("--fmad=false") == source.npos) return INVALID_OPTION;
    if (getenv("EMULATOR_NO_COMPILER")) return program->log = "no kernel may be compiled", COMPILATION_FAILED;
    source += "\n" + program->source;
    program->is_ptx = target[0] == 'c';

    const std::string stem = KERNELS "/" + std::to_string(std::hash<std::string>()(source));
    program->path = stem + ".so";
    if (access(program->path.c_str(), R_OK) == 0) return 0;
    const std::string draft = stem + "." + std::to_string(gettid());
    const auto quoted = [&](const char* extension) { return " '" + draft + extension + "'"; };
    std::ofstream(draft + ".cu") << source;
    const std::string command = "(cat" + quoted(".cu") + "; echo; echo ENTRANCE) | " COMMAND " -o" + quoted(".so") + " 2>" + quoted(".log");
    const bool has_failed = system(command.c_str()) != 0;
    program->log = stem + ".cu\n" + (std::stringstream() << std::ifstream(draft + ".log").rdbuf()).str();
    remove((draft + ".log").c_str());
    for (const char* extension : {".cu", ".so"}) rename((draft + extension).c_str(), (stem + extension).c_str());
    return has_failed ? COMPILATION_FAILED : 0;
}

int nvrtcGetProgramLogSize(Program* program, size_t* size) { return size_of(program->log, size); }
int nvrtcGetProgramLog(Program* program, char* to) { return copy(program->log, to); }
// As with the real one, there is no machine code for a virtual architecture.
int nvrtcGetCUBINSize(Program* program, size_t* size) { return size_of(program->is_ptx ? "" : program->path, size); }
int nvrtcGetCUBIN(Program* program, char* to) { return copy(program->is_ptx ? "" : program->path, to); }
int nvrtcGetPTXSize(Program* program, size_t* size) { return size_of(program->path, size); }
int nvrtcGetPTX(Program* program, char* to) { return copy(program->path, to); }
}
