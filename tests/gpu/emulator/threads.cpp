// Runs a grid, one block at a time, with a fibre for each thread.
//
// A warp goes as far as it can before the next one starts, and a thread as far as it can before the
// next lane does. The order reverses from block to block, so a missing barrier shows.

#include <sys/mman.h>

#include "emulator.h"

// Saves this stack's pointer in `*from`, and resumes the stack at `to`.
extern "C" __attribute__((visibility("hidden"))) void switch_stacks(void** from, void* to);
#ifndef __x86_64__
#error "the emulator's fibres are written for x86-64"
#endif
asm(R"(
    .pushsection .text
switch_stacks:
    .irp register, rbp, rbx, r12, r13, r14, r15
    push %\register
    .endr
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    .irp register, r15, r14, r13, r12, rbx, rbp
    pop %\register
    .endr
    pop %rax
    jmp *%rax
    .popsection
)");

namespace {

constexpr unsigned WARP = 32, MOST_THREADS = 1024, SAVED_REGISTERS = 6;
// Not a power of two, so that the stacks do not fight over the same lines of the cache.
constexpr size_t STACK_BYTES = (128 << 10) + 320;

enum State { RUNNABLE, AT_WARP_BARRIER, AT_BLOCK_BARRIER, FINISHED };

struct Fibre {
    void* stack;
    State state;
    unsigned long long offered;
};

Fibre fibres[MOST_THREADS];
unsigned running;
void* scheduler;
Machine machine;
struct {
    Invoke invoke;
    void* kernel;
    const void* arguments;
} launch;

void stop(State state) {
    fibres[running].state = state;
    switch_stacks(&fibres[running].stack, scheduler);
}

void start() {
    launch.invoke(&machine, launch.kernel, launch.arguments);
    stop(FINISHED);
}

unsigned long long exchange(unsigned long long value, unsigned lane) {
    fibres[running].offered = value;
    stop(AT_WARP_BARRIER);
    value = fibres[running / WARP * WARP + lane].offered;
    stop(AT_WARP_BARRIER);
    return value;
}

// Runs a warp up to a barrier of the block, or to its end, and says which.
State run_warp(unsigned first, bool is_reversed) {
    while (true) {
        for (unsigned lane = 0; lane < WARP; lane++) {
            running = first + (is_reversed ? WARP - 1 - lane : lane);
            machine.thread = {running % machine.block_size.x, running / machine.block_size.x, 0};
            switch_stacks(&scheduler, fibres[running].stack);
        }
        const State state = fibres[first].state;
        for (unsigned lane = 0; lane < WARP; lane++)
            require(fibres[first + lane].state == state, "a barrier or shuffle that not every lane reaches");
        if (state != AT_WARP_BARRIER) return state;
    }
}

void run_block(unsigned threads, bool is_reversed) {
    static char* const stacks = static_cast<char*>(mmap(
        nullptr, MOST_THREADS * STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    for (unsigned thread = 0; thread < threads; thread++) {
        // `start` finds its stack aligned as after a call.
        void** top = reinterpret_cast<void**>(stacks + (thread + 1) * STACK_BYTES) - 2;
        *top = reinterpret_cast<void*>(start);
        fibres[thread] = {top - SAVED_REGISTERS, RUNNABLE, 0};
    }
    for (unsigned waiting = 1; waiting > 0;) {
        waiting = 0;
        for (unsigned first = 0; first < threads; first += WARP)
            waiting += WARP * (run_warp(is_reversed ? threads - WARP - first : first, is_reversed) == AT_BLOCK_BARRIER);
        require(waiting == 0 || waiting == threads, "a barrier that not every thread reaches");
    }
}

}  // namespace

void run_grid(Triple grid, Triple block, Invoke invoke, void* kernel, const void* arguments) {
    const unsigned threads = block.x * block.y;
    require(threads % WARP == 0 && block.z == 1 && grid.z == 1, "the emulator takes whole warps and two axes");
    static bool is_reversed;
    launch = {invoke, kernel, arguments};
    machine = {{}, {}, block, grid, [] { stop(AT_BLOCK_BARRIER); }, [] { stop(AT_WARP_BARRIER); }, exchange};
    // From the last block, so that no kernel comes to rely on their order.
    for (unsigned y = grid.y; y-- > 0;) {
        for (unsigned x = grid.x; x-- > 0;) {
            machine.block = {x, y, 0};
            run_block(threads, is_reversed = !is_reversed);
        }
    }
}
