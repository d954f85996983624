//! Every compile-time switch of the kernels.
//!
//! A switch is a macro whose value is a number, and is 0 unless a [`ProgramKey`](super::ProgramKey)
//! sets it. Kernels test most with a plain `if`, so that the compiler checks both branches. A switch
//! follows from a scene's structure and not from its numbers, so that a slider compiles nothing.
//! Only [`Switch::HasBoundaries`], [`Switch::HasImplicit`], [`Switch::HasJumps`], [`Switch::HasInstances`] and
//! [`Switch::HasShortTapes`] can change with a number, as when an `offset` turns inwards.

macro_rules! switches {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Switch {
            $($(#[$doc])* $variant,)*
        }

        impl Switch {
            /// The macros' names, in the order of the variants.
            pub(super) const NAMES: &[&str] = &[$($name),*];
        }
    };
}

switches! {
    /// The program runs any scene's built-in shapes, and any pass, and so reads at run time much of what
    /// the other switches say.
    IsGeneral = "IS_GENERAL",
    /// The most partial results that a tape holds at once.
    StackSize = "STACK_SIZE",
    /// The most domain ops that a tape has open at once.
    OpDepth = "OP_DEPTH",
    /// The most repeats that a tape has open at once.
    LoopDepth = "LOOP_DEPTH",
    /// An instruction takes one word.
    HasShortTapes = "HAS_SHORT_TAPES",
    /// Lipschitz bounds can be other than 1, and guard boxes can leave values out.
    HasLipschitz = "HAS_LIPSCHITZ",
    /// The interpreter is so large that it is called and not inlined.
    IsLarge = "IS_LARGE",
    /// There is a domain op, in a tape or in a compound leaf.
    HasDomainOps = "HAS_DOMAIN_OPS",
    /// A domain op measures true distances from a boundary.
    HasBoundaries = "HAS_BOUNDARIES",
    /// Some leaves are copies of a prototype, which has a grid of its own.
    HasInstances = "HAS_INSTANCES",
    /// There is a `tube`.
    HasCurves = "HAS_CURVES",
    /// There is a `polygon` or a `text`.
    HasOutlines = "HAS_OUTLINES",
    HasPolyhedra = "HAS_POLYHEDRA",
    /// There is a mesh or an isosurface.
    HasBaked = "HAS_BAKED",
    /// There is a `heightmap`.
    HasHeightmaps = "HAS_HEIGHTMAPS",
    /// There is a fractal.
    HasFractals = "HAS_FRACTALS",
    /// There is a `formula`.
    HasFormulas = "HAS_FORMULAS",
    /// Some formula has proved to be no distance.
    HasImplicit = "HAS_IMPLICIT",
    /// Some formula's value has no slope at its surface.
    HasJumps = "HAS_JUMPS",
    /// Some formula gives a colour, an id or an orbit.
    HasFormulaSurfaces = "HAS_FORMULA_SURFACES",
    /// The formulas' kinds of leaf start here, after the fractals'.
    FirstFormulaKind = "FIRST_FORMULA_KIND",
    /// Some leaf only estimates its distance, as fractals and formulas do.
    HasEstimates = "HAS_ESTIMATES",
    /// Some operand is negated, as in `subtract`.
    HasCuts = "HAS_CUTS",
    /// Some blend is a maximum.
    HasMaxima = "HAS_MAXIMA",
    /// Some blend is a chamfer, a morph, or the union of a repeat's copies.
    HasStyles = "HAS_STYLES",
    /// Some material has a pattern.
    HasPatterns = "HAS_PATTERNS",
    /// Some material's patterns are more than a colour ramp.
    HasLayers = "HAS_LAYERS",
    /// Some pattern looks at the shapes around a point.
    ReadsShape = "READS_SHAPE",
    /// Some shape that is marched has a `checker`.
    HasChecker = "HAS_CHECKER",

    /// The opaque SDF's tapes come from a pruned grid. Otherwise its whole tape is run at every point.
    HasGrid = "HAS_GRID",
    /// The same for the glass.
    HasGlassGrid = "HAS_GLASS_GRID",
    /// Endless shapes reach beyond the grid, and have a tape of their own there.
    HasFarField = "HAS_FAR_FIELD",
    /// A second SDF holds the glass.
    HasGlass = "HAS_GLASS",
    /// Glass has a pattern, or meets glass of another material.
    HasMixedGlass = "HAS_MIXED_GLASS",
    /// Some glass is smooth and may be flat, and rays towards lights pass through it if it is.
    HasPanes = "HAS_PANES",
    /// `--plain`: no lengthened steps, and no skipping in volumes.
    IsPlain = "IS_PLAIN",
    /// The mesh that is being baked has holes.
    IsMeshOpen = "IS_MESH_OPEN",

    /// The picture shows the scene's own light, by one of the next two.
    IsLit = "IS_LIT",
    /// The integrator is `preview`.
    IsPreview = "IS_PREVIEW",
    /// The integrator is `path`.
    IsPath = "IS_PATH",
    /// The pass that a picture shows if it is not lit.
    UnlitPass = "UNLIT_PASS",
    /// That picture's display transform.
    UnlitTransform = "UNLIT_TRANSFORM",
    /// A work-item whose pixel is done takes another, and rays are marched in bursts.
    Refills = "REFILLS",
    /// Camera rays that hit nothing give no light and no coverage.
    IsTransparent = "IS_TRANSPARENT",
    /// Each pixel also sums its first hit's albedo, normal and depth.
    HasAovs = "HAS_AOVS",
    /// Each pixel also sums what the denoiser needs.
    HasGuides = "HAS_GUIDES",
    /// The camera is a perspective one with no aperture.
    IsPinhole = "IS_PINHOLE",
    /// The camera moves while its shutter is open.
    HasShutter = "HAS_SHUTTER",
    /// The camera may see light that is far brighter than white, whose edges need weighted samples.
    HasBrightEdges = "HAS_BRIGHT_EDGES",
    /// The side of the squares of pixels that share out their sample points.
    Strata = "STRATA",
    /// How many volumes have no level, and so are media.
    MediumCount = "MEDIUM_COUNT",
    /// The scene has media and no shapes, so no ray can hit a surface.
    HasMediaAlone = "HAS_MEDIA_ALONE",
    /// There is a point light, an area light or an emitter.
    HasLocalLights = "HAS_LOCAL_LIGHTS",
    /// Every light is an area light.
    HasAreaLightsOnly = "HAS_AREA_LIGHTS_ONLY",
    /// Some material gives light.
    HasEmitters = "HAS_EMITTERS",
    /// Some material has a clear coat.
    HasCoat = "HAS_COAT",
    /// Some material scatters light beneath its surface.
    HasSubsurface = "HAS_SUBSURFACE",
    /// Some material shows the camera nothing but shadows.
    HasShadowCatcher = "HAS_SHADOW_CATCHER",
    /// The environment is a picture or a sky, and not a gradient.
    HasEnvironmentMap = "HAS_ENVIRONMENT_MAP",
    /// Fog thins with height.
    HasFogHeight = "HAS_FOG_HEIGHT",
    /// Paths scatter in the media, which are then not lit as they are crossed.
    ScattersInMedia = "SCATTERS_IN_MEDIA",
    /// Some medium is a cloud.
    HasClouds = "HAS_CLOUDS",
    /// Fog scatters the lights.
    HasShafts = "HAS_SHAFTS",
}
