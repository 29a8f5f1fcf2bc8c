// What the two ways to find LU's pivots share.

typedef struct { REAL size; int place; } Candidate;

// Of equals the first wins, as in LAPACK.
INLINE bool beats(Candidate a, Candidate b) { return a.size > b.size || (a.size == b.size && a.place < b.place); }

INLINE Candidate better(Candidate a, Candidate b) {
    const bool first = beats(a, b);
    const Candidate best = {first ? a.size : b.size, first ? a.place : b.place};
    return best;
}

#define NOBODY {-1, INT_MAX}

// The best of a work-item's own rows for column `j`.
INLINE Candidate own_best(ACC (*x)[WIDTH], const int *places, const int base, int j) {
    Candidate best = NOBODY;
    UNROLL for (int i = 0; i < ROWS; i++) {
        const Candidate own = {places[i] >= j ? pivot_size(x[i][base]) : -1, places[i] >= j ? places[i] : INT_MAX};
        best = i == 0 ? own : better(best, own);
    }
    return best;
}

// Whoever has the row from `place` writes it to the line, with zeros for the finished columns.
INLINE void publish(local ACC *line, ACC (*x)[WIDTH], const int *places, int place, const int base, int j) {
    UNROLL for (int i = 0; i < ROWS; i++) {
        if (places[i] != place) continue;
        UNROLL for (int k = 0; k < WIDTH; k++) {
            if (k >= base) line[k] = k < base + PHASE && k + j >= 2 * base + PHASE ? ZERO : x[i][k];
        }
    }
}

// A pivot's row in local memory, and the place that it stood at.
typedef struct { local const ACC *line; int place; } Choice;
