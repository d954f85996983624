// Values with their slope limits, and how two of them blend.
//
// Without HAS_SLOPES every slope is 1 and nothing reads it, so all of that compiles away.

// At a distance d from the point, up to the survey's limit, the field is within slope * d of value.
typedef struct {
    float value, slope;
} Sample;

// An empty union, and what stands for a part that is too far away to shape the surface.
#define NOTHING ((Sample){FAR_AWAY, 1.0f})

// A point as a part of the field sees it, then its gain: how many times as fast as in the world it
// can move. As a struct it would have padding, and NVIDIA's compiler would keep it in memory.
typedef float4 Place;

// What holds for a whole evaluation.
typedef struct {
    float radius; // slopes must hold at least this far; 0 except when pruning
    float kerf;   // how much the cutters are grown
    float limit;  // comes back as the distance to which slopes do hold
    float cut;    // comes back as how near both operands of any maximum are to zero
} Survey;

Survey survey_with(float radius, float kerf) { return (Survey){radius, kerf, FAR_AWAY, FAR_AWAY}; }

// All that an evaluation finds.
typedef struct {
    float value, slope, limit, cut;
} Reading;

Reading reading_of(Sample sample, const Survey* survey) {
    return (Reading){sample.value, sample.slope, survey->limit, survey->cut};
}

void limit_to(Survey* survey, Place place, float local_distance) {
    survey->limit = min(survey->limit, quotient(local_distance, place.w));
}

// A fractal or a formula only estimates the distance outside it, and says nothing of the inside.
// Where it has no number at all, space is empty and is crossed in short steps.
Sample estimated(Survey* survey, global const Leaf* leaf, Place place, float value) {
    float slope = leaf->ninth * place.w, blind_step = leaf->z_axis.w;
    bool is_blind = HAS_FORMULAS && isnan(value);
    if (survey->radius > 0.0f) {
        value = is_blind ? 0.0f : value;
        return (Sample){value, 1.5f * slope + max(-value, 0.0f) / survey->radius};
    }
    if (is_blind) limit_to(survey, place, blind_step);
    return is_blind ? NOTHING : (Sample){value, slope};
}

// A leaf's value, with its slope in the world.
Sample measured(Survey* survey, uint kind, global const Leaf* leaf, Place place, float value) {
    // Interpolation is steeper than the distance in a few cells. A step need not allow for the
    // worst.
    if (HAS_SAMPLED && kind == SAMPLED_KIND)
        return (Sample){value, place.w * (survey->radius > 0.0f ? 2.0f : 1.2f)};
    bool is_estimate = HAS_ESTIMATES && kind >= FIRST_ESTIMATE;
    return is_estimate ? estimated(survey, leaf, place, value) : (Sample){value, place.w};
}

Sample as_cutter(const Survey* survey, Sample sample) {
    return (Sample){survey->kerf - sample.value, sample.slope};
}

void note_cut(Survey* survey, Sample a, Sample b) {
    float a_away = HAS_SLOPES ? quotient(a.value, a.slope) : a.value;
    float b_away = HAS_SLOPES ? quotient(b.value, b.slope) : b.value;
    survey->cut = min(survey->cut, max(fabs(a_away), fabs(b_away)));
}

// A blend is one float. Its magnitude is a width, its sign tells a minimum from a maximum, and its
// lowest bits are a style.
uint style_of(float width) { return HAS_STYLES ? as_uint(width) & STYLE_MASK : SMOOTH; }

bool is_minimum(float width) { return !HAS_MAXIMA || width > 0.0f; }

float morph_share(float width) { return saturated(width - 1.0f); }

// The plain minimum or maximum wherever a and b are further apart than the width.
float blend(float a, float b, float width) {
    // `mix` would lose b beside an a that is FAR_AWAY.
    if (style_of(width) == MORPH) return (1.0f - morph_share(width)) * a + morph_share(width) * b;
    float overlap = max(fabs(width) - fabs(a - b), 0.0f);
    float sag = style_of(width) == CHAMFER ? copysign(0.5f * overlap, width)
                                           : quotient(0.25f * overlap * overlap, width);
    return (is_minimum(width) ? min(a, b) : max(a, b)) - sag;
}

// The slope of a blend. A steep loser needs some distance to catch up, so the winner's own slope
// will do for that far. Otherwise one twist would shorten the steps to every other shape.
float blended_slope(Survey* survey, Sample a, Sample b, float width) {
    if (!HAS_SLOPES) return 1.0f;
    if (a.slope == b.slope) return a.slope;
    if (style_of(width) == MORPH) return mix(a.slope, b.slope, morph_share(width));

    bool b_wins = (b.value < a.value) == is_minimum(width);
    Sample winner = b_wins ? b : a, loser = b_wins ? a : b;
    float lead = fabs(a.value - b.value) - fabs(width);
    if (lead <= 0.0f || loser.slope <= winner.slope) return max(a.slope, b.slope);

    float wanted = max(survey->radius, quotient(fabs(winner.value) + lead, loser.slope));
    float spare = min(loser.slope - winner.slope, quotient(lead, wanted));
    survey->limit = min(survey->limit, quotient(lead, spare));
    return max(winner.slope, loser.slope - spare);
}

Sample join(Survey* survey, Sample a, Sample b, float width) {
    if (HAS_CUTS && !is_minimum(width)) note_cut(survey, a, b);
    return (Sample){blend(a.value, b.value, width), blended_slope(survey, a, b, width)};
}

Sample sharp_min(Survey* survey, Sample a, Sample b) {
    return (Sample){min(a.value, b.value), blended_slope(survey, a, b, SHARP)};
}

Sample sharp_max(Survey* survey, Sample a, Sample b) {
    if (HAS_CUTS) note_cut(survey, a, b);
    return (Sample){max(a.value, b.value), blended_slope(survey, a, b, -SHARP)};
}
