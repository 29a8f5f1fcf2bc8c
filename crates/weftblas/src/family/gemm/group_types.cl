// Ragged groups share the rows of C, or else its columns.
typedef struct { uint count, share_rows; } Groups;

// One of a list of products.
typedef struct { Strides a, b, c; uint m, n, k; uchar buffers[4]; } Unequal;

