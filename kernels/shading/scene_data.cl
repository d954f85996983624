// All that stays the same for every ray of a frame.

#include "accel/sdf_data.cl"
#include "generated/render_layout.h"

// No struct can hold an image, so the media's image goes from function to function beside the
// scene.
#if MEDIUM_COUNT
#define Voxels read_only image3d_t
#else
#define Voxels int
constant Voxels voxels = 0;
#endif

typedef struct {
    SdfData sdf;
#if HAS_GLASS
    SdfData glass;
#endif
#if MEDIUM_COUNT
    MEDIA_MEMBERS
#endif
    LIGHT_MEMBERS
    View view;
} SceneData;

// The first parameters of a kernel that casts rays, and the `SceneData` that they make with `view`.
#if HAS_GLASS
#define GLASS_PARAMETERS SDF_PARAMETERS(glass_),
#define GLASS_VALUES {SDF_VALUES(glass_), true},
#else
#define GLASS_PARAMETERS
#define GLASS_VALUES
#endif
#if MEDIUM_COUNT
#define VOLUME_PARAMETERS MEDIA_PARAMETERS(), Voxels voxels,
#define VOLUME_VALUES MEDIA_VALUES(),
#else
#define VOLUME_PARAMETERS
#define VOLUME_VALUES
#endif
#define SCENE_PARAMETERS SDF_PARAMETERS(), GLASS_PARAMETERS VOLUME_PARAMETERS LIGHT_PARAMETERS()
#define SCENE_DATA                                                                                 \
    { {SDF_VALUES()}, GLASS_VALUES VOLUME_VALUES LIGHT_VALUES(), view }

// It is a copy, since a pointer to one of two structs would keep both out of registers.
SdfData sdf_of(const SceneData* scene, bool is_glass) {
    SdfData sdf = scene->sdf;
#if HAS_GLASS
    if (is_glass) sdf = scene->glass;
#endif
    return sdf;
}
