//! Measures a mesh against the solid, and mends it where it strays from the surface.
//!
//! Collapses know only the tangent planes at the vertices. Those miss what lies between them, such as a
//! small face that cuts a corner off. So in each round, every stray triangle gets many edits, which are all
//! measured. The one that takes most off the cost is made.

use foldhash::HashSet;
use rayon::prelude::*;

use super::cavity::Edit;
use super::chunk::Chunk;
use super::deviation::{self, Deviation, Subject};
use super::partition::Region;
use super::proposals::{Proposer, Stray};
use super::{Limits, Segment, Solid, Surface, facet};
use crate::error::Result;
use crate::math::Vec3;

/// A triangle strays beyond this share of the tolerance. The rest is for the points between samples.
const MAX_SHARE: f64 = 0.88;
/// An edit must save this share of the stray triangle's cost.
const MIN_GAIN: f64 = 0.05;
/// The strays share so many edits in a round, and each gets at least a few.
const EDITS_PER_ROUND: usize = 512;
const MIN_EDITS: usize = 4;
/// Where edits keep failing, every round of this many only splits an edge.
const REFINEMENT_PERIOD: u8 = 4;
// These bound the work on a surface that has detail below any tolerance.
const MAX_FAILURES: u8 = 32;
const MAX_ROUNDS: u32 = 200;
const MAX_STRAYS_AT_ONCE: usize = 8192;
const MAX_EDITS: usize = 400_000;

struct Mender<'a> {
    chunk: Chunk<'a>,
    /// For each of the chunk's triangles.
    deviations: Vec<Deviation>,
    failures: Vec<u8>,
    /// The triangles that have been replaced in this round.
    changed: HashSet<u32>,
    edit_count: usize,
}

/// An edit, with the deviations of the triangles that it makes.
struct Trial {
    edit: Edit,
    deviations: Vec<Deviation>,
}

impl Surface {
    /// Returns the worst point that is still beyond the tolerance, and its distance.
    pub fn mend_strays(
        &mut self,
        limits: &Limits,
        solid: &mut impl Solid,
    ) -> Result<Option<(Vec3, f64)>> {
        let mut mender = Mender::new(Chunk::new(self, &Region::whole(self), limits), solid)?;
        for round in 0..MAX_ROUNDS {
            let strays = mender.strays(solid)?;
            if strays.is_empty() || mender.edit_count > MAX_EDITS {
                break;
            }
            mender.mend(&strays, round, solid)?;
        }
        let beyond =
            (0..).zip(&mender.deviations).filter(|(_, own)| own.error() > limits.tolerance);
        let worst = beyond.max_by(|a, b| a.1.error().total_cmp(&b.1.error()));
        let worst = worst.map(|(at, own)| (mender.furthest_point(at), own.error()));
        self.assemble(vec![mender.chunk.into_parts()]);
        self.drop_specks(limits.speck_volume);
        self.drop_unused_nodes();
        Ok(worst)
    }
}

impl<'a> Mender<'a> {
    fn new(chunk: Chunk<'a>, solid: &mut impl Solid) -> Result<Self> {
        let facets = |vertex: u32| &chunk.nodes[vertex as usize].facets[..];
        let is_on_one_face = |vertex: u32| {
            let is_alike = |other| {
                !facet::has_crease(facets(other))
                    && facet::share_a_face(facets(vertex), facets(other))
            };
            is_alike(vertex) && chunk.wings_of(vertex).all(|wing| is_alike(wing.2[0]))
        };
        let are_smooth: Vec<_> =
            (0..chunk.nodes.len() as u32).into_par_iter().map(is_on_one_face).collect();
        let subject = |at: u32| Subject {
            corners: chunk.corners(at),
            is_smooth: chunk.triangle(at).iter().all(|&vertex| are_smooth[vertex as usize]),
        };
        let subjects: Vec<_> = (0..chunk.triangle_count()).into_par_iter().map(subject).collect();
        let deviations = deviation::measure(&subjects, chunk.limits, solid)?;
        let failures = vec![0; deviations.len()];
        Ok(Self { chunk, deviations, failures, changed: HashSet::default(), edit_count: 0 })
    }

    fn furthest_point(&self, at: u32) -> Vec3 {
        self.deviations[at as usize].furthest_point(self.chunk.corners(at))
    }

    /// The triangles that are to be mended next. They have no vertex in common.
    fn strays(&self, solid: &mut impl Solid) -> Result<Vec<Stray>> {
        let (chunk, mut taken) = (&self.chunk, HashSet::<u32>::default());
        let (error, failures) =
            (|at: u32| self.deviations[at as usize].error(), |at: u32| self.failures[at as usize]);
        let is_due = |&at: &u32| {
            error(at) > MAX_SHARE * chunk.limits.tolerance && failures(at) < MAX_FAILURES
        };
        let mut due: Vec<_> = (0..chunk.triangle_count()).filter(is_due).collect();
        due.sort_by(|&a, &b| failures(a).cmp(&failures(b)).then(error(b).total_cmp(&error(a))));
        due.retain(|&at| {
            let is_apart = chunk.triangle(at).iter().all(|corner| !taken.contains(corner));
            taken.extend(chunk.triangle(at).into_iter().filter(|_| is_apart));
            is_apart
        });
        due.truncate(MAX_STRAYS_AT_ONCE);
        // In the chunk's order, triangles that are added one after another are near each other.
        due.sort_unstable();

        let segment = |&at: &u32| {
            let (point, offset) = (self.furthest_point(at), self.deviations[at as usize].offset);
            match offset.distance < 0.0 {
                true => Segment { inner_end: point, way: offset.way },
                false => Segment { inner_end: point + offset.way, way: -offset.way },
            }
        };
        let nodes = solid.crossings(&due.iter().map(segment).collect::<Vec<_>>())?;
        let stray = |(at, nearest)| Stray {
            at,
            point: self.furthest_point(at),
            nearest,
            failures: failures(at),
        };
        Ok(due.into_iter().zip(nodes).map(stray).collect())
    }

    fn mend(&mut self, strays: &[Stray], round: u32, solid: &mut impl Solid) -> Result<()> {
        let (chunk, deviations) = (&self.chunk, &self.deviations[..]);
        let count = (EDITS_PER_ROUND / strays.len()).max(MIN_EDITS);
        // Gives the edits, and whether they are a refinement, which is made whatever it gains.
        let edits_for = |stray: &Stray| {
            let mut proposer =
                Proposer { chunk, deviations, stray, index: 1000 * round + stray.at % 1000 };
            let refines = (stray.failures + 1).is_multiple_of(REFINEMENT_PERIOD);
            match refines.then(|| proposer.refinement()).flatten() {
                Some(edit) => (vec![edit], true),
                None => (proposer.edits(count), false),
            }
        };
        let edits: Vec<_> = strays.par_iter().map(edits_for).collect();
        let made = edits.iter().flat_map(|own| &own.0).flat_map(|edit| chunk.triangles_of(edit));
        let subjects: Vec<_> = made.map(|corners| Subject { corners, is_smooth: false }).collect();
        let mut measured = deviation::measure(&subjects, chunk.limits, solid)?.into_iter();

        self.changed.clear();
        let mut added = Vec::new();
        for (stray, (edits, is_refinement)) in strays.iter().zip(edits) {
            self.edit_count += edits.len();
            let trial = |edit: Edit| {
                let deviations =
                    measured.by_ref().take(self.chunk.triangles_of(&edit).count()).collect();
                Trial { edit, deviations }
            };
            let (trials, stale): (Vec<_>, Vec<_>) = edits.into_iter().map(trial).partition(|own| {
                own.edit.cavity.triangles.iter().all(|at| !self.changed.contains(at))
            });
            if self.changed.contains(&stray.at) {
                continue;
            }
            let min_gain = if is_refinement {
                f64::NEG_INFINITY
            } else {
                MIN_GAIN * self.deviations[stray.at as usize].cost
            };
            let best = self.best_of(trials, min_gain);
            // An edit that a neighbour's has overtaken might have been the one that gains.
            let has_failed = stale.is_empty() && (best.is_none() || is_refinement);
            self.failures[stray.at as usize] += u8::from(has_failed);
            if let Some(trial) = best {
                added.extend(self.apply(trial, self.failures[stray.at as usize]));
            }
        }
        self.audit(&added, solid)
    }

    fn audit(&mut self, places: &[u32], solid: &mut impl Solid) -> Result<()> {
        let known = |&at: &u32| {
            (
                Subject { corners: self.chunk.corners(at), is_smooth: false },
                self.deviations[at as usize],
            )
        };
        let (subjects, mut found): (Vec<_>, Vec<_>) = places.iter().map(known).unzip();
        deviation::audit(&subjects, &mut found, self.chunk.limits, solid)?;
        places.iter().zip(found).for_each(|(&at, own)| self.deviations[at as usize] = own);
        Ok(())
    }

    fn best_of(&self, mut trials: Vec<Trial>, min_gain: f64) -> Option<Trial> {
        // The topology changes only where that leaves nothing to mend. A real hole's lid would stray.
        let is_borne_out = |own: &Trial| {
            own.edit.cavity.is_disc()
                || own.deviations.iter().all(|own| own.error() <= self.chunk.limits.tolerance)
        };
        let gain = |Trial { edit, deviations }: &Trial| {
            let old = edit.cavity.triangles.iter().map(|&at| self.deviations[at as usize].cost);
            old.sum::<f64>() - deviations.iter().map(|own| own.cost).sum::<f64>()
        };
        trials.retain(|own| is_borne_out(own) && gain(own) > min_gain);
        trials.sort_by(|a, b| gain(b).total_cmp(&gain(a)));
        // An edit nearby may have come in the way since these were proposed.
        trials.into_iter().find(|own| self.chunk.allows(&own.edit))
    }

    /// Returns the places of the new triangles.
    fn apply(
        &mut self,
        Trial { edit, deviations }: Trial,
        failures: u8,
    ) -> impl Iterator<Item = u32> + use<> {
        for &at in &edit.cavity.triangles {
            self.deviations[at as usize] = Deviation::default();
            self.changed.insert(at);
        }
        let places = self.chunk.apply(&edit);
        self.deviations.resize(self.chunk.triangle_count() as usize, Deviation::default());
        self.failures.resize(self.deviations.len(), 0);
        for (&at, deviation) in places.iter().zip(deviations) {
            (self.deviations[at as usize], self.failures[at as usize]) = (deviation, failures);
        }
        places.into_iter()
    }
}
