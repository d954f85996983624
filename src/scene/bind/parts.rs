//! Keeps one `part` of a scene, with all that cuts it.

use std::collections::HashSet;
use std::sync::Arc;

use super::nodes::UNION;
use crate::scene::graph::{NodeKind, SceneGraph};
use crate::scene::schema::Operator;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum PartChoice {
    Named(String),
    /// All that is in no part.
    Rest,
}

/// Keeps the parts that are bodies: those in no cutter and in no other part.
pub(super) fn bodies(
    graph: &SceneGraph,
    mut named: Vec<(usize, Arc<str>)>,
) -> Vec<(usize, Arc<str>)> {
    let mut is_hidden = vec![false; if named.is_empty() { 0 } else { graph.nodes.len() }];
    for node in 0..is_hidden.len() {
        let is_part = named.binary_search_by_key(&node, |part| part.0).is_ok();
        let cuts = graph.nodes[node].kind.join().0 == Operator::Subtract;
        for child in graph.children(node) {
            is_hidden[child] = is_hidden[node] || is_part || (cuts && child > node + 1);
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
        let holds_chosen = |node: usize| {
            let next = chosen.get(chosen.partition_point(|&own| own < node));
            next.is_some_and(|&next| next < graph.nodes[node].end as usize)
        };
        dropped.clear();
        for node in (0..stays.len())
            .filter(|node| holds_chosen(*node) && chosen.binary_search(node).is_err())
        {
            stays[node] = false;
            let kind = &graph.nodes[node].kind;
            if kind.join().0 == Operator::Union && !matches!(kind, NodeKind::Morph(_)) {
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
