// What the two operands' texts share.

#define A_SIDE BM
#define B_SIDE BN
#define A_SHARE WM
#define B_SHARE WN
#define A_BLOCK BLOCK_ROWS
#define B_BLOCK BLOCK_COLS
#define A_IS_B 0
#define B_IS_B 1
#define A_ROWS rows
#define B_ROWS cols
#define A_STRIDES a
#define B_STRIDES b

// A chunk is the 16 bytes that loads and swizzles move together.
enum { CHUNK = 16 / T_BYTES, BLOCK_SUMS = BLOCK_ROWS * BLOCK_COLS / WARP };

// An instruction that can read either orientation keeps the operand's.
#ifndef LOCAL_K_MAJOR
#define LOCAL_K_MAJOR(is_b, k_major) (k_major)
#endif
#ifndef INTERLEAVES_ROWS
#define INTERLEAVES_ROWS(is_b) false
#endif

// A lane keeps A_READS(rows) or B_READS(rows) of type Read for a slice of so many rows.
#if MODELLED
#define A_READS(rows) ((rows) / BLOCK_ROWS * BLOCK_SUMS)
#define B_READS(rows) ((rows) / BLOCK_COLS * BLOCK_SUMS)
#ifndef READ_ROWS
#define READ_ROWS 1
#endif
#else
typedef Fragment Read;
#define A_READS FRAGMENTS
#define B_READS FRAGMENTS
#endif

