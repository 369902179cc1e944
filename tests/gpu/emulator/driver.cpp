// The calls of NVIDIA's driver that ndweave makes, with two devices whose streams run as late as
// they may. A read that does not wait for its event therefore sees stale memory every time.

#include <dlfcn.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "emulator.h"
#include "version.h"

Counts counts;
thread_local Device* current;

namespace {

constexpr int NO_DEVICE = 100, INVALID_DEVICE = 101, INVALID_IMAGE = 200, NOT_FOUND = 500, NOT_READY = 600;
// Where the real driver starts to block a launch.
constexpr size_t LONGEST_QUEUE = 1024;
constexpr size_t LONGEST_ARGUMENTS = 4096;
// Asking this often in a row counts as waiting. A glance must not move a stream on.
constexpr int POLLS_IN_A_WAIT = 4;

struct Event {
    Device* device;
    Stream* stream;
    uint64_t position;
};

struct Function {
    Device* device;
    Invoke invoke;
    void* kernel;
    size_t argument_bytes;
};

struct Module {
    Device* device;
    void* library;
};

// NVRTC's double does not know the second, which therefore gets PTX.
Device devices[DEVICES] = {{first_capability()}, {86}};
std::mutex mutex;
std::condition_variable& released = *new std::condition_variable;
pid_t owner;
bool events_lie;
thread_local const Event* polled;
thread_local int polls;

void check_process() { require(owner == getpid(), "a call before cuInit, or after a fork"); }

void run_until(Stream* stream, uint64_t position) {
    for (; stream->finished < position; stream->finished++) {
        stream->pending.front()();
        stream->pending.pop_front();
    }
}

void enqueue(Stream* stream, std::function<void()> work) {
    require(stream && stream->device == current, "a default stream, or that of another context");
    stream->pending.push_back(std::move(work));
    if (stream->pending.size() > LONGEST_QUEUE && !current->holds_kernels) run_until(stream, stream->finished + 1);
}

void enqueue_copy(Stream* stream, void* to, const void* from, size_t bytes) {
    enqueue(stream, [=] { memcpy(to, from, bytes), counts.copies++; });
}

}  // namespace

void misuse(const char* what) {
    fprintf(stderr, "emulated GPU: %s\n", what);
    abort();
}

std::unique_lock<std::mutex> enter() {
    check_process();
    require(current, "a call without a current context");
    polled = nullptr;
    return std::unique_lock(mutex);
}

void enqueue_kernel(Stream* stream, std::function<void()> work) {
    counts.queued++;
    enqueue(stream, [work = std::move(work)] { work(), counts.run++; });
}

extern "C" {

// For the tests: stops a device's kernels or its copies, or lets them go on.
void emulator_hold(int device, bool kernels, bool copies) {
    const std::lock_guard lock(mutex);
    devices[device].holds_kernels = kernels;
    devices[device].holds_copies = copies;
    released.notify_all();
}

// For the tests: says that every event has happened, which is what leaving out the wait assumes.
void emulator_skip_waits(bool skips) { events_lie = skips; }

long emulator_count(const char* name) {
    const std::lock_guard lock(mutex);
#define COUNT(field) if (strcmp(name, #field) == 0) return counts.field;
    COUNT(queued) COUNT(run) COUNT(copies) COUNT(held_copies) COUNT(allocations) COUNT(pinned) COUNT(tf32) COUNT(spilled)
    misuse("there is no such count");
}

int cuDeviceGetCount(int* count) { return check_process(), *count = DEVICES, 0; }

int cuInit(unsigned flags) {
    require(flags == 0 && (!owner || owner == getpid()), "cuInit with flags, or after a fork");
    if (const char* visible = getenv("CUDA_VISIBLE_DEVICES"); visible && !*visible) return NO_DEVICE;
    owner = getpid();
    // Kernels are linked against nothing.
    dlopen("libm.so.6", RTLD_NOW | RTLD_GLOBAL);
    return 0;
}

// The real NVRTC asks the driver for its private functions, to cache code. It can do without.
int cuGetExportTable(const void** table, const void*) { return *table = nullptr, NOT_FOUND; }

int cuGetErrorString(int status, const char** text) { return *text = status == 2 ? "out of memory" : "emulated error", 0; }
int cuDriverGetVersion(int* version) { return *version = driver_version() * 1000, 0; }
int cuDeviceGet(int* device, int number) { return *device = number, number < DEVICES ? 0 : INVALID_DEVICE; }
int cuDeviceCanAccessPeer(int* can, int device, int peer) { return *can = device < peer, 0; }
int cuDevicePrimaryCtxRetain(Device** context, int device) { return *context = &devices[device], 0; }
int cuCtxGetCurrent(Device** context) { return check_process(), *context = current, 0; }
int cuCtxSetCurrent(Device* context) { return check_process(), current = context, 0; }

int cuCtxEnablePeerAccess(Device* peer, unsigned flags) {
    return require(flags == 0 && current && current < peer, "that peer cannot be reached"), 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
    require(attribute == 75 || attribute == 76, "an attribute other than the compute capability");
    *value = attribute == 75 ? devices[device].capability / 10 : devices[device].capability % 10;
    return 0;
}

int cuStreamCreate(Stream** stream, unsigned flags) {
    const auto lock = enter();
    require(flags == 1, "a stream that waits for the default stream");
    return *stream = new Stream{current, {}}, 0;
}

int cuStreamSynchronize(Stream* stream) {
    auto lock = enter();
    const uint64_t end = stream->finished + stream->pending.size();
    counts.held_copies++;
    released.wait(lock, [&] { return !stream->device->holds_copies; });
    counts.held_copies--;
    const long kernels = counts.run;
    run_until(stream, end);
    require(counts.run == kernels, "a wait for the whole compute stream");
    return 0;
}

int cuEventCreate(Event** event, unsigned) {
    const auto lock = enter();
    return *event = new Event{current, nullptr, 0}, 0;
}

int cuEventRecord(Event* event, Stream* stream) {
    const auto lock = enter();
    require(event->device == stream->device, "an event and a stream of different contexts");
    *event = {event->device, stream, stream->finished + stream->pending.size()};
    return 0;
}

int cuEventQuery(Event* event) {
    polls = polled == event ? polls + 1 : 1;
    const auto lock = enter();
    require(event->stream, "an event that was never recorded");
    if (polls >= POLLS_IN_A_WAIT && !event->device->holds_kernels) run_until(event->stream, event->position);
    if (events_lie || event->stream->finished >= event->position) return 0;
    return polled = event, NOT_READY;
}

int cuMemsetD8Async(uint64_t to, unsigned char value, size_t bytes, Stream* stream) {
    const auto lock = enter();
    return enqueue(stream, [=, to = bytes_at(to, bytes, current)] { memset(to, value, bytes); }), 0;
}

int cuMemcpyHtoDAsync_v2(uint64_t address, const char* from, size_t bytes, Stream* stream) {
    const auto lock = enter();
    char* to = bytes_at(address, bytes, current);
    if (is_pinned(from)) return enqueue_copy(stream, to, from, bytes), 0;
    enqueue(stream, [to, staged = std::string(from, bytes)] { staged.copy(to, staged.size()), counts.copies++; });
    return 0;
}

int cuMemcpyDtoHAsync_v2(void* to, uint64_t from, size_t bytes, Stream* stream) {
    const auto lock = enter();
    return enqueue_copy(stream, to, bytes_at(from, bytes, current), bytes), 0;
}

int cuMemcpyPeerAsync(uint64_t to, Device* target, uint64_t from, Device* source, size_t bytes, Stream* stream) {
    const auto lock = enter();
    return enqueue_copy(stream, bytes_at(to, bytes, target), bytes_at(from, bytes, source), bytes), 0;
}

// An image is the path of a shared library. EMULATOR_LOG gathers them for the real NVRTC.
int cuModuleLoadData(Module** module, const char* image) {
    const auto lock = enter();
    void* library = dlopen(image, RTLD_NOW);
    if (!library) return fprintf(stderr, "emulated GPU: %s\n", dlerror()), INVALID_IMAGE;
    if (FILE* log = getenv("EMULATOR_LOG") ? fopen(getenv("EMULATOR_LOG"), "a") : nullptr)
        fprintf(log, "%s\n", image), fclose(log);
    return *module = new Module{current, library}, 0;
}

int cuModuleGetFunction(Function** function, Module* module, const char* name) {
    const auto lock = enter();
    const auto find = [&](const char* name) { return dlsym(module->library, name); };
    if (!find(name)) return NOT_FOUND;
    const size_t bytes = *static_cast<unsigned long*>(find("argument_bytes"));
    return *function = new Function{module->device, reinterpret_cast<Invoke>(find("invoke")), find(name), bytes}, 0;
}

int cuLaunchKernel(Function* function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                   unsigned shared_bytes, Stream* stream, void** parameters, void** extra) {
    const auto lock = enter();
    require(function->device == current, "a kernel of another context");
    require(gx - 1 < 0x7FFFFFFF && gy - 1 < 65535 && gz - 1 < 65535, "a grid beyond the limits");
    require(bx * by * bz - 1 < 256 && shared_bytes == 0, "a block beyond its launch bounds");
    require(!parameters && extra[0] == (void*)1 && extra[2] == (void*)2 && !extra[4], "unknown keys in `extra`");
    const size_t bytes = *static_cast<size_t*>(extra[3]);
    const bool is_spilled = function->argument_bytes > LONGEST_ARGUMENTS;
    require(bytes <= LONGEST_ARGUMENTS, "arguments beyond the limit");
    require(bytes == (is_spilled ? 8 : function->argument_bytes), "arguments of another size than the kernel's struct");
    const auto with_host_addresses = [device = current](const void* start, size_t bytes) {
        std::vector words(static_cast<const uint64_t*>(start), static_cast<const uint64_t*>(start) + bytes / 8);
        for (uint64_t& word : words)
            if (is_device_address(word)) word = reinterpret_cast<uint64_t>(bytes_at(word, 0, device));
        return words;
    };
    const auto words = with_host_addresses(extra[1], bytes);
    enqueue_kernel(stream, [=] {
        // A struct in the device's memory is there only once the stream has come this far.
        const auto spilled = with_host_addresses(reinterpret_cast<void*>(words[0]), is_spilled * function->argument_bytes);
        const uint64_t address = reinterpret_cast<uint64_t>(spilled.data());
        run_grid({gx, gy, gz}, {bx, by, bz}, function->invoke, function->kernel, is_spilled ? &address : words.data());
    });
    counts.spilled += is_spilled;
    return 0;
}
}
