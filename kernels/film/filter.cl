// The program of the filters that stand between the tracer and the tone map.

#include "film/denoise.cl"
#include "film/reproject.cl"
