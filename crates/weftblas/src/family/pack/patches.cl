// Between images and their patches. A work-item takes SPAN neighbouring pixels of one row of one
// channel of the output, so that no two write one element.

// `Axis` in convolution.rs.
typedef struct { int image, filter, output, padding, stride, dilation; } Axis;

typedef struct {
    Strides images, patches;
    Axis down, across;
    uint flipped, to_images, conjugate, channels;
    uint spans_per_row, items_per_plane, planes, unused;
} Patches;

// The row of the patch matrix that a filter's tap meets, counted within its channel.
INLINE long tap_of(const Patches *p, int down, int across) {
    const int tap = down * p->across.filter + across;
    return p->flipped ? p->down.filter * p->across.filter - 1 - tap : tap;
}

INLINE void im2col(const Patches *p, global const T *image, global T *patches, int y, int first, int end) {
    patches += (long)y * p->across.output * p->patches.col;
    for (int down = 0; down < p->down.filter; down++) {
        const int row = y * p->down.stride + down * p->down.dilation - p->down.padding;
        const int width = row >= 0 && row < p->down.image ? p->across.image : 0;
        global const T *pixels = image + (long)row * p->across.image * p->images.col;
        for (int across = 0; across < p->across.filter; across++) {
            global T *to = patches + tap_of(p, down, across) * p->patches.row;
            for (int x = first; x < end; x++) {
                const int col = x * p->across.stride + across * p->across.dilation - p->across.padding;
                T pixel = (T)(0);
                if (col >= 0 && col < width) {
                    pixel = pixels[col * p->images.col];
#if IS_COMPLEX
                    pixel = conjugate_if(p->conjugate, pixel);
#endif
                }
                to[x * p->patches.col] = pixel;
            }
        }
    }
}

// The place of the filter at which `tap` lies on `pixel`; negative if there is none.
INLINE int place_of(const Axis *axis, int pixel, int tap) {
    const int reach = pixel + axis->padding - tap * axis->dilation;
    const int place = axis->stride == 1 ? reach : reach / axis->stride;
    return place * axis->stride == reach && place < axis->output ? place : -1;
}

INLINE void col2im(const Patches *p, global T *image, global const T *patches, int y, int first, int end) {
    for (int x = first; x < end; x++) {
        global T *pixel = image + ((long)y * p->across.image + x) * p->images.col;
        ACC sum = widen(*pixel), earlier = ZERO;
        uint terms = 0;
        for (int down = 0; down < p->down.filter; down++) {
            const int row = place_of(&p->down, y, down);
            for (int across = 0; row >= 0 && across < p->across.filter; across++) {
                const int col = place_of(&p->across, x, across);
                if (col < 0) continue;
                const long place = (long)row * p->across.output + col;
                sum += conjugate_if(p->conjugate, widen(patches[tap_of(p, down, across) * p->patches.row + place * p->patches.col]));
                if (BLOCKED && ++terms % BLOCK_TERMS == 0) {
                    earlier += sum;
                    sum = ZERO;
                }
            }
        }
        *pixel = narrow(BLOCKED ? earlier + sum : sum);
    }
}

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void move_patches(const Patches p, global T *restrict images, global T *restrict patches) {
    const ulong item = get_global_id(0);
    const uint plane = item >> 32 ? item / p.items_per_plane : (uint)item / p.items_per_plane;
    if (plane >= p.planes) return;
    const uint within = item - (ulong)plane * p.items_per_plane;
    const long member = plane / p.channels, channel = plane % p.channels;
    const int y = within / p.spans_per_row, first = within % p.spans_per_row * SPAN;
    images += p.images.offset + channel * p.images.row + member * p.images.batch;
    patches += p.patches.offset + channel * p.down.filter * p.across.filter * p.patches.row + member * p.patches.batch;
    if (p.to_images) col2im(&p, images, patches, y, first, SPAN == 1 ? first + 1 : min(first + SPAN, p.across.image));
    else im2col(&p, images, patches, y, first, SPAN == 1 ? first + 1 : min(first + SPAN, p.across.output));
}
