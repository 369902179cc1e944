// A stable merge sort of lines. Needs T, U, RANK, and Key, an unsigned integer as large as T.
// Each value's key is paired with its position, so no two entries are equal. Of each sorted run,
// only the entries that can be among the first `kept` are stored.

#define TILE 1024

struct alignas(sizeof(Key) + sizeof(U) > 8 ? 16 : 8) Entry {
    Key key;
    U position;

    INLINE bool operator<(const Entry& other) const {
        return key < other.key || (key == other.key && position < other.position);
    }
};

struct Args {
    const T* from;
    // Either may be null.
    T* values;
    i64* positions;
    const Entry* source;
    // Null in the last pass.
    Entry* target;
    u64 lines, length, kept, is_descending;
    // The positions that a run covers, the runs in a line, and the entries that each has in memory.
    u64 width;
    Extent runs, held;
    // Along a line of `from`, `values` and `positions`, and between their lines.
    i64 step[3];
    Walk<RANK, 3> walk;
};

template <class F> INLINE Key float_key(F x) {
    const Key sign = (Key)1 << (8 * sizeof(Key) - 1), bits = bits_of(x + (F)0);
    return x != x ? ~(Key)0 : bits & sign ? ~bits : bits | sign;
}

INLINE Key key_of(f32 x) { return float_key(x); }
INLINE Key key_of(f64 x) { return float_key(x); }
INLINE Key key_of(i32 x) { return (u32)x ^ 1u << 31; }
INLINE Key key_of(i64 x) { return (u64)x ^ 1ull << 63; }
INLINE Key key_of(u64 x) { return x; }

// Stores an entry that has this rank in a sorted run, of which a line has `runs`.
INLINE void emit(const Args& a, Entry entry, U line, U run, U runs, U held, U rank) {
    if (rank >= (U)a.kept) return;
    if (a.target) {
        a.target[(line * runs + run) * held + rank] = entry;
        return;
    }
    i64 at[3];
    a.walk.locate(line, at);
    if (a.values) a.values[at[1] + rank * a.step[1]] = a.from[at[0] + entry.position * a.step[0]];
    if (a.positions) a.positions[at[2] + rank * a.step[2]] = entry.position;
}

// A bitonic sort of the runs that fill one tile. Their width is a power of two.
KERNEL(sort_tiles) {
    __shared__ Entry tile[TILE];
    const u32 width = (u32)a.width;
    const auto for_slots = [&](auto visit) {
        for (u32 slot = threadIdx.x; slot < TILE; slot += THREADS) {
            U line = (U)blockIdx.x * (TILE / width) + slot / width;
            const U run = split(line, a.runs), position = run * width + slot % width;
            visit(slot, line, run, position, line < (U)a.lines && position < (U)a.length);
        }
    };
    for_slots([&](u32 slot, U line, U, U position, bool is_real) {
        Key key = ~(Key)0;
        if (is_real) {
            i64 at[3];
            a.walk.locate(line, at);
            key = key_of(a.from[at[0] + position * a.step[0]]) ^ (a.is_descending ? ~(Key)0 : 0);
        }
        tile[slot] = {key, position};
    });
    for (u32 size = 2; size <= width; size *= 2) {
        for (u32 gap = size / 2; gap > 0; gap /= 2) {
            __syncthreads();
            for (u32 pair = threadIdx.x; pair < TILE / 2; pair += THREADS) {
                const u32 low = 2 * pair - (pair & (gap - 1));
                const Entry first = tile[low], second = tile[low + gap];
                if ((second < first) == ((low & (width - 1) & size) == 0)) tile[low] = second, tile[low + gap] = first;
            }
        }
    }
    __syncthreads();
    for_slots([&](u32 slot, U line, U run, U, bool is_real) {
        if (is_real) emit(a, tile[slot], line, run, (U)a.runs.length, (U)a.held.length, slot % width);
    });
}

// Merges neighbouring runs. An entry's rank grows by the number of lesser ones in the other run.
KERNEL(merge) {
    U line = thread_index<U>();
    const U rank = split(line, a.held), run = split(line, a.runs);
    const U width = (U)a.width, runs = (U)a.runs.length, held = (U)a.held.length;
    const auto entries_in = [&](U run) { return run < runs ? lesser((U)a.length - run * width, held) : 0; };
    if (line >= (U)a.lines || rank >= entries_in(run)) return;
    const Entry entry = a.source[(line * runs + run) * held + rank];
    U before = 0;
    for (U end = entries_in(run ^ 1); before < end;) {
        const U middle = before + (end - before) / 2;
        if (a.source[(line * runs + (run ^ 1)) * held + middle] < entry) before = middle + 1; else end = middle;
    }
    emit(a, entry, line, run / 2, (runs + 1) / 2, lesser(2 * width, (U)a.kept), rank + before);
}
