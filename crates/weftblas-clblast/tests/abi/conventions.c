/* CLBlast's conventions, and the routines that its own test programs leave out. */
#include "client.h"

#include <clblast_c.h>
#include <clblast_half.h>

static cl_command_queue queue;

#define END &queue, NULL
#define FLOATS(...) upload(queue, (float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}))
#define EXPECT_FLOATS(buffer, ...)                                        \
    for (size_t i = 0; i < sizeof((float[]){__VA_ARGS__}) / 4; i++)       \
    EXPECT_NEAR(element(queue, buffer, i), ((float[]){__VA_ARGS__})[i])

static void positions(void) {
    cl_uint found[6] = {99, 99, 99, 99, 99, 99};
    cl_mem result = upload(queue, found, sizeof found);
    /* From offset 1 in steps of 2: 3, -7, 1, 7, -7. */
    cl_mem x = FLOATS(50, 3, 0, -7, -50, 1, 0, 7, 0, -7);
    OK(CLBlastiSamax(5, result, 0, x, 1, 2, END));
    OK(CLBlastiSamin(5, result, 1, x, 1, 2, END));
    OK(CLBlastiSmax(5, result, 2, x, 1, 2, END));
    OK(CLBlastiSmin(5, result, 3, x, 1, 2, END));
    /* The offset counts uint32 in every precision, and 3 - 3i is more than 5. */
    OK(CLBlastiCmax(3, result, 4, FLOATS(5, 0, 1, 1, 3, -3), 0, 1, END));
    download(queue, result, found, sizeof found);
    for (size_t i = 0; i < 6; i++) EXPECT(found[i], ((cl_uint[]){1, 2, 3, 1, 2, 99})[i]);
}

static void complex_results(void) {
    cl_mem x = FLOATS(3e20f, 0, 0, -4e20f), result = filled(queue, 8, 9);
    OK(CLBlastScnrm2(2, result, 1, x, 0, 1, END));
    OK(CLBlastScasum(2, result, 2, x, 0, 1, END));
    OK(CLBlastScsum(2, result, 3, x, 0, 1, END));
    EXPECT_FLOATS(result, 9, 9, 5e20f, 9, 7e20f, 9, 3e20f, -4e20f);
}

static void rotations(void) {
    cl_mem xy = FLOATS(1, 2);
    OK(CLBlastSrot(1, xy, 0, 1, xy, 1, 1, 0.6f, 0.8f, END));
    EXPECT_FLOATS(xy, 2.2f, 0.4f);

    cl_mem abcs = FLOATS(4, 3, 0, 0);
    OK(CLBlastSrotg(abcs, 0, abcs, 1, abcs, 2, abcs, 3, END));
    EXPECT_FLOATS(abcs, 5, 0.6f, 0.8f, 0.6f);

    cl_mem scalars = FLOATS(2, 1, 4, 2), h = filled(queue, 6, 0), pair = FLOATS(4, 2);
    OK(CLBlastSrotmg(scalars, 0, scalars, 1, scalars, 2, scalars, 3, h, 1, END));
    EXPECT_FLOATS(scalars, 16.0f / 9, 8.0f / 9, 4.5f, 2);
    OK(CLBlastSrotm(1, pair, 0, 1, pair, 1, 1, h, 1, END));
    EXPECT_FLOATS(pair, 4.5f, 0);
}

static void banded_and_packed_solves(void) {
    /* The rows are (2 1 0), (0 4 3) and (0 0 5). */
    cl_mem x = FLOATS(4, 17, 15);
    OK(CLBlastStbsv(ROWS, UPPER, N, NON_UNIT, 3, 1, FLOATS(2, 1, 4, 3, 5, NAN), 0, 2, x, 0, 1, END));
    EXPECT_FLOATS(x, 1, 2, 3);
    x = FLOATS(2, 9, 21);
    OK(CLBlastStpsv(COLUMNS, UPPER, T, NON_UNIT, 3, FLOATS(2, 1, 4, 0, 3, 5), 0, x, 0, 1, END));
    EXPECT_FLOATS(x, 1, 2, 3);
}

/* Each buffer ends with the last element of its matrix. */
static void short_bands(void) {
    cl_mem a = FLOATS(1, 2, 3, 4, 5, 6, 7), ones = filled(queue, 9, 1), y = filled(queue, 9, 1);
    OK(CLBlastSgbmv(ROWS, N, 9, 4, 0, 1, 1, a, 0, 2, ones, 0, 1, 2, y, 0, 1, END));
    EXPECT_FLOATS(y, 5, 9, 13, 9, 2, 2, 2, 2, 2);
    OK(CLBlastSgbmv(COLUMNS, N, 4, 9, 1, 0, 1, a, 0, 2, ones, 0, 1, 0, y, 0, 1, END));
    EXPECT_FLOATS(y, 1, 5, 9, 13);
    OK(CLBlastSsbmv(COLUMNS, LOWER, 3, 1, 1, a, 2, 2, ones, 0, 1, 0, y, 0, 1, END));
    EXPECT_FLOATS(y, 7, 15, 13);
    OK(CLBlastStbmv(ROWS, UPPER, N, NON_UNIT, 4, 1, a, 0, 2, ones, 0, 1, END));
    EXPECT_FLOATS(ones, 3, 7, 11, 7);
    OK(CLBlastStbsv(ROWS, UPPER, N, NON_UNIT, 4, 1, a, 0, 2, ones, 0, 1, END));
    EXPECT_FLOATS(ones, 1, 1, 1, 1);
    EXPECT(CLBlastSgbmv(ROWS, N, 9, 4, 0, 1, 1, a, 1, 2, ones, 0, 1, 2, y, 0, 1, END), CLBlastInsufficientMemoryA);
    EXPECT(CLBlastStbmv(ROWS, LOWER, N, NON_UNIT, 4, 1, a, 0, 2, ones, 0, 1, END), CLBlastInsufficientMemoryA);
}

static void overlapping_columns(void) {
    cl_mem a = FLOATS(1, 2, 3, 4), b = FLOATS(1, 10), c = filled(queue, 6, 0);
    const float one = 1, zero = 0;
    const size_t start = 0;
#define BATCHED(layout, m, n, a, a_ld, b, b_ld, c_ld) \
    CLBlastSgemmBatched(layout, N, N, m, n, 2, &one, a, &start, a_ld, b, &start, b_ld, &zero, c, &start, c_ld, 1, END)
    OK(BATCHED(COLUMNS, 3, 1, a, 1, b, 2, 3));
    EXPECT_FLOATS(c, 21, 32, 43);
    OK(BATCHED(ROWS, 2, 3, b, 0, a, 1, 3));
    EXPECT_FLOATS(c, 21, 32, 43, 21, 32, 43);
    EXPECT(BATCHED(COLUMNS, 3, 1, a, 1, b, 2, 2), CLBlastInvalidLeadDimC);
    EXPECT(BATCHED(COLUMNS, 3, 1, a, 2, b, 2, 3), CLBlastInsufficientMemoryA);
}

static void matrices(void) {
    cl_mem y = FLOATS(NAN);
    OK(CLBlastSgemv(ROWS, N, 1, 2, 1, FLOATS(1, 2), 0, 2, FLOATS(3, 4), 0, 1, 0, y, 0, 1, END));
    EXPECT_FLOATS(y, 11);

    /* A = (1 + 2i, 3i), and "transpose" gives the upper half of A^H A. */
    cl_mem c = filled(queue, 8, 9);
    OK(CLBlastCherk(COLUMNS, UPPER, T, 2, 1, 1, FLOATS(1, 2, 0, 3), 0, 1, 0, c, 0, 2, END));
    EXPECT_FLOATS(c, 5, 0, 9, 9, 6, 3, 9, 0);

    cl_mem image = FLOATS(10, 20, 30);
    OK(CLBlastScol2im(CORRELATE, 1, 1, 3, 1, 2, 0, 0, 1, 1, 1, 1, FLOATS(1, 2, 3, 4), 0, image, 0, END));
    EXPECT_FLOATS(image, 11, 25, 34);
    OK(CLBlastSswap(3, image, 0, 1, image, 0, 1, END));
    /* With one element, no increment is too long. */
    OK(CLBlastSscal(1, 2, image, 2, (size_t)-1, END));
    EXPECT_FLOATS(image, 11, 25, 68);
}

static void halves(void) {
    static half data[4097];
    for (size_t i = 0; i < 4097; i++) data[i] = FloatToHalf(1);
    cl_mem buffer = upload(queue, data, sizeof data);
    OK(CLBlastHdot(4096, buffer, 4096, buffer, 0, 1, buffer, 0, 1, END));
    OK(CLBlastHscal(1, FloatToHalf(-0.375f), buffer, 4096, 1, END));
    download(queue, buffer, data, sizeof data);
    EXPECT(HalfToFloat(data[4096]), -1536);

    for (unsigned bits = 1; bits <= 0x7c00; bits++) {
        float value = HalfToFloat((half)bits);
        EXPECT(FloatToHalf(-value), bits | 0x8000);
        EXPECT(FloatToHalf(bits < 0x7c00 ? nextafterf(value, 0) : 65535), bits - 1);
    }
    EXPECT(HalfToFloat(1), ldexp(1, -24));
    EXPECT(isnan(HalfToFloat(FloatToHalf(NAN))) != 0, 1);
}

int main(void) {
    queue = new_queue(test_device(), 0);
    positions();
    complex_results();
    rotations();
    banded_and_packed_solves();
    short_bands();
    overlapping_columns();
    matrices();
    halves();
    return verdict();
}
