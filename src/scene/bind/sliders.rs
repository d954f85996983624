//! What a person can adjust in a scene. Finding it takes no time, however many shapes there are.

use super::Bindings;
use crate::scene::Scene;
use crate::scene::graph::{Lens, Viewpoint};
use crate::scene::number::given;

#[derive(Clone, Debug, Default)]
pub(crate) struct ParamSliders {
    pub params: Vec<Slider>,
    /// The camera as the file has it.
    pub viewpoint: Viewpoint,
    pub lens: Lens,
    /// The time of the last key of the camera or of a param.
    pub last_key: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Slider {
    pub name: String,
    /// The value that the file gives the param.
    pub own: f64,
    /// The slider's range. It holds `own`, and is never empty.
    pub range: [f64; 2],
    pub step: f64,
}

impl Scene {
    /// What has a mistake, which binding reports, counts as 0. The slider that caused it must stay.
    pub(crate) fn sliders(&self, bindings: &Bindings) -> ParamSliders {
        let (binder, _) = self.binder(bindings, bindings.time);
        let number = |number| binder.number(number).ok().and_then(given);
        let params = self.ast.params.iter().filter(|param| param.has_slider).map(|param| {
            let (own, [min, max, step]) =
                (binder.param(param).unwrap_or(0.0), param.range.each_ref().map(number));
            let keys = binder.param_keys(param).unwrap_or_default();
            let keyed = || keys.iter().map(|[_, value]| *value).filter(|_| keys.len() > 1);
            // The range holds still while keys move the value.
            let least = slider_range(keyed().reduce(f64::min).unwrap_or(own), min, max)[0];
            let most = slider_range(keyed().reduce(f64::max).unwrap_or(own), min, max)[1];
            Slider {
                name: param.name.clone(),
                own,
                range: [least, most],
                step: step.unwrap_or(0.0),
            }
        });
        let (viewpoint, lens) = self.camera(bindings, bindings.time).unwrap_or_default();
        let of_camera = binder.camera_keys().into_iter().flatten().map(|(time, _)| time);
        let of_params = self.ast.params.iter().flat_map(|param| binder.param_keys(param)).flatten();
        let last_key = of_camera.chain(of_params.map(|[time, _]| time)).reduce(f64::max);
        ParamSliders { params: params.collect(), viewpoint, lens, last_key }
    }
}

/// An end that is left out lies at 0, or at the first power of ten beyond the value.
pub(crate) fn slider_range(value: f64, min: Option<f64>, max: Option<f64>) -> [f64; 2] {
    let beyond =
        |size: f64| if size == 0.0 { 1.0 } else { 10f64.powf(size.abs().log10().floor() + 1.0) };
    let min = min.unwrap_or(if value < 0.0 { -beyond(value) } else { 0.0 }).min(value);
    let max = max.unwrap_or(beyond(value)).max(value);
    [min, if max > min { max } else { min + beyond(min) }]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slider_has_the_files_range_or_one_that_suits_its_value() {
        let kdl =
            "param a 0.2 min=-1 max=2 step=0.1; param b 0.26; param c 137; param d -3; param e 0
            param f 9 max=\"2 * a\"; param g 1 min=1 max=1; sphere 1";
        let bindings = Bindings { params: vec![("a".to_owned(), 6.0)], ..Bindings::default() };
        let sliders = Scene::from_kdl("", kdl).unwrap().sliders(&bindings).params;
        let ranges: Vec<_> = sliders.iter().map(|slider| slider.range).collect();
        assert_eq!(
            ranges,
            [
                [-1.0, 2.0],
                [0.0, 1.0],
                [0.0, 1000.0],
                [-10.0, 10.0],
                [0.0, 1.0],
                [0.0, 12.0],
                [1.0, 11.0]
            ]
        );
        assert_eq!((sliders[0].own, sliders[0].step), (0.2, 0.1));
    }
}
