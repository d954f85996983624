// A material's parameters at one point. src/scene/schema/material.rs declares them.

#include "generated/evaluator_layout.h"

#if HAS_COAT || HAS_SUBSURFACE || HAS_SHADOW_CATCHER
#define FOR_EACH_SURFACE_PARAM(DO) FOR_EACH_COMMON_PARAM(DO) FOR_EACH_RARE_PARAM(DO)
#define rare_param(params, name) ((params).name)
#else
#define FOR_EACH_SURFACE_PARAM(DO) FOR_EACH_COMMON_PARAM(DO)
#define rare_param(params, name) 0.0f
#endif

#define DECLARE_PARAM(name, index, lane) float name;
#define LOAD_PARAM(name, index, lane) params.name = material->params[index];
#define MIX_PARAM(name, index, lane) a.name = mix(a.name, b.name, weight);
#define ADD_LANE(name, index, lane) params.name += values.lane;

typedef struct {
    float3 albedo;
    FOR_EACH_SURFACE_PARAM(DECLARE_PARAM)
} SurfaceParams;

SurfaceParams surface_params(global const Material* material) {
    SurfaceParams params = {material->albedo.xyz};
    FOR_EACH_SURFACE_PARAM(LOAD_PARAM)
    return params;
}

SurfaceParams mix_surface_params(SurfaceParams a, SurfaceParams b, float weight) {
    a.albedo = mix(a.albedo, b.albedo, weight);
    FOR_EACH_SURFACE_PARAM(MIX_PARAM)
    return a;
}

// `values` are laid out as in src/sdf/layers.rs.
SurfaceParams add_to_surface_params(SurfaceParams params, float16 values) {
    params.albedo += values.s012;
    FOR_EACH_SURFACE_PARAM(ADD_LANE)
    return params;
}
