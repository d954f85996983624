// A material's parameters at one point. src/scene/schema/material.rs declares them.

#include "generated/evaluator_layout.h"

#define DECLARE_PARAM(name, index) float name;
#define LOAD_PARAM(name, index) params.name = material->params[index];
#define MIX_PARAM(name, index) a.name = mix(a.name, b.name, weight);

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
