// A work-item sums a strip of ROWS pixels, one below the other, for FILTERS filters of a group.
//
// SIZE is the side of a square filter that is not dilated and whose taps lie in order, and STEP is its
// stride downwards. The strip then reads each pixel once for each column of the filter, and if images
// are PLANAR most addresses differ by constants. With SIZE = 0, any filter is taken a row at a time.

enum { HEIGHT = MAX(SIZE, 1), REACH = (ROWS - 1) * STEP + HEIGHT };

#if SIZE
typedef int Position;
typedef uint Unsigned;
#else
// Rows past the output's last may lie a few strides beyond 32 bits.
typedef long Position;
typedef ulong Unsigned;
#endif

#if SIZE && !ON_CPU && (FILTERS == 1 || SIZE == 3)
#define EACH_COLUMN UNROLL
#else
#define EACH_COLUMN _Pragma("unroll 1")
#endif

// A set is the filters that one work-item takes.
typedef struct { Divisor width, strips, sets, sets_per_group; uint items, channels_last; } Shares;

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void depthwise(LAYER_ARGUMENTS, const Shares shares) {
    uint index = get_global_id(0), group = 0;
    if (index >= shares.items) return;
    const Axis down = layer.down, across = layer.across;
    const bool channels_last = !PLANAR && shares.channels_last;
    if (channels_last) group = take_index(&index, &shares.sets);
    const int x = take_index(&index, &shares.width), y = take_index(&index, &shares.strips) * ROWS;
    if (!channels_last) group = take_index(&index, &shares.sets);
    const uint image = index, skipped = FILTERS == 1 ? 0 : take_index(&group, &shares.sets_per_group) * FILTERS;
    const uint channels = FILTERS == 1 ? 1 : layer.channels;
    const uint first_filter = group * layer.filter_count + skipped;
    const int last = FILTERS == 1 ? 0 : min((uint)FILTERS, layer.filter_count - skipped) - 1;

    const int width = SIZE ? SIZE : across.filter, bands = SIZE ? 1 : down.filter, taps = width * HEIGHT * bands;
    const Position gap = SIZE ? 1 : down.stride;
    const int dilation = SIZE ? 1 : across.dilation;
    const long pixel = PLANAR ? 1 : layer.images.col, line = across.image * pixel, tap = SIZE ? 1 : layer.filters.col;
    global const T *plane = images + start_of(&layer.images, image, group * channels);
    global const T *weights = filters + start_of(&layer.filters, image, first_filter);

    ACC sums[FILTERS][ROWS];
    UNROLL for (int f = 0; f < FILTERS; f++) {
        UNROLL for (int row = 0; row < ROWS; row++) sums[f][row] = ZERO;
    }
    for (uint channel = 0; channel < channels; channel++) {
        for (int band = 0; band < bands; band++) {
            const Position top = y * down.stride - down.padding + band * down.dilation;
            const int left = x * across.stride - across.padding;
            global const T *corner = plane + top * line + left * pixel;
            EACH_COLUMN for (int j = 0; j < width; j++) {
                global const T *from = corner;
                ACC pixels[REACH];
                UNROLL for (int row = 0; row < REACH; row++, from += gap * line) {
                    const Position at = top + row * gap;
                    const bool is_inside = ((uint)(left + j * dilation) < across.image) & ((Unsigned)at < down.image);
                    pixels[row] = pixel_at(&layer, from + j * dilation * pixel, is_inside, weights);
                }
                UNROLL for (int f = 0; f < FILTERS; f++) {
                    UNROLL for (int i = 0; i < HEIGHT; i++) {
                        global const T *own = weights + min(f, last) * layer.filters.row;
                        const int place = (band + i) * width + j;
                        const ACC weight = SIZE ? as_weight(&layer, own[place]) : weight_at(&layer, own, place, taps);
                        UNROLL for (int row = 0; row < ROWS; row++) {
                            sums[f][row] = multiply_add(weight, pixels[row * STEP + i], sums[f][row]);
                        }
                    }
                }
            }
        }
        plane += layer.images.row;
        weights += taps * tap;
    }

    const long output_line = across.output * layer.output.col + layer.line_jump;
    UNROLL for (int f = 0; f < FILTERS; f++) {
        if (f > last) break;
        const ACC added = bias_of(&layer, bias, first_filter + f);
        global T *to = output + start_of(&layer.output, image, first_filter + f) + y * output_line + x * layer.output.col;
        UNROLL for (int row = 0; row < ROWS; row++, to += output_line) {
            const ACC sum = sums[f][row] + added;
            if (y + row < down.output) *to = narrow(activate(GELU ? 2 : layer.activation & 1, sum));
        }
    }
}
