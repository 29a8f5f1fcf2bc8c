// The wgmma instruction for a 64 x BM block. Inline PTX has to name each of its BM / 2 sums.
//
// The driver compiles for sm_90, which refuses what only sm_90a has. Such instructions are
// comments at first, and the library uncovers them in the PTX before it loads that again.
#define LATE "//LATE "

#define FOUR(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SIXTEEN(i) FOUR(i), FOUR(i + 4), FOUR(i + 8), FOUR(i + 12)
#define SUMS_32 SIXTEEN(0)
#define SUMS_64 SUMS_32, SIXTEEN(16)
#define SUMS_96 SUMS_64, SIXTEEN(32)
#define SUMS_128 SUMS_96, SIXTEEN(48)
#define SUMS_160 SUMS_128, SIXTEEN(64)
#define SUMS_192 SUMS_160, SIXTEEN(80)
#define SUMS_224 SUMS_192, SIXTEEN(96)
#define SUMS_256 SUMS_224, SIXTEEN(112)
#define SUMS PASTE(SUMS_, BM)

#define NAMES_32 "%3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18"
#define NAMES_64 NAMES_32 ", %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34"
#define NAMES_96 NAMES_64 ", %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50"
#define NAMES_128 NAMES_96 ", %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, %64, %65, %66"
#define NAMES_160 NAMES_128 ", %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81, %82"
#define NAMES_192 NAMES_160 ", %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97, %98"
#define NAMES_224 NAMES_192 ", %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, %112, %113, %114"
#define NAMES_256 NAMES_224 ", %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127, %128, %129, %130"

#define QUOTE_EXPANDED(text) #text
#define QUOTE(text) QUOTE_EXPANDED(text)
#if DTYPE == F16
#define SHAPE_AND_TYPES "k16.f32.f16.f16"
#elif DTYPE == BF16
#define SHAPE_AND_TYPES "k16.f32.bf16.bf16"
#else
#define SHAPE_AND_TYPES "k8.f32.tf32.tf32"
#endif
#if IS_HALF
#define TRANSPOSES ", 1 - " QUOTE(B_K_MAJOR) ", 1 - " QUOTE(A_K_MAJOR)
#else
#define TRANSPOSES
#endif

// Starts adding a product of 32 bytes' depth to the sums, or without `keep` replacing them. The
// inputs pose as outputs, which come first, so that their numbers do not depend on BM.
INLINE void multiply_async(float *sums, ulong b_descriptor, ulong a_descriptor, uint keep) {
    asm volatile(LATE "{ .reg .pred keep; setp.ne.u32 keep, %2, 0; wgmma.mma_async.sync.aligned.m64n" QUOTE(BM) SHAPE_AND_TYPES
                 " {" PASTE(NAMES_, BM) "}, %0, %1, keep, 1, 1" TRANSPOSES "; }"
                 : "+l"(b_descriptor), "+l"(a_descriptor), "+r"(keep), SUMS);
}

#define BEGIN_PRODUCTS() asm volatile(LATE "wgmma.fence.sync.aligned;" ::: "memory")
#define COMMIT_PRODUCTS() asm volatile(LATE "wgmma.commit_group.sync.aligned;" ::: "memory")
#define AWAIT_PRODUCTS(groups_left) asm volatile(LATE "wgmma.wait_group.sync.aligned " #groups_left ";" ::: "memory")

// Keeps the compiler from reading the sums before this point.
INLINE void pin(float *sums) { asm volatile("" : SUMS :: "memory"); }

