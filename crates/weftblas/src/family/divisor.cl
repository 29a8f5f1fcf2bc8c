// Division by a multiplication, after Granlund and Montgomery. divisor.rs finds the numbers.

typedef struct { uint extent, multiplier, shift, unused; } Divisor;

// Takes the fastest index off a number that combines several.
INLINE uint take_index(uint *combined, const Divisor *by) {
    const uint rest = (mul_hi(*combined, by->multiplier) + *combined) >> by->shift, index = *combined - rest * by->extent;
    *combined = rest;
    return index;
}

