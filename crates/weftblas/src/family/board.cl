// How NVIDIA's work-groups hand each other values within one launch.
//
// Each 32 bits of a value share a word with its tag, which is not 0. A word moves whole, so no
// fence is needed.

enum { WORDS = ACC_BYTES / 4 };
typedef union { ACC value; uint parts[WORDS]; } Posted;
typedef ulong Board;

// A wait this long means a fault; trapping turns a hung device into an error.
#define MOST_TRIES (1 << 26)

INLINE void post_tagged(global Board *board, long index, ACC value, uint tag) {
    const Posted posted = {value};
    UNROLL for (int i = 0; i < WORDS; i++) {
        asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" :: "l"(board + index * WORDS + i), "l"(upsample(tag, posted.parts[i])) : "memory");
    }
}

// Waits for `count` values at once, which takes no longer than for one. A work-group that is in no
// hurry rests between looks, which leaves the cache to the one that is.
INLINE void await_each(global const Board *board, const long *indices, const int count, bool is_urgent, ACC *values, uint *tags) {
    _Pragma("unroll 1") for (uint tries = 0;; tries++) {
        bool has_all = true;
        UNROLL for (int each = 0; each < count; each++) {
            Posted posted;
            ulong flags = ULONG_MAX;
            UNROLL for (int i = 0; i < WORDS; i++) {
                ulong word;
                asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(board + indices[each] * WORDS + i) : "memory");
                posted.parts[i] = word;
                flags &= word;
            }
            values[each] = posted.value;
            tags[each] = flags >> 32;
            has_all &= tags[each] != 0;
        }
        if (has_all) return;
#ifdef GIVES_UP_AFTER
        if (tries == GIVES_UP_AFTER) return;
#endif
        if (tries == MOST_TRIES) asm volatile("trap;");
        if (!is_urgent) asm volatile("nanosleep.u32 500;");
    }
}

INLINE ACC await_tagged(global const Board *board, long index, bool is_urgent, uint *tag) {
    ACC value;
    await_each(board, &index, 1, is_urgent, &value, tag);
    return value;
}

INLINE void post(global Board *board, long index, ACC value) { post_tagged(board, index, value, 1); }

INLINE ACC await_post(global const Board *board, long index, bool is_urgent) {
    uint tag;
    return await_tagged(board, index, is_urgent, &tag);
}

