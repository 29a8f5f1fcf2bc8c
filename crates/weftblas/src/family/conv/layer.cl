// The arguments of a convolution's own kernels, and how they read its operands.

typedef struct { int image, filter, output, padding, stride, dilation; } Axis;

typedef struct {
    // Rows are channels or filters. Columns are pixels, or a filter's taps, channel after channel.
    Strides images, filters, output, bias;
    long line_jump;
    Axis down, across;
    // Of one group.
    uint channels, filter_count;
    uint flipped, has_bias, activation;
    uint conjugates_images, conjugates_filters, conjugates_bias;
} Layer;

#define LAYER_ARGUMENTS \
    const Layer layer, global const T *restrict images, global const T *restrict filters, \
    global T *restrict output, global const T *restrict bias

INLINE long start_of(const Strides *strides, uint image, uint row) {
    return strides->offset + image * strides->batch + row * strides->row;
}

// A pixel, or the padding's zero. `spare` is any element that can be read.
INLINE ACC pixel_at(const Layer *layer, global const T *address, bool is_inside, global const T *spare) {
#if ON_CPU
    // PoCL is very slow to compile a branch for each element.
    const T read = *(is_inside ? address : spare), element = is_inside ? read : (T)0;
#else
    T element = 0;
    if (is_inside) element = *address;
#endif
    return conjugate_if(layer->conjugates_images, widen(element));
}

INLINE ACC as_weight(const Layer *layer, T stored) { return conjugate_if(layer->conjugates_filters, widen(stored)); }

// Of the `taps` that start at `first`, the one that meets this place of the patch.
INLINE ACC weight_at(const Layer *layer, global const T *first, int place, int taps) {
    return as_weight(layer, first[(layer->flipped ? taps - 1 - place : place) * layer->filters.col]);
}

INLINE ACC bias_of(const Layer *layer, global const T *bias, uint filter) {
    if (!layer->has_bias) return ZERO;
    return conjugate_if(layer->conjugates_bias, widen(bias[start_of(&layer->bias, 0, filter)]));
}

