//! Every fractal as a list of steps, and the region that holds it.

use nalgebra::{UnitQuaternion, vector};

use super::node_kinds::rotation;
use super::nodes::Piece;
use crate::math::{Vec3, Vec4};
use crate::scene::Diagnostic;
use crate::scene::ast::{AstKind, AstNode};
use crate::scene::graph::{Fractal, RoundedCube, Schedule, Step};
use crate::scene::number::given;
use crate::scene::schema::{Fold, Preset};

/// Where steps only fold and scale, an orbit this many times the fractal's size away is gone.
const LINEAR_ESCAPE: f64 = 100.0;

/// Below power 2 the radius that provably holds a bulb is far larger than the bulb.
const LARGEST_BULB: f64 = 2.0;

/// Near its critical point a power hardly stretches, so the estimate would leap over the surface. A derivative is
/// taken to shrink no faster than this. An `add_point` in every round needs no such floor, since it adds 1.
const MIN_STRETCH: f64 = 0.5;

fn step(fold: Fold, numbers: &[f64]) -> Step {
    let mut numbers = Vec4::from_fn(|index, _| numbers.get(index).copied().unwrap_or(0.0));
    match fold {
        Fold::Rotate => numbers = UnitQuaternion::from(rotation(numbers.xyz())).coords,
        Fold::Plane => numbers = numbers.xyz().normalize().push(numbers.w),
        _ => {}
    }
    Step { fold, numbers, schedule: None }
}

fn only_in(round: u32, step: Step) -> Step {
    Step { schedule: Some(Schedule { first: round, last: round, every: 1 }), ..step }
}

fn with_min_stretch(mut steps: Vec<Step>) -> Vec<Step> {
    if steps.iter().all(|step| step.fold != Fold::AddPoint || step.schedule.is_some()) {
        let powers = steps.iter_mut().filter(|step| step.fold.is_polynomial());
        powers.for_each(|step| step.numbers.w = MIN_STRETCH);
    }
    steps
}

const fn ball(radius: f64) -> RoundedCube {
    RoundedCube { cube: 0.0, ball: radius }
}

pub(super) fn of(
    preset: Preset,
    ast_node: &AstNode,
    numbers: &[f64],
    pieces: &[Piece],
) -> Result<Fractal, Diagnostic> {
    let (iterations, slope, n) = (numbers[0] as u32, numbers[1], &numbers[2..]);
    let linear = |steps, container: RoundedCube, core| {
        let escape = LINEAR_ESCAPE * (container.cube + container.ball);
        Fractal { steps, iterations, container, core, escape, slope }
    };
    // Beyond `radius` an orbit only grows. Low powers take longer to leave the constant behind.
    let polynomial = |steps, power: f64, radius: f64| {
        let escape = radius * (4.0 / (power - 1.0)).exp2().clamp(1.8, 1e3);
        // Below power 2, the estimate is up to twice the distance.
        let (steps, slope) = (with_min_stretch(steps), slope * if power < 2.0 { 2.0 } else { 1.0 });
        Fractal { steps, iterations, container: ball(radius), core: ball(radius), escape, slope }
    };
    let refuse = |index: usize, message: &str, hint: &str| {
        Err(Diagnostic::new(message, ast_node.numbers[2 + index].span, hint))
    };
    Ok(match preset {
        // Daniel White and Paul Nylander, 2009.
        Preset::Mandelbulb => {
            let steps = vec![step(Fold::Power, n), step(Fold::AddPoint, &[])];
            polynomial(steps, n[0], (n[0] - 1.0).recip().exp2().min(LARGEST_BULB))
        }
        Preset::Juliabulb => {
            let steps = vec![step(Fold::Power, &n[..1]), step(Fold::Move, &n[1..])];
            polynomial(steps, n[0], julia_radius(n[0], Vec3::from_column_slice(&n[1..]).norm()))
        }
        // Hart, Sandin and Kauffman, "Ray Tracing Deterministic 3-D Fractals", 1989.
        Preset::QuaternionJulia => {
            let slice = only_in(0, step(Fold::Move, &[0.0, 0.0, 0.0, n[4]]));
            let steps = vec![slice, step(Fold::Square, &[]), step(Fold::Move, &n[..4])];
            polynomial(steps, 2.0, julia_radius(2.0, Vec4::from_column_slice(&n[..4]).norm()))
        }
        // The Mandelbox is Tom Lowe's (2010).
        Preset::Mandelbox if n[0].abs() < 1.05 => {
            return refuse(0, "a Mandelbox must grow", "make `factor` over 1.05, or under -1.05");
        }
        Preset::Mandelbox => {
            let half = if n[0] < 0.0 { 2.0 } else { 2.0 * (n[0] + 1.0) / (n[0] - 1.0) };
            let steps = vec![
                step(Fold::Box, &[1.0; 3]),
                step(Fold::Sphere, &[n[1], 1.0]),
                step(Fold::Scale, &n[..1]),
                step(Fold::AddPoint, &[]),
            ];
            linear(steps, RoundedCube { cube: half, ball: 0.0 }, ball(half * 3f64.sqrt()))
        }
        Preset::Menger => {
            let steps = vec![
                step(Fold::Octa, &[]),
                step(Fold::Plane, &[0.0, 0.0, -1.0, -1.0 / 3.0]),
                step(Fold::Scale, &[3.0]),
                step(Fold::Move, &[-2.0, -2.0, 0.0]),
            ];
            let cube = RoundedCube { cube: 1.0, ball: 0.0 };
            linear(steps, cube, cube)
        }
        // Knighty, "Kaleidoscopic (escape time) IFS", 2010.
        Preset::Kifs => {
            let golden = (1.0 + 5f64.sqrt()) / 2.0;
            let (fold, corner) = match n[0] as u32 {
                4 => (Fold::Tetra, Vec3::repeat(1.0).normalize()),
                8 => (Fold::Octa, Vec3::x()),
                20 => (Fold::Icosa, vector![golden, 1.0, 0.0].normalize()),
                _ => return refuse(0, "no such solid has that many faces", "write 4, 8 or 20"),
            };
            let centre = corner + Vec3::from_column_slice(&n[5..]);
            let steps = vec![
                step(fold, &[]),
                step(Fold::Rotate, &n[2..5]),
                step(Fold::Scale, &n[1..2]),
                step(Fold::Move, ((1.0 - n[1]) * centre).as_slice()),
            ];
            let hull = ball(centre.norm().max(1e-3));
            linear(steps, hull, hull)
        }
        Preset::Apollonian => Fractal {
            escape: 1e9,
            ..linear(apollonian(iterations), ball(1.0), ball(6f64.sqrt() - 2.0))
        },
        Preset::Hybrid => {
            let steps: Vec<_> = pieces.iter().map(hybrid_step).collect::<Result<_, _>>()?;
            if steps.is_empty() {
                let hint = format!("write it like `{}`", preset.declaration().example);
                return Err(Diagnostic::new("a hybrid needs steps", ast_node.span, hint));
            }
            let is_polynomial = steps.iter().any(|step| step.fold.is_polynomial());
            let core = RoundedCube {
                cube: n[2],
                ball: given(n[1]).unwrap_or(if n[2] > 0.0 { 0.0 } else { n[0] }),
            };
            let size = n[0].max(core.cube + core.ball);
            let escape =
                given(n[3]).unwrap_or(size * if is_polynomial { 4.0 } else { LINEAR_ESCAPE });
            Fractal { escape, ..linear(with_min_stretch(steps), ball(n[0]), core) }
        }
    })
}

/// The radius R at which R^power - constant = R, approached from above.
fn julia_radius(power: f64, constant: f64) -> f64 {
    let start = constant.max((power - 1.0).recip().exp2());
    (0..32)
        .fold(start, |radius, _| (radius + constant).powf(power.recip()))
        .min(LARGEST_BULB + constant)
}

/// Soddy's packing of the unit ball, from four equal spheres. Inverting in the spheres that pass
/// through their points of contact takes every other sphere of the packing to one of those.
fn apollonian(iterations: u32) -> Vec<Step> {
    // In units where the four are centred on alternate corners of the cube from -1 to 1.
    let outer = 3f64.sqrt() + 2f64.sqrt();
    let side = (outer * outer + 1.0) / 2.0;
    let side_radius = (3.0 * side * side - outer * outer).sqrt();
    vec![
        step(Fold::Tetra, &[]),
        step(Fold::Ball, &[0.0, 0.0, 0.0, 1.0 / outer]),
        step(Fold::Ball, &[side, side, -side, side_radius].map(|length| length / outer)),
        only_in(iterations - 1, step(Fold::Tetra, &[])),
        only_in(iterations - 1, step(Fold::Move, &[-1.0 / outer; 3])),
    ]
}

fn hybrid_step((ast_node, numbers): &Piece) -> Result<Step, Diagnostic> {
    let AstKind::Fold(fold) = ast_node.kind else { unreachable!("a hybrid holds only steps") };
    let ([first, last, every], own) = ([0, 1, 2].map(|index| given(numbers[index])), &numbers[3..]);
    if fold == Fold::Plane && Vec3::from_column_slice(&own[..3]).norm() < 1e-30 {
        let hint = format!("write it like `{}`", fold.declaration().example);
        return Err(Diagnostic::new("the plane has no normal", ast_node.span, hint));
    }
    let schedule = first.or(last).or(every).map(|_| Schedule {
        first: first.unwrap_or(0.0) as u32,
        last: last.unwrap_or(f64::MAX) as u32,
        every: every.unwrap_or(1.0) as u32,
    });
    Ok(Step { schedule, ..step(fold, own) })
}
