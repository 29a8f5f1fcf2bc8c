// Where a batch of matrices lies in its buffer, in elements.
typedef struct { long offset, row, col, batch; } Strides;

