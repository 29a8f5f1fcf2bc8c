// The wgmma instruction for a block of 64 columns and up to BM rows. Inline PTX has to name each sum.
//
// The driver compiles for sm_90, which refuses what only sm_90a has. Such instructions are
// comments at first, and the library uncovers them in the PTX before it loads that again.
#define LATE "//LATE "

#define FOUR(i) SUM(i), SUM(i + 1), SUM(i + 2), SUM(i + 3)
#define EIGHT(i) FOUR(i), FOUR(i + 4)
#define SUMS_16 EIGHT(0)
#define SUMS_32 SUMS_16, EIGHT(8)
#define SUMS_48 SUMS_32, EIGHT(16)
#define SUMS_64 SUMS_48, EIGHT(24)
#define SUMS_80 SUMS_64, EIGHT(32)
#define SUMS_96 SUMS_80, EIGHT(40)
#define SUMS_112 SUMS_96, EIGHT(48)
#define SUMS_128 SUMS_112, EIGHT(56)
#define SUMS_144 SUMS_128, EIGHT(64)
#define SUMS_160 SUMS_144, EIGHT(72)
#define SUMS_176 SUMS_160, EIGHT(80)
#define SUMS_192 SUMS_176, EIGHT(88)
#define SUMS_208 SUMS_192, EIGHT(96)
#define SUMS_224 SUMS_208, EIGHT(104)
#define SUMS_240 SUMS_224, EIGHT(112)
#define SUMS_256 SUMS_240, EIGHT(120)

#define NAMES_16 "%3, %4, %5, %6, %7, %8, %9, %10"
#define NAMES_32 NAMES_16 ", %11, %12, %13, %14, %15, %16, %17, %18"
#define NAMES_48 NAMES_32 ", %19, %20, %21, %22, %23, %24, %25, %26"
#define NAMES_64 NAMES_48 ", %27, %28, %29, %30, %31, %32, %33, %34"
#define NAMES_80 NAMES_64 ", %35, %36, %37, %38, %39, %40, %41, %42"
#define NAMES_96 NAMES_80 ", %43, %44, %45, %46, %47, %48, %49, %50"
#define NAMES_112 NAMES_96 ", %51, %52, %53, %54, %55, %56, %57, %58"
#define NAMES_128 NAMES_112 ", %59, %60, %61, %62, %63, %64, %65, %66"
#define NAMES_144 NAMES_128 ", %67, %68, %69, %70, %71, %72, %73, %74"
#define NAMES_160 NAMES_144 ", %75, %76, %77, %78, %79, %80, %81, %82"
#define NAMES_176 NAMES_160 ", %83, %84, %85, %86, %87, %88, %89, %90"
#define NAMES_192 NAMES_176 ", %91, %92, %93, %94, %95, %96, %97, %98"
#define NAMES_208 NAMES_192 ", %99, %100, %101, %102, %103, %104, %105, %106"
#define NAMES_224 NAMES_208 ", %107, %108, %109, %110, %111, %112, %113, %114"
#define NAMES_240 NAMES_224 ", %115, %116, %117, %118, %119, %120, %121, %122"
#define NAMES_256 NAMES_240 ", %123, %124, %125, %126, %127, %128, %129, %130"

// Applies `each` to every height that a tile may have.
#define HEIGHTS_64(each) each(16) each(32) each(48) each(64)
#define HEIGHTS_128(each) HEIGHTS_64(each) each(80) each(96) each(112) each(128)
#define HEIGHTS_192(each) HEIGHTS_128(each) each(144) each(160) each(176) each(192)
#define HEIGHTS_256(each) HEIGHTS_192(each) each(208) each(224) each(240) each(256)
#define HEIGHTS PASTE(HEIGHTS_, BM)

#define QUOTE_EXPANDED(text) #text
#define QUOTE(text) QUOTE_EXPANDED(text)
#if DTYPE == F16
#define SHAPE_AND_TYPES "k16.f32.f16.f16"
#elif DTYPE == BF16
#define SHAPE_AND_TYPES "k16.f32.bf16.bf16"
#elif IS_QUADS
#define SHAPE_AND_TYPES "k32.s32.s8.s8"
#else
#define SHAPE_AND_TYPES "k8.f32.tf32.tf32"
#endif
#if IS_HALF
#define SIGNS_AND_TRANSPOSES ", 1, 1, 1 - " QUOTE(B_K_MAJOR) ", 1 - " QUOTE(A_K_MAJOR)
#elif IS_QUADS
#define SIGNS_AND_TRANSPOSES
#else
#define SIGNS_AND_TRANSPOSES ", 1, 1"
#endif

#define ONE_SLICE(height, keep) \
    "wgmma.mma_async.sync.aligned.m64n" #height SHAPE_AND_TYPES " {" NAMES_##height "}, b, a, " keep SIGNS_AND_TRANSPOSES "; "
// Descriptors count 16 bytes: a slice is 32 bytes of each line, or 16 whole lines.
#define NEXT_SLICE "add.u64 a, a, 128 - 126 * " QUOTE(A_K_MAJOR) "; add.u64 b, b, 128 - 126 * " QUOTE(B_K_MAJOR) "; "

// Starts adding a tile's product to the first `height` rows of sums, or without `keep` replacing
// them. The inputs pose as outputs, which come first, so that their numbers do not depend on the height.
#define MULTIPLY_ASYNC(height, b_descriptor, a_descriptor, keep) \
    asm volatile(LATE "{ .reg .pred keep; .reg .u64 a, b; setp.ne.u32 keep, %2, 0; mov.u64 b, %0; mov.u64 a, %1; " \
                 "wgmma.fence.sync.aligned; " ONE_SLICE(height, "keep") NEXT_SLICE ONE_SLICE(height, "1") NEXT_SLICE \
                 ONE_SLICE(height, "1") NEXT_SLICE ONE_SLICE(height, "1") "wgmma.commit_group.sync.aligned; }" \
                 : "+l"(b_descriptor), "+l"(a_descriptor), "+r"(keep), SUMS_##height :: "memory")

#define AWAIT_PRODUCTS(groups_left) asm volatile(LATE "wgmma.wait_group.sync.aligned " #groups_left ";" ::: "memory")

// Keeps the compiler from reading the sums before this point.
INLINE void pin(ACC *sums) { asm volatile("" : PASTE(SUMS_, BM) :: "memory"); }

