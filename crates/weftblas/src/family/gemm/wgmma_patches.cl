// In a convolution, all four warps beside the summing ones gather A, whose channels are last. Tensor copies
// could gather it too, but only by a kind of map that a kernel cannot build.

#if A_GATHERS
// Eight lanes bring one line of a tile.
enum { GATHERERS = 128, GATHERED_LINES = GATHERERS / 8 };

// The warp that has B's map brings that too, with the note.
INLINE void feed_patches(PLACING_PARAMETERS, const Pipeline *pipeline, global const T *images, const bool has_map, global const uchar *map, uint base) {
    const uint id = get_local_id(0) % GATHERERS, line = id / 8, element = id % 8 * 8;
    const uint place = 128 * line + 16 * (id % 8 ^ line % 8);
    const uint2 size = (uint2)(g.images.height, g.images.width);
    Ring ring = {0, 1};
    EACH_PIECE(index) {
        const Piece piece = FIND_PIECE(index);
        Corner corners[BM / GATHERED_LINES];
        UNROLL for (int pass = 0; pass < BM / GATHERED_LINES; pass++) {
            corners[pass] = find_corner(&g.images, images + piece.a, piece.row + min((int)line + pass * GATHERED_LINES, piece.rows - 1));
        }
        const int member = pipeline->b.batch > 1 ? piece.batch : 0, end = piece.first_k + piece.depth;
        _Pragma("unroll 1") for (int k = piece.first_k; k < end; k += BK) {
            const uint tile = base + ring.stage * stage_bytes(pipeline), filled = base + FILLED + 8 * ring.stage;
            Tap tap = find_tap(&g.images, k + element);
            // Steps past the sum's end lie outside every image.
            if (k + element >= end) tap.y = 0x60000000;
            barrier_await(base + EMPTIED + 8 * ring.stage, ring.parity);
            if (has_map) {
                if (k == (int)piece.first_k) write_note(base + NOTES + 32 * ring.stage, &piece);
                barrier_expect(filled, 128 * pipeline->b.box_lines);
                copy_box(tile + pipeline->a_bytes, map, k, piece.col, member, filled);
            }
            UNROLL for (int pass = 0; pass < BM / GATHERED_LINES; pass++) {
                if (pass * GATHERED_LINES >= piece.rows) break;
                copy_async(tile + place + pass * GATHERED_LINES * 128, corners[pass].address + tap.offset, 16, is_in_image(size, &corners[pass], &tap));
            }
            asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" :: "r"(filled) : "memory");
            advance(&ring, pipeline);
        }
    }
    asm volatile("cp.async.wait_all;" ::: "memory");
}

// What those copies wrote is read by wgmma in another way than they wrote it.
#define SEE_GATHERED() asm volatile("fence.proxy.async.shared::cta;" ::: "memory")
#define FEEDERS (GATHERERS + 1)
#else
#define SEE_GATHERED()
#define FEEDERS 2
#endif

