//! Times what a window does while a slider is dragged.

use std::time::{Duration, Instant};

use super::report::Spread;
use super::{DEFAULT_RUNS, wants_more};
use crate::accel::Calibrator;
use crate::error::{ErrorKind, Result};
use crate::gpu::cl::Queue;
use crate::render::{CompiledScene, RenderSettings, Renderer};
use crate::scene::diagnostic::suggestion;
use crate::scene::{Bindings, Scene, Slider};

/// A drag crosses a slider in about so many moves.
const MOVES_ACROSS: f64 = 200.0;

pub(super) fn slider(scene: &Scene, bindings: &Bindings, name: &str) -> Result<Slider> {
    let sliders = scene.sliders(bindings).params;
    sliders.iter().find(|own| own.name == name).cloned().ok_or_else(|| {
        let names: Vec<_> = sliders.iter().map(|own| own.name.as_str()).collect();
        let hint = suggestion(name, &names);
        ErrorKind::InvalidInput.error(format!("{} has no slider `{name}`; {hint}", scene.name()))
    })
}

/// The slider's values, up from `start`, and on from its lower end.
fn values(slider: &Slider, start: f64) -> impl Iterator<Item = f64> {
    let [min, max] = slider.range;
    let mut stride = (max - min) / MOVES_ACROSS;
    if slider.step > 0.0 {
        stride = (stride / slider.step).ceil() * slider.step;
    }
    let next = move |&value: &f64| Some(if value + stride > max { min } else { value + stride });
    std::iter::successors(Some(start), next).skip(1)
}

/// The times from a new value to a renderer that is ready for it. `renderer` shows `compiled`.
pub(super) fn times(
    queue: &Queue,
    (mut renderer, mut compiled): (Renderer, CompiledScene),
    (scene, bindings, settings): (&Scene, &Bindings, RenderSettings),
    slider: &Slider,
) -> Result<Spread> {
    let (calibrator, mut times) = (Calibrator::new(queue.context()), Vec::new());
    let mut slide_to = |value| -> Result<Duration> {
        let mut bindings = bindings.clone();
        bindings.params.push((slider.name.clone(), value));
        let start = Instant::now();
        if !renderer.revise(queue, &mut compiled, scene, &bindings)? {
            compiled = CompiledScene::calibrated(scene, &bindings, &calibrator)?;
            renderer.update(queue, &compiled, settings)?;
        }
        queue.finish()?;
        Ok(start.elapsed())
    };
    let mut values = values(slider, bindings.param(&slider.name).unwrap_or(slider.own));
    // The first move gets kernels that a window has from its start.
    values.next().map(&mut slide_to).transpose()?;
    for value in values {
        if !wants_more(&DEFAULT_RUNS, times.len(), times.iter().sum()) {
            break;
        }
        times.push(slide_to(value)?);
    }
    Ok(Spread::of(&times))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_drag_keeps_to_the_sliders_steps_and_range() {
        let slider = Slider { name: String::new(), own: 0.0, range: [1.0, 4.0], step: 1.0 };
        assert_eq!(values(&slider, 2.0).take(4).collect::<Vec<_>>(), [3.0, 4.0, 1.0, 2.0]);
    }
}
