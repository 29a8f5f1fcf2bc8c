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

// A work-group that is in no hurry rests between looks, which leaves the cache to the one that is.
INLINE ACC await_tagged(global const Board *board, long index, bool is_urgent, uint *tag) {
    Posted posted;
    _Pragma("unroll 1") for (uint tries = 0;; tries++) {
        ulong flags = ULONG_MAX;
        UNROLL for (int i = 0; i < WORDS; i++) {
            ulong word;
            asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(board + index * WORDS + i) : "memory");
            posted.parts[i] = word;
            flags &= word;
        }
        *tag = flags >> 32;
        if (*tag) return posted.value;
#ifdef GIVES_UP_AFTER
        if (tries == GIVES_UP_AFTER) return ZERO;
#endif
        if (tries == MOST_TRIES) asm volatile("trap;");
        if (!is_urgent) asm volatile("nanosleep.u32 500;");
    }
}

INLINE void post(global Board *board, long index, ACC value) { post_tagged(board, index, value, 1); }

INLINE ACC await_post(global const Board *board, long index, bool is_urgent) {
    uint tag;
    return await_tagged(board, index, is_urgent, &tag);
}

