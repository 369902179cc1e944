// The versions of CUDA that the emulated libraries claim.
#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

namespace {

inline int driver_version() {
    const char* given = getenv("EMULATOR_DRIVER");
    return given ? atoi(given) : 13;
}

inline int first_capability() {
    const char* given = getenv("EMULATOR_CAPABILITY");
    return given ? atoi(given) : 90;
}

// The number that the name of this library's file ends in, or else 12.
inline int own_version() {
    Dl_info library;
    dladdr(reinterpret_cast<void*>(&own_version), &library);
    const int number = atoi(std::filesystem::canonical(library.dli_fname).extension().c_str() + 1);
    return number ? number : 12;
}

// CUDA 13 has dropped the GPUs before Turing.
inline bool suits_driver() { return 12 <= own_version() && own_version() <= (first_capability() < 75 ? 12 : driver_version()); }

}  // namespace
