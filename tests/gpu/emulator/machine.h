// What a kernel sees of the emulated GPU. Both the driver and each compiled kernel include this.
#pragma once

struct Triple {
    unsigned x, y, z;
};

struct Machine {
    Triple thread, block, block_size, grid_size;
    void (*sync_block)();
    void (*sync_warp)();
    // Gives this thread's value to its warp, and returns that of one lane.
    unsigned long long (*exchange)(unsigned long long value, unsigned lane);
};
