// Device memory that the host cannot touch, with a guard page after each allocation.

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

#include "emulator.h"

namespace {

constexpr size_t PAGE = 4096, ALIGNMENT = 256, RANGE = size_t(1) << 40;
// New memory starts with this many bytes of NaN. More would slow the tests of huge arrays.
constexpr size_t POISONED = 16 << 20;
constexpr int OUT_OF_MEMORY = 2;

struct Allocation {
    Device* device;
    size_t bytes;
};

std::map<uint64_t, Allocation>& allocations = *new std::map<uint64_t, Allocation>;
std::map<const char*, size_t>& pinned = *new std::map<const char*, size_t>;

char* reserve(void* at, size_t bytes) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0);
    void* pages = mmap(at, bytes, PROT_NONE, flags, -1, 0);
    require(pages != MAP_FAILED, "the emulator cannot reserve its addresses");
    return static_cast<char*>(pages);
}

// The first half gives the addresses, and the second holds the bytes. None is used twice.
const uint64_t FIRST = reinterpret_cast<uint64_t>(reserve(nullptr, 2 * RANGE));
uint64_t next = FIRST + PAGE;

size_t capacity() {
    const char* text = getenv("EMULATOR_MEMORY");
    return text ? strtoull(text, nullptr, 10) : size_t(8) << 30;
}

size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

}  // namespace

bool is_device_address(uint64_t address) { return address - FIRST < RANGE; }

char* bytes_at(uint64_t address, size_t length, const Device* device) {
    auto found = allocations.upper_bound(address);
    require(found != allocations.begin(), "that is no address of a device");
    const auto& [start, allocation] = *--found;
    require(address + length <= start + allocation.bytes, "bytes outside any allocation");
    require(allocation.device == device, "memory of another device");
    return reinterpret_cast<char*>(address + RANGE);
}

bool is_pinned(const void* address) {
    auto found = pinned.upper_bound(static_cast<const char*>(address));
    return found != pinned.begin() && (--found, address < found->first + found->second);
}

extern "C" {

int cuMemAlloc_v2(uint64_t* address, size_t bytes) {
    const auto lock = enter();
    require(bytes > 0, "cuMemAlloc of nothing");
    if (bytes > capacity() - current->allocated) return OUT_OF_MEMORY;
    const size_t pages = round_up(bytes, PAGE);
    require(next + pages < FIRST + RANGE, "the emulator has run out of addresses");
    char* contents = reinterpret_cast<char*>(next + RANGE);
    if (mprotect(contents, pages, PROT_READ | PROT_WRITE) != 0) return OUT_OF_MEMORY;
    memset(contents, 0xFF, std::min(pages, POISONED));
    *address = next + pages - round_up(bytes, ALIGNMENT);
    next += pages + PAGE;
    allocations[*address] = {current, bytes};
    current->allocated += bytes;
    counts.allocations++;
    return 0;
}

// It does not wait, so work that is still pending on the memory crashes.
int cuMemFree_v2(uint64_t address) {
    const auto lock = enter();
    const auto found = allocations.find(address);
    require(found != allocations.end() && found->second.device == current, "cuMemFree of a stranger");
    reserve(reinterpret_cast<void*>(address / PAGE * PAGE + RANGE), round_up(found->second.bytes, PAGE));
    current->allocated -= found->second.bytes;
    allocations.erase(found);
    return 0;
}

int cuMemGetInfo_v2(size_t* free, size_t* total) {
    const auto lock = enter();
    *total = capacity();
    *free = *total - current->allocated;
    return 0;
}

int cuMemHostRegister_v2(const char* pages, size_t bytes, unsigned) {
    const auto lock = enter();
    require(!is_pinned(pages) && !is_pinned(pages + bytes - 1), "the pages are pinned already");
    pinned[pages] = bytes;
    counts.pinned += bytes;
    return 0;
}

int cuMemHostUnregister(const char* pages) {
    const auto lock = enter();
    require(pinned.count(pages), "the pages are not pinned");
    counts.pinned -= pinned[pages];
    pinned.erase(pages);
    return 0;
}
}
