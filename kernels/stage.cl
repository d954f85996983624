// All that stays the same for every ray of a frame.

// No struct can hold an image, so the media's goes from function to function beside the stage.
#if MEDIUM_COUNT > 0
#define Voxels read_only image3d_t
#define MEDIA_PARAMETERS                                                                           \
    constant const Medium *media, global const float4 *restrict tables,                            \
        global const ushort2 *restrict ranges, Voxels voxels,
#else
#define Voxels int
#define MEDIA_PARAMETERS
constant Voxels voxels = 0;
#endif

typedef struct {
    Field field;
#if HAS_GLASS
    Field glass;
#endif
#if MEDIUM_COUNT > 0
    constant const Medium* media;
    global const float4* tables;
    global const ushort2* ranges;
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

// What media do to a ray. All but what gets through are sums, weighted by how much each point
// shows.
typedef struct {
    float4 light; // then the share of what is behind that gets through
    float4 albedo;
    float4 normal; // then the distance
    float4 direct; // light that a shadow may yet stop, then a random number
    float4 shaded; // where to look for that shadow, then the light
    uint steps, medium;
    uint2 unused; // in place of padding; see `Place`
} Veil;

#define NO_VEIL ((Veil){(float4)(0.0f, 0.0f, 0.0f, 1.0f)})

// What a pixel notes of its camera rays' first hits.
typedef struct {
    bool is_hit;
    // Sums of the albedo with the squared brightness, then of the normal with the depth.
    global float4* guides;
#if MEDIUM_COUNT > 0
    float4 veil; // its light
#endif
} Film;

// The light of a camera ray that has hit nothing, then how much it covers.
float4 uncovered(const Film* film) {
#if MEDIUM_COUNT > 0
    return (float4)(film->veil.xyz, 1.0f - film->veil.w);
#else
    return 0.0f;
#endif
}
