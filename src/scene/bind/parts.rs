//! Keeps one `part` of a scene, with all that cuts it.

use std::collections::HashSet;
use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

use super::nodes::UNION;
use crate::scene::graph::{NodeKind, SceneGraph};
use crate::scene::schema::Operator;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum PartChoice {
    Named(String),
    /// All that is in no part.
    Rest,
}

/// Editors and terminals differ in whether they join an accent to its letter, and pasted text has no-break spaces.
pub(crate) fn part_name(text: &str) -> String {
    text.nfc().map(|own| if own.is_whitespace() { ' ' } else { own }).collect()
}

/// Keeps the parts that are bodies: those in no cutter and in no other part.
pub(super) fn bodies(
    graph: &SceneGraph,
    mut named: Vec<(usize, Arc<str>)>,
) -> Vec<(usize, Arc<str>)> {
    let mut is_hidden = vec![false; if named.is_empty() { 0 } else { graph.nodes.len() }];
    let nodes: Vec<_> = named.iter().map(|part| part.0).collect();
    for node in 0..is_hidden.len() {
        let is_part = nodes.binary_search(&node).is_ok();
        let kind = &graph.nodes[node].kind;
        let holds_part = |&child: &usize| holds_any(graph, child, &nodes);
        // The one child that is a body, where the others cut it or mix with it.
        let body = match kind.join().0 {
            Operator::Subtract => Some(node + 1),
            _ if unites(kind) => None,
            _ => graph.children(node).find(holds_part),
        };
        for child in graph.children(node) {
            is_hidden[child] = is_hidden[node] || is_part || body.is_some_and(|body| body != child);
        }
    }
    named.retain(|&(node, _)| !is_hidden[node]);
    named
}

/// Each name once, in the order of the file.
pub(super) fn names(bodies: &[(usize, Arc<str>)]) -> Vec<Arc<str>> {
    let mut seen = HashSet::new();
    bodies.iter().map(|(_, name)| name.clone()).filter(|name| seen.insert(name.clone())).collect()
}

/// Empties the nodes that `choice` leaves out. Returns, for each node, whether what is directly in it stays.
pub(super) fn keep(
    graph: &mut SceneGraph,
    bodies: &[(usize, Arc<str>)],
    choice: &PartChoice,
) -> Vec<bool> {
    let mut stays = vec![true; graph.nodes.len()];
    let mut dropped: Vec<_> = bodies.iter().map(|&(node, _)| node).collect();
    if let PartChoice::Named(name) = choice {
        let chosen: Vec<_> =
            bodies.iter().filter(|part| *part.1 == **name).map(|part| part.0).collect();
        let holds_chosen = |node: usize| holds_any(graph, node, &chosen);
        dropped.clear();
        for node in (0..stays.len())
            .filter(|node| holds_chosen(*node) && chosen.binary_search(node).is_err())
        {
            stays[node] = false;
            if unites(&graph.nodes[node].kind) {
                dropped.extend(graph.children(node).filter(|&child| !holds_chosen(child)));
            }
        }
    }
    for first in dropped {
        let subtree = first..graph.nodes[first].end as usize;
        graph.nodes[subtree.clone()].iter_mut().for_each(|node| node.kind = UNION);
        stays[subtree].fill(false);
    }
    stays
}

/// Whether any of these nodes, which are in order, is `node` or lies in it.
fn holds_any(graph: &SceneGraph, node: usize, nodes: &[usize]) -> bool {
    let next = nodes.get(nodes.partition_point(|&own| own < node));
    next.is_some_and(|&next| next < graph.nodes[node].end as usize)
}

fn unites(kind: &NodeKind) -> bool {
    kind.join().0 == Operator::Union && !matches!(kind, NodeKind::Morph(_))
}
