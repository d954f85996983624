// How every kernel is declared.

// A CPU's driver runs several work-items in one vector, unless a kernel hints that it is vectorised
// already. Intel's 2026.2 then gets a `float3` wrong that goes to a function which is not inlined:
// `noinline float3 f(float3 v) { return 2 * v.yzx; }` is enough to show it.
#ifdef CPU
#define KERNEL kernel __attribute__((vec_type_hint(float4)))
#else
#define KERNEL kernel
#endif
