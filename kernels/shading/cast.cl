// A ray on its way through the glass and the opaque SDF. It can be paused, so that one marching
// loop serves every kind of ray.

#include "accel/march.cl"
#include "shading/scene_data.cl"

// What a ray is to find. Each includes those before it.
#define WANTS_ANY_HIT 0u
#define WANTS_DISTANCE 1u
#define WANTS_SURFACE 2u
// The ray may start in an opaque solid, and then finds its inner wall.
#define WANTS_INTERIOR 3u

// Stands for the side of glass of a ray that passes through it.
#define IGNORES_GLASS 0.0f

typedef struct {
    float end;
    float glass_side; // that the ray is thought to start on
    uint wants;
    uint passes_panes; // it needs the surface of any glass that it meets, to tell if that is a pane
} RayQuery;

// What a cast is marching through.
#define PART_GLASS 0u
#define PART_OPAQUE 1u
#define PART_NONE 2u

typedef struct {
    Ray ray;
    RayQuery query;
    uint panes;  // that the ray has passed
    float start; // how far along it the last of them ends
    uint part;
    bool has_begun, has_turned; // in that part
    March march;
    Hit glass;
    float glass_side;
} Cast;

// It is set field by field. Copied whole, a struct of over 128 bytes stays in memory with NVIDIA's
// compiler, and a `float3` that is only ever copied is carried as single bytes.
void begin_cast(Cast* cast, Ray ray, RayQuery query) {
    bool heeds_glass = HAS_GLASS && query.glass_side != IGNORES_GLASS;
    cast->ray.origin = ray.origin, cast->ray.direction = ray.direction;
    cast->ray.tolerance = ray.tolerance, cast->ray.spread = ray.spread;
    cast->ray.surface_offset = ray.surface_offset, cast->ray.offset_slope = ray.offset_slope;
    cast->query = query, cast->panes = 0, cast->start = 0.0f;
    cast->part = heeds_glass ? PART_GLASS : PART_OPAQUE;
    cast->has_begun = cast->has_turned = false;
    // Left as it was, the last ray's march would hold its registers all through the shading.
    if (!REFILLS) cast->march = (March){{false}};
    cast->glass = (Hit){false}, cast->glass_side = OUTSIDE;
}

void begin_camera_cast(Cast* cast, const SceneData* scene, Ray ray) {
    begin_cast(cast, ray, (RayQuery){scene->view.range, OUTSIDE, WANTS_INTERIOR});
}

// Lets a cast that has ended at a pane go on, from `start`.
void continue_cast(Cast* cast, float start) {
    cast->panes++, cast->start = start, cast->query.glass_side = OUTSIDE;
    cast->part = PART_GLASS, cast->has_begun = cast->has_turned = false;
}

bool has_ended(const Cast* cast) { return cast->part == PART_NONE; }

// Returns whether the march through this SDF has ended. A hit at the very start means that the ray
// starts on the other side: if it `may_turn`, it tries again from there.
static bool resume_part(const SdfData* sdf, Cast* cast, float end, float side, bool may_turn) {
    if (!cast->has_begun) {
        bool takes_any_hit = !may_turn && cast->query.wants == WANTS_ANY_HIT;
        cast->march = begin_march(sdf, cast->ray, cast->start, end, cast->has_turned ? -side : side,
                                  takes_any_hit);
    }
    cast->has_begun = !resume_march(sdf, cast->ray, &cast->march);
    if (cast->has_begun) return false;

    Hit hit = hit_of(&cast->march);
    cast->has_turned =
        may_turn && !cast->has_turned && hit.found && hit.t <= cast->ray.surface_offset;
    return !cast->has_turned;
}

// The opaque SDF is marched this many tolerances past glass, to find what the glass stands on.
#define CONTACT_RANGE 256.0f

// Glass comes first: it is seldom costly, and what lies behind it need not be marched.
void resume_cast(const SceneData* scene, Cast* cast) {
    if (HAS_MEDIA_ALONE) {
        cast->part = PART_NONE;
        return;
    }
    RayQuery query = cast->query;
    float end = query.end;
#if HAS_GLASS
    if (cast->part == PART_GLASS && resume_part(&scene->glass, cast, end, query.glass_side, true)) {
        cast->glass = hit_of(&cast->march), cast->glass_side = cast->march.side;
        bool is_enough = query.wants == WANTS_ANY_HIT && !(HAS_PANES && query.passes_panes);
        cast->part = cast->glass.found && is_enough ? PART_NONE : PART_OPAQUE;
    }
    if (cast->glass.found)
        end = min(end, cast->glass.t + CONTACT_RANGE * tolerance_at(cast->ray, cast->glass.t));
#endif
    // Where no other part is possible, saying so saves registers.
    bool is_due = !(REFILLS || HAS_GLASS) || cast->part == PART_OPAQUE;
    if (is_due && resume_part(&scene->sdf, cast, end, OUTSIDE, query.wants == WANTS_INTERIOR))
        cast->part = PART_NONE;
}

void finish_cast(const SceneData* scene, Cast* cast) {
    // An unlit ray needs a second march only if it starts in a solid. Through a grid, the first is
    // up to 5% faster outside the loop.
    if (!IS_LIT && HAS_GRID) {
        resume_cast(scene, cast);
        if (has_ended(cast) || cast->query.wants != WANTS_INTERIOR) return;
    }
#pragma unroll 1
    do resume_cast(scene, cast);
    while (!has_ended(cast));
}
