//! The reader of JSON scenes: binary trees in the format of Barbier et al., "Lipschitz Pruning"
//! (Eurographics 2025).

use nalgebra::{Matrix3, Matrix3x4, Matrix4};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::loader::AssetLoader;
use crate::scene::ast::{Ast, AstKind, AstNode, AstNodeId, Material};
use crate::scene::limits::{self, MAX_DEPTH};
use crate::scene::number::Number;
use crate::scene::schema::settings::ALBEDO;
use crate::scene::schema::{Construct, Operator, Parameter, Primitive, required};
use crate::scene::{Diagnostic, Rule, Span};

/// How far a matrix may be from rigid: enough for sines typed to two places.
const RIGID_TOLERANCE: f64 = 0.02;
const MATRIX: Parameter = required("matrix", Rule::Any);
const SIDES: Parameter = required("sides", Rule::Positive);
const BLEND_RADIUS: Parameter = required("blendRadius", Rule::NotNegative);

/// A value left as text, because the text's address gives its place in the file.
type Value<'a> = Option<&'a RawValue>;

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    rename_all = "camelCase",
    expecting = "a node: an object with `nodeType`"
)]
struct JsonNode<'a> {
    #[serde(borrow)]
    node_type: &'a RawValue,
    matrix: Value<'a>,
    left_child: Option<Box<JsonNode<'a>>>,
    right_child: Option<Box<JsonNode<'a>>>,
    blend_mode: Value<'a>,
    blend_radius: Value<'a>,
    primitive_type: Value<'a>,
    color: Value<'a>,
    radius: Value<'a>,
    height: Value<'a>,
    sides: Value<'a>,
    bevel: Value<'a>,
    #[serde(rename = "round_x")]
    round_x: Value<'a>,
    #[serde(rename = "round_y")]
    round_y: Value<'a>,
    // Bounds are derived from the shapes, which is tighter and cannot be wrong.
    #[serde(rename = "aabb_min")]
    _aabb_min: Option<[f64; 3]>,
    #[serde(rename = "aabb_max")]
    _aabb_max: Option<[f64; 3]>,
}

pub(super) fn read(loader: &mut AssetLoader) -> Result<Ast, Diagnostic> {
    let text = &loader.sources.main().text;
    check_depth(text)?;
    let mut deserializer = serde_json::Deserializer::from_str(text);
    deserializer.disable_recursion_limit();
    let root = JsonNode::deserialize(&mut deserializer)
        .and_then(|root| deserializer.end().map(|()| root))
        .map_err(|error| explain(text, &error))?;

    let mut reader = Reader { text, ast: Ast::default() };
    let root = reader.node(&root, &Matrix4::identity())?;
    reader.ast.routines.push(vec![root]);
    Ok(reader.ast)
}

fn check_depth(text: &str) -> Result<(), Diagnostic> {
    let (mut depth, mut in_string, mut escaped) = (0usize, false, false);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'"' if !escaped => in_string = !in_string,
            b'{' if !in_string => depth += 1,
            b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        escaped = byte == b'\\' && !escaped;
        if depth > MAX_DEPTH {
            return Err(limits::too_deep(Span::new(at, 1)));
        }
    }
    Ok(())
}

fn explain(text: &str, error: &serde_json::Error) -> Diagnostic {
    let line_start: usize =
        text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let span = Span::new(line_start + error.column().saturating_sub(1), 1);
    let description = error.to_string();
    let description =
        description.rsplit_once(" at line ").map_or(&*description, |(cause, _)| cause);
    match description.split_once(", expected ") {
        Some((found, wanted)) => Diagnostic::new(
            crate::scene::diagnostic::abridged(found),
            span,
            format!("expected {wanted}"),
        ),
        None if error.is_eof() => {
            Diagnostic::new("the file ends too early", span, "is it cut short?")
        }
        None => Diagnostic::new("this is not a valid JSON scene", span, description),
    }
}

struct Reader<'a> {
    text: &'a str,
    ast: Ast,
}

impl Reader<'_> {
    fn node(&mut self, node: &JsonNode, parent: &Matrix4<f64>) -> Result<AstNodeId, Diagnostic> {
        // The format multiplies in this order, so transforms do not nest as they do in KDL.
        let to_local = parent * self.matrix(node)?;
        match self.choice(
            node,
            "nodeType",
            Some(node.node_type),
            &["primitive", "binaryOperator"],
        )? {
            0 => self.primitive(node, &to_local),
            _ => self.operator(node, &to_local),
        }
    }

    fn operator(
        &mut self,
        node: &JsonNode,
        to_local: &Matrix4<f64>,
    ) -> Result<AstNodeId, Diagnostic> {
        let operator = Operator::ALL
            [self.choice(node, "blendMode", node.blend_mode, &["union", "inter", "sub"])?];
        let smooth = self.scalar(node, &BLEND_RADIUS, node.blend_radius)?;
        let chamfer = Number::literal(0.0, &BLEND_RADIUS, smooth.span);
        let numbers = vec![smooth, chamfer];
        let mut children = Vec::new();
        for (name, child) in [("leftChild", &node.left_child), ("rightChild", &node.right_child)] {
            let child = child.as_ref().ok_or_else(|| self.missing(node, name))?;
            children.push(self.node(child, to_local)?);
        }
        let span = self.span(node.node_type);
        Ok(self.ast.add(AstNode {
            kind: AstKind::Combine(operator),
            numbers,
            material: None,
            children,
            span,
        }))
    }

    fn primitive(
        &mut self,
        node: &JsonNode,
        to_local: &Matrix4<f64>,
    ) -> Result<AstNodeId, Diagnostic> {
        let span = self.span(node.node_type);
        if node.left_child.is_some() || node.right_child.is_some() {
            return Err(Diagnostic::new(
                "a primitive cannot have children",
                span,
                "use a \"binaryOperator\"",
            ));
        }
        let index = self.choice(
            node,
            "primitiveType",
            node.primitive_type,
            &["sphere", "cylinder", "cone", "box"],
        )?;
        let primitive =
            [Primitive::Sphere, Primitive::Cylinder, Primitive::Cone, Primitive::BevelledBox]
                [index];
        let number = |parameter: &'static Parameter| match (
            Number::default_of(parameter, span),
            parameter.name,
        ) {
            (Some(default), _) => Ok(default),
            (None, "radius") => self.scalar(node, parameter, node.radius),
            (None, _) => self.scalar(node, parameter, node.height),
        };
        let numbers = match primitive {
            Primitive::BevelledBox => self.box_numbers(node)?,
            _ => primitive.declaration().parameters.iter().map(number).collect::<Result<_, _>>()?,
        };
        let material = Some(self.material(node)?);
        let kind = AstKind::Primitive(primitive);
        let span = node.primitive_type.map_or(span, |name| self.span(name));
        let shape = self.ast.add(AstNode { kind, numbers, material, children: Vec::new(), span });
        Ok(self.place(shape, to_local, span))
    }

    fn box_numbers(&self, node: &JsonNode) -> Result<Vec<Number>, Diagnostic> {
        let parameters = Primitive::BevelledBox.declaration().parameters;
        let (sides, span) = self.array::<3>(node, &SIDES, node.sides)?;
        let (bevels, _) = self.array::<4>(node, &parameters[3], node.bevel)?;
        // The format defines a bevel as a diameter, cut to 255ths of the longer side.
        let longer = sides[0].max(sides[2]);
        let radii = bevels.map(|bevel| (255.0 * (bevel / longer)).trunc() * longer / 510.0);
        let mut numbers: Vec<_> = (sides.into_iter().chain(radii).zip(parameters))
            .map(|(value, parameter)| Number::literal(value, parameter, span))
            .collect();
        numbers.push(self.scalar(node, &parameters[7], node.round_x)?);
        numbers.push(self.scalar(node, &parameters[8], node.round_y)?);
        Ok(numbers)
    }

    fn material(&mut self, node: &JsonNode) -> Result<u32, Diagnostic> {
        let (color, span) = self.array::<3>(node, &ALBEDO, node.color)?;
        let color = Some(color.map(|channel| Number::literal(channel, &ALBEDO, span)));
        self.ast.materials.push(Material {
            name: None,
            color,
            numbers: None,
            layers: Vec::new(),
            span: Default::default(),
        });
        Ok(self.ast.materials.len() as u32 - 1)
    }

    /// Wraps `shape` in the rotation and the move that `to_local` undoes.
    fn place(&mut self, mut shape: AstNodeId, to_local: &Matrix4<f64>, span: Span) -> AstNodeId {
        let rotation = to_local.fixed_view::<3, 3>(0, 0).into_owned();
        let origin = -(rotation.transpose() * to_local.fixed_view::<3, 1>(0, 3));
        let mut wrap = |kind, values: &[f64], child| {
            let numbers =
                values.iter().map(|&value| Number::literal(value, &MATRIX, span)).collect();
            self.ast.add(AstNode { kind, numbers, material: None, children: vec![child], span })
        };
        if rotation != Matrix3::identity() {
            shape = wrap(AstKind::Orient, rotation.transpose().as_slice(), shape);
        }
        wrap(AstKind::Construct(Construct::Move), origin.as_slice(), shape)
    }

    /// The node's matrix, with the rounding taken out of its rotation.
    fn matrix(&self, node: &JsonNode) -> Result<Matrix4<f64>, Diagnostic> {
        let (values, span) = self.array::<12>(node, &MATRIX, node.matrix)?;
        let mut matrix = Matrix4::identity();
        matrix.fixed_view_mut::<3, 4>(0, 0).copy_from(&Matrix3x4::from_row_slice(&values));
        let mut rotation = matrix.fixed_view::<3, 3>(0, 0).into_owned();
        if (rotation.transpose() * rotation - Matrix3::identity()).amax() > RIGID_TOLERANCE {
            let hint = "it may only rotate and move: three rows of a unit axis and an offset";
            return Err(Diagnostic::new("`matrix` is not rigid", span, hint));
        }
        // Newton-Schulz steps towards the nearest rotation; each one squares the error.
        for _ in 0..4 {
            rotation = 1.5 * rotation - 0.5 * rotation * rotation.transpose() * rotation;
        }
        matrix.fixed_view_mut::<3, 3>(0, 0).copy_from(&rotation);
        Ok(matrix)
    }

    /// Which of `known` the value is.
    fn choice(
        &self,
        node: &JsonNode,
        name: &str,
        value: Value,
        known: &[&str],
    ) -> Result<usize, Diagnostic> {
        let (text, span): (String, _) = self.parse(node, name, value, "text in quotes")?;
        known
            .iter()
            .position(|option| *option == text)
            .ok_or_else(|| Diagnostic::unknown(name, &text, span, known))
    }

    fn scalar(
        &self,
        node: &JsonNode,
        parameter: &'static Parameter,
        value: Value,
    ) -> Result<Number, Diagnostic> {
        let (value, span) = self.parse(node, parameter.name, value, "a finite number")?;
        Ok(Number::literal(value, parameter, span))
    }

    fn array<const COUNT: usize>(
        &self,
        node: &JsonNode,
        parameter: &'static Parameter,
        value: Value,
    ) -> Result<([f64; COUNT], Span), Diagnostic>
    where
        [f64; COUNT]: DeserializeOwned,
    {
        let wanted = format!("a list of {COUNT} finite numbers");
        let (values, span): ([f64; COUNT], _) = self.parse(node, parameter.name, value, &wanted)?;
        for value in values {
            Number::literal(value, parameter, span).evaluate(&Default::default())?;
        }
        Ok((values, span))
    }

    fn parse<T: DeserializeOwned>(
        &self,
        node: &JsonNode,
        name: &str,
        value: Value,
        wanted: &str,
    ) -> Result<(T, Span), Diagnostic> {
        let value = value.ok_or_else(|| self.missing(node, name))?;
        let span = self.span(value);
        let wrong = |_| {
            Diagnostic::new(format!("`{name}` has the wrong form"), span, format!("write {wanted}"))
        };
        Ok((serde_json::from_str(value.get()).map_err(wrong)?, span))
    }

    fn missing(&self, node: &JsonNode, name: &str) -> Diagnostic {
        let hint = format!("add \"{name}\" to this node");
        Diagnostic::new(format!("`{name}` is missing"), self.span(node.node_type), hint)
    }

    fn span(&self, value: &RawValue) -> Span {
        Span::new(value.get().as_ptr().addr() - self.text.as_ptr().addr(), value.get().len())
    }
}
