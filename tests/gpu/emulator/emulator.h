// What the parts of the emulated driver and cuBLAS share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>

#include "machine.h"

constexpr int DEVICES = 2;

// A device, which is also its primary context.
struct Device {
    int capability;
    size_t allocated = 0;
    bool holds_kernels = false, holds_copies = false;
};

// Nothing on a stream runs until somebody waits for it, and then only as far as they wait.
struct Stream {
    Device* device;
    std::deque<std::function<void()>> pending;
    uint64_t finished = 0;
};

// What the tests can ask for with `emulator_count`.
struct Counts {
    long queued = 0, run = 0, copies = 0, held_copies = 0, allocations = 0, pinned = 0, tf32, spilled = 0;
};

extern Counts counts;
extern thread_local Device* current;

// Ends the process over a call that NVIDIA's documentation forbids.
[[noreturn]] void misuse(const char* what);
inline void require(bool condition, const char* what) {
    if (!condition) misuse(what);
}

// Starts a call that needs a current context.
std::unique_lock<std::mutex> enter();
void enqueue_kernel(Stream* stream, std::function<void()> work);

// memory.cpp. The addresses that a caller gets cannot be touched. The bytes lie elsewhere.
bool is_device_address(uint64_t address);
// Where the bytes lie. They must all be in one allocation of that device.
char* bytes_at(uint64_t address, size_t length, const Device* device);
bool is_pinned(const void* address);

// threads.cpp
using Invoke = void (*)(Machine*, void* kernel, const void* arguments);
void run_grid(Triple grid, Triple block, Invoke invoke, void* kernel, const void* arguments);
