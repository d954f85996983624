// All that stays the same for every ray of a frame.

typedef struct {
    Field field;
#if HAS_GLASS
    Field glass;
#endif
    View view;
    Sky sky;
    constant const Sun* suns;
    constant const Lamp* lamps;
    // The dome's picture, then the running shares of its light: by row, and within each row.
    global const float4* texels;
    global const float* shares;
    global const float2* reflectances; // see `facet_albedo`
} Stage;

const Field* part_of(const Stage* stage, bool is_glass) {
#if HAS_GLASS
    if (is_glass) return &stage->glass;
#endif
    return &stage->field;
}

// What a pixel notes of its camera rays' first hits.
typedef struct {
    bool is_hit;
    // Sums of the albedo with the squared brightness, then of the normal with the depth.
    global float4* guides;
} Film;
