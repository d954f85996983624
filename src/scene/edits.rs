//! What the viewer changes of a scene's materials, lights and keys, before that is saved.

use std::collections::BTreeMap;

use super::ast::{Ast, LayerStop, Triple};
use super::graph::SurfaceParams;
use super::number::Number;
use super::{Rule, Scene, Span};
use crate::math::Vec3;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Edits {
    pub values: BTreeMap<Field, Value>,
    /// All the keys of each track that has changed, in order.
    pub keys: BTreeMap<Track, Vec<Key>>,
}

/// A node that has values to adjust. Each is named so that it is found again after a reload.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Owner {
    Material(String),
    /// A material's name, and the places of a pattern in it and of a stop in that.
    Stop(String, [usize; 2]),
    Environment,
    Sun(usize),
    LocalLight(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Field {
    pub owner: Owner,
    pub name: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Value {
    Number(f64),
    /// In linear light.
    Color(Vec3),
    Point(Vec3),
}

/// A field that no expression decides, with the value that the file gives it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Control {
    pub field: Field,
    pub own: Value,
    pub rule: Rule,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Track {
    Camera,
    Param(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Key {
    pub time: f64,
    /// Its place among the file's keys, unless it is new.
    pub index: Option<usize>,
    /// What it says in place of the file's.
    pub keyed: Option<Keyed>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Keyed {
    Camera { from: Vec3, to: Vec3, fov: f64 },
    Param(f64),
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.values.is_empty() && self.keys.is_empty()
    }

    /// The edits of the node that `owner` gives, which is asked only if there are any.
    pub fn of(&self, owner: impl FnOnce() -> Option<Owner>) -> Vec<(&'static str, Value)> {
        let owner = (!self.values.is_empty()).then(owner).flatten();
        let own = self.values.iter().filter(|(field, _)| Some(&field.owner) == owner.as_ref());
        own.map(|(field, value)| (field.name, *value)).collect()
    }

    /// Drops those whose value in the file differs between `old` and `new`, and those that `new` has.
    pub fn drop_outdated(&mut self, old: &Scene, new: &Scene) {
        let own = |scene: &Scene, field: &Field| {
            scene.controls(&field.owner).into_iter().find(|control| control.field == *field)
        };
        self.values
            .retain(|field, _| own(new, field).is_some_and(|it| Some(it) == own(old, field)));
        let numbers = |scene: &Scene, track: &Track| scene.ast.key_numbers(track);
        self.keys.retain(|track, _| {
            numbers(new, track).is_some_and(|it| Some(it) == numbers(old, track))
        });
    }
}

/// A node's values: its numbers, and its triples, each with its name and its default.
struct Fields<'a> {
    span: Span,
    triples: Vec<(&'static str, &'a Option<Triple>, Option<Value>)>,
    numbers: Vec<&'a Number>,
}

impl Ast {
    fn fields(&self, owner: &Owner) -> Option<Fields<'_>> {
        let named = |name: &str| self.materials.iter().rfind(|it| it.name.as_deref() == Some(name));
        let (white, origin) =
            (Some(Value::Color(Vec3::repeat(1.0))), Some(Value::Point(Vec3::zeros())));
        let (span, triples, numbers) = match owner {
            Owner::Material(name) => {
                let (own, grey) = (named(name)?, Value::Color(SurfaceParams::DEFAULT.color));
                (
                    own.span,
                    vec![("color", &own.color, Some(grey))],
                    own.numbers.as_ref()?.iter().collect(),
                )
            }
            Owner::Stop(name, [layer, stop]) => {
                let LayerStop { color, numbers, span, .. } =
                    named(name)?.layers.get(*layer)?.stops.get(*stop)?;
                (*span, vec![("color", color, None)], numbers.iter().map(|(_, own)| own).collect())
            }
            Owner::Environment => {
                let own = self.environment.as_ref()?;
                let triples = vec![
                    ("color", &own.color, white),
                    ("zenith", &own.zenith, None),
                    ("nadir", &own.nadir, None),
                ];
                let mut numbers = vec![&own.intensity, &own.fog, &own.shafts];
                numbers.extend(own.kind.number());
                (own.span, triples, numbers)
            }
            Owner::Sun(index) => {
                let (own, diagonal) = (self.suns.get(*index)?, Value::Point(Vec3::repeat(1.0)));
                let triples = vec![
                    ("color", &own.color, white),
                    ("direction", &own.direction, Some(diagonal)),
                ];
                (own.span, triples, vec![&own.intensity, &own.angle])
            }
            Owner::LocalLight(index) => {
                let own = self.local_lights.get(*index)?;
                let to = origin.filter(|_| own.kind.is_aimed());
                let triples = vec![
                    ("color", &own.color, white),
                    ("at", &own.at, origin),
                    ("to", &own.to, to),
                ];
                (own.span, triples, own.numbers.iter().collect())
            }
        };
        Some(Fields { span, triples, numbers })
    }

    pub fn span_of(&self, owner: &Owner) -> Option<Span> {
        self.fields(owner).map(|fields| fields.span)
    }

    /// The numbers of each of a track's keys, the time first. `None` if an expression decides any.
    pub(super) fn key_numbers(&self, track: &Track) -> Option<Vec<Vec<Option<f64>>>> {
        let keys: Vec<Vec<&Number>> = match track {
            Track::Param(name) => {
                let param = self.params.iter().find(|param| param.name == *name)?;
                // A design's variable has no node that could hold keys.
                (param.span != param.value.span || !param.keys.is_empty()).then_some(())?;
                param.keys.iter().map(|key| key.iter().collect()).collect()
            }
            Track::Camera => (self.camera.iter().flat_map(|camera| &camera.keys))
                .map(|(time, pose)| {
                    let points = [&pose.from, &pose.to].into_iter().flatten().flatten();
                    [time].into_iter().chain(points).chain(&pose.numbers).collect()
                })
                .collect(),
        };
        let is_plain =
            keys.iter().flatten().all(|number| number.is_literal() || number.is_absent());
        is_plain.then(|| {
            keys.iter().map(|key| key.iter().map(|it| it.as_literal()).collect()).collect()
        })
    }
}

impl Scene {
    pub(crate) fn controls(&self, owner: &Owner) -> Vec<Control> {
        let Some(Fields { triples, numbers, .. }) = self.ast.fields(owner) else {
            return Vec::new();
        };
        let control =
            |name, own, rule| Control { field: Field { owner: owner.clone(), name }, own, rule };
        let triples = triples.into_iter().filter_map(|(name, triple, default)| {
            let Some([x, y, z]) = triple else { return Some(control(name, default?, Rule::Any)) };
            let own = Vec3::new(x.as_literal()?, y.as_literal()?, z.as_literal()?);
            let is_color = ["color", "zenith", "nadir"].contains(&name);
            Some(control(
                name,
                if is_color { Value::Color(own) } else { Value::Point(own) },
                x.parameter.rule,
            ))
        });
        let numbers = numbers.into_iter().filter_map(|number| {
            Some(control(
                number.parameter.name,
                Value::Number(number.as_literal()?),
                number.parameter.rule,
            ))
        });
        triples.chain(numbers).collect()
    }

    /// The lights, each with its title.
    pub(crate) fn lights(&self) -> Vec<(String, Owner)> {
        let Ast { environment, suns, local_lights, .. } = &self.ast;
        let suns = (0..suns.len()).map(|index| (format!("sun {}", index + 1), Owner::Sun(index)));
        let local = local_lights.iter().enumerate().map(|(index, light)| {
            (format!("{} {}", light.kind.declaration().name, index + 1), Owner::LocalLight(index))
        });
        let environment =
            environment.iter().map(|_| ("environment".to_owned(), Owner::Environment));
        environment.chain(suns).chain(local).collect()
    }

    /// The stops of a material's patterns, each with its title.
    pub(crate) fn stops(&self, name: &str) -> Vec<(String, Owner)> {
        let material = self.ast.materials.iter().rfind(|it| it.name.as_deref() == Some(name));
        let mut stops = Vec::new();
        for (place, layer) in material.iter().flat_map(|it| &it.layers).enumerate() {
            let pattern = layer.terms[0].2.kind.declaration().name;
            stops.extend((0..layer.stops.len()).map(|stop| {
                (
                    format!("{pattern}, stop {}", stop + 1),
                    Owner::Stop(name.to_owned(), [place, stop]),
                )
            }));
        }
        stops
    }

    /// A track's keys as the file has them. `None` if they cannot be edited.
    pub(crate) fn keys(&self, track: &Track) -> Option<Vec<Key>> {
        let key = |(index, numbers): (usize, &Vec<Option<f64>>)| {
            Some(Key { time: numbers[0]?, index: Some(index), keyed: None })
        };
        self.ast
            .key_numbers(track)
            .filter(|_| self.is_rewritable)?
            .iter()
            .enumerate()
            .map(key)
            .collect()
    }

    /// Whether the track has a value without any key.
    pub(crate) fn can_lack_keys(&self, track: &Track) -> bool {
        let is_valueless =
            |name: &str| self.ast.params.iter().any(|it| it.name == name && it.value.is_absent());
        !matches!(track, Track::Param(name) if is_valueless(name))
    }
}
