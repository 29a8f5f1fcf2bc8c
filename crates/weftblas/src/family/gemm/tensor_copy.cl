// Hopper's tensor copies, and the barriers that they signal.

// A wait this long means a fault; trapping turns a hung device into an error.
#define MOST_TRIES (1 << 26)

INLINE void barrier_init(uint barrier, uint arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" :: "r"(barrier), "r"(arrivals) : "memory");
}

INLINE void barrier_arrive(uint barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" :: "r"(barrier) : "memory");
}

// A whole warp runs these, and one lane acts. With a branch round them, each would cost several times more.
#define ELECTED(instruction) "{ .reg .pred elected; elect.sync _|elected, -1; @elected " instruction "; }"

INLINE void barrier_expect(uint barrier, uint bytes) {
    asm volatile(ELECTED("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1") :: "r"(barrier), "r"(bytes) : "memory");
}

// Waits until the barrier's phase with this parity is over.
INLINE void barrier_await(uint barrier, uint parity) {
    asm volatile("{ .reg .pred over; .reg .u32 tries; mov.u32 tries, 0;\n"
                 "again: mbarrier.try_wait.parity.shared::cta.b64 over, [%0], %1; @over bra done;\n"
                 "add.u32 tries, tries, 1; setp.lt.u32 over, tries, %2; @over bra again; trap;\n"
                 "done: }" :: "r"(barrier), "r"(parity), "n"(MOST_TRIES) : "memory");
}

// A matrix batch as the copy engine sees it: the contiguous axis first, strides in bytes.
typedef struct { ulong offset, line_stride, batch_stride; uint elements, lines, batch, box_lines; } Tensor;

#define MAP_BYTES 128
#define SET(field, kind, value) asm volatile(LATE "tensormap.replace.tile." field ";" :: "r"(map), kind(value) : "memory")
#define SET_WORD(field, value) SET(field ".shared::cta.b1024.b32 [%0], %1", "n", value)
#define SET_AXES(field, first, second, third) \
    SET(field ".shared::cta.b1024.b32 [%0], 0, %1", "r", first); \
    SET(field ".shared::cta.b1024.b32 [%0], 1, %1", "r", second); \
    SET(field ".shared::cta.b1024.b32 [%0], 2, %1", "r", third)

// Fills a zeroed tensor map in local memory. Building it here needs neither CUDA's library nor
// the buffer's address on the host. Boxes are 128 bytes wide, swizzled, and zero past the edges.
INLINE void describe_tensor(uint map, global const T *buffer, const Tensor tensor) {
    SET("global_address.shared::cta.b1024.b64 [%0], %1", "l", buffer + tensor.offset);
    SET_WORD("rank", 2);
    SET_AXES("box_dim", BK, tensor.box_lines, 1);
    SET_AXES("global_dim", tensor.elements, tensor.lines, tensor.batch);
    SET("global_stride.shared::cta.b1024.b64 [%0], 0, %1", "l", tensor.line_stride);
    SET("global_stride.shared::cta.b1024.b64 [%0], 1, %1", "l", tensor.batch_stride);
    SET_AXES("element_stride", 1, 1, 1);
    // Words of 16 or 32 bits, or floats that the copy rounds to TF32.
    SET_WORD("elemtype", IS_HALF ? 1 : IS_QUADS ? 2 : 11);
    SET_WORD("interleave_layout", 0);
    SET_WORD("swizzle_mode", 3);
    SET_WORD("fill_mode", 0);
}

// Moves a map to global memory, where the copy engine reads it. A whole warp calls this.
INLINE void publish_map(global void *to, uint map) {
    asm volatile("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], 128;"
                 :: "l"(to), "r"(map) : "memory");
}

INLINE void acquire_map(global const void *map) {
    asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;\n"
                 "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" :: "l"(map) : "memory");
}

INLINE void copy_box(uint to, global const void *map, int element, int line, int member, uint barrier) {
    asm volatile(ELECTED("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4}], [%5]")
                 :: "r"(to), "l"(map), "r"(element), "r"(line), "r"(member), "r"(barrier) : "memory");
}

