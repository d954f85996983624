//! From a [`Scene`] to a [`Model`]: evaluates and checks every number, and unrolls the loops.

use nalgebra::{Matrix3, Rotation3};

use super::catalog::{Operator, Primitive};
use super::limits::{MAX_NODES, too_many_nodes};
use super::model::{self, Form, Lighting, Model, Solid, Vec3, Viewpoint, coincide};
use super::number::Number;
use super::problem::suggestion;
use super::{Content, Node, NodeId, NodeKind, Problem, Scene, Span, Triple};
use crate::error::{Error, Result};

/// Steps of expressions: what a loop over long ones spends before it is refused.
const MAX_WORK: usize = 100 * MAX_NODES;

/// What a scene's expressions may depend on from outside.
#[derive(Clone, Debug, Default)]
pub(crate) struct Bindings {
    pub time: f64,
    /// Values for params; the last one of a name counts.
    pub params: Vec<(String, f64)>,
}

impl Scene {
    pub(crate) fn bind(&self, bindings: &Bindings) -> Result<Model> {
        let declared: Vec<_> =
            self.content.params.iter().map(|param| param.name.as_str()).collect();
        if let Some((name, _)) =
            bindings.params.iter().find(|(name, _)| !declared.contains(&name.as_str()))
        {
            let hint = suggestion(name, &declared);
            return Err(Error::new(format!("{} has no param `{name}`; {hint}", self.name())));
        }
        self.model(bindings).map_err(|problem| problem.report(&self.source))
    }

    fn model(&self, bindings: &Bindings) -> Result<Model, Problem> {
        let mut binder = Binder { content: &self.content, variables: vec![bindings.time] };
        for param in &self.content.params {
            let value = match bindings.params.iter().rfind(|(name, _)| *name == param.name) {
                Some((_, value)) => *value,
                None => binder.number(&param.value)?,
            };
            binder.variables.push(value);
        }
        Ok(Model {
            source: self.source.clone(),
            viewpoint: binder.viewpoint()?,
            lighting: binder.lighting()?,
            materials: binder.materials()?,
            solids: binder.solids()?,
        })
    }
}

struct Binder<'a> {
    content: &'a Content,
    /// The time, the params, then the variables of the enclosing loops.
    variables: Vec<f64>,
}

/// A node waiting to be bound.
#[derive(Clone, Copy)]
struct Visit {
    node: NodeId,
    parent: usize,
    material: u32,
    /// For a loop, how many turns are done.
    turns: u32,
}

impl Binder<'_> {
    fn number(&self, number: &Number) -> Result<f64, Problem> {
        number.evaluate(&self.variables)
    }

    fn triple(&self, triple: &Option<Triple>) -> Result<Option<Vec3>, Problem> {
        let Some([x, y, z]) = triple else { return Ok(None) };
        Ok(Some(Vec3::new(self.number(x)?, self.number(y)?, self.number(z)?)))
    }

    fn viewpoint(&self) -> Result<Viewpoint, Problem> {
        let Some(camera) = &self.content.camera else { return Ok(Viewpoint::default()) };
        let (from, to) = (self.triple(&camera.from)?, self.triple(&camera.to)?);
        if from.zip(to).is_some_and(|(from, to)| coincide(from, to)) {
            let hint = "`from` and `to` must be different points";
            return Err(Problem::new("the camera stands on its target", camera.span, hint));
        }
        Ok(Viewpoint { from, to, fov: Some(self.number(&camera.fov)?) })
    }

    fn lighting(&self) -> Result<Lighting, Problem> {
        let environment = match &self.content.environment {
            None if self.content.suns.is_empty() => return Ok(Lighting::studio()),
            None => model::Environment::default(),
            Some(environment) => self.environment(environment)?,
        };
        let suns = self.content.suns.iter().map(|sun| self.sun(sun)).collect::<Result<_, _>>()?;
        Ok(Lighting { environment, suns })
    }

    fn environment(&self, environment: &super::Environment) -> Result<model::Environment, Problem> {
        let intensity = self.number(&environment.intensity)?;
        let color = self.triple(&environment.color)?.unwrap_or(Vec3::repeat(1.0));
        Ok(model::Environment {
            nadir: intensity * self.triple(&environment.nadir)?.unwrap_or(color),
            horizon: intensity * color,
            zenith: intensity * self.triple(&environment.zenith)?.unwrap_or(color),
            fog: self.number(&environment.fog)?,
        })
    }

    fn sun(&self, sun: &super::Sun) -> Result<model::Sun, Problem> {
        let towards = self.triple(&sun.direction)?.unwrap_or(Vec3::repeat(1.0));
        let color = self.triple(&sun.color)?.unwrap_or(Vec3::repeat(1.0));
        Ok(model::Sun {
            direction: towards.try_normalize(1e-30).ok_or_else(|| {
                let hint = "point towards the light, as in `direction 1 1 1`";
                Problem::new("the sun's direction has no length", sun.span, hint)
            })?,
            irradiance: self.number(&sun.intensity)? * color,
            angle: self.number(&sun.angle)?,
        })
    }

    /// The file's materials, then the default one.
    fn materials(&self) -> Result<Vec<model::Material>, Problem> {
        let default = model::Material::default();
        let bind = |material: &super::Material| {
            Ok(model::Material {
                color: self.triple(&material.color)?.unwrap_or(default.color),
                metallic: self.number(&material.metallic)?,
                roughness: self.number(&material.roughness)?,
                specular: self.number(&material.specular)?,
            })
        };
        self.content.materials.iter().map(bind).chain([Ok(default)]).collect()
    }

    fn solids(&mut self) -> Result<Vec<Solid>, Problem> {
        let content = self.content;
        let root = Form::Combine { operator: Operator::Union, smooth: None };
        let mut solids = vec![Solid { form: root, children: Vec::new(), span: Span::default() }];
        let mut pending = Vec::new();
        let schedule = |pending: &mut Vec<Visit>, nodes: &[NodeId], parent, material| {
            pending.extend(nodes.iter().rev().map(|&node| Visit {
                node,
                parent,
                material,
                turns: 0,
            }));
        };
        schedule(&mut pending, &content.roots, 0, content.materials.len() as u32);

        let (mut has_shapes, mut turns, mut work) = (false, 0, 0);
        while let Some(visit) = pending.pop() {
            let node = &content.nodes[visit.node as usize];
            let material = node.material.unwrap_or(visit.material);
            let numbers: Vec<_> =
                node.numbers.iter().map(|number| self.number(number)).collect::<Result<_, _>>()?;

            if let NodeKind::For { variable } = node.kind {
                if numbers[1] - numbers[0] > MAX_NODES as f64 {
                    return Err(too_many_nodes(node.span));
                }
                let value = numbers[0] + f64::from(visit.turns);
                if value < numbers[1] {
                    self.variables.truncate(variable);
                    self.variables.push(value);
                    turns += 1;
                    pending.push(Visit { turns: visit.turns + 1, ..visit });
                    schedule(&mut pending, &node.children, visit.parent, material);
                }
            } else {
                let index = solids.len();
                solids[visit.parent].children.push(index as u32);
                let form = form(node, numbers, material)?;
                solids.push(Solid { form, children: Vec::new(), span: node.span });
                schedule(&mut pending, &node.children, index, material);
            }

            has_shapes |= matches!(node.kind, NodeKind::Primitive(_));
            work += 10 + node.numbers.iter().map(|number| number.expression.cost()).sum::<usize>();
            if turns.max(solids.len() - 1) > MAX_NODES || work > MAX_WORK {
                return Err(too_many_nodes(node.span));
            }
        }
        if has_shapes { Ok(solids) } else { Err(Problem::no_shapes()) }
    }
}

fn form(node: &Node, numbers: Vec<f64>, material: u32) -> Result<Form, Problem> {
    Ok(match node.kind {
        NodeKind::Primitive(primitive) => {
            check_rounding(primitive, node, &numbers)?;
            Form::Primitive { primitive, numbers, material }
        }
        NodeKind::Move => Form::Move(Vec3::from_column_slice(&numbers)),
        NodeKind::Rotate => {
            let [x, y, z] = [0, 1, 2].map(|axis| numbers[axis].to_radians());
            Form::Rotate(Rotation3::from_euler_angles(x, y, z).inverse().into_inner())
        }
        NodeKind::Orient => Form::Rotate(Matrix3::from_row_slice(&numbers)),
        NodeKind::Scale => Form::Scale(numbers[0]),
        NodeKind::Stretch => Form::Stretch(Vec3::from_column_slice(&numbers)),
        NodeKind::Combine(operator) => Form::Combine {
            operator,
            smooth: (!node.numbers[0].is_always_zero()).then_some(numbers[0]),
        },
        NodeKind::For { .. } => unreachable!("loops are unrolled into their parents"),
    })
}

/// Rounding keeps a shape's size, so it cannot be more than the shape has room for.
fn check_rounding(primitive: Primitive, node: &Node, numbers: &[f64]) -> Result<(), Problem> {
    let round = node.numbers.iter().position(|number| number.parameter.name == "round");
    let Some((round, extent)) = round.zip(primitive.half_extent(numbers)) else { return Ok(()) };
    let room = Vec3::from(extent).min();
    if numbers[round] <= room * (1.0 + 1e-9) {
        return Ok(());
    }
    Err(Problem::new(
        format!("`round` cannot be {} on a shape this small", numbers[round]),
        node.numbers[round].span,
        format!("must be at most {room}, half the smallest side"),
    ))
}
