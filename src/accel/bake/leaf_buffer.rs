//! The buffer of an SDF's records, with its baked solids, pictures and heightmaps behind them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::BakedBricks;
use crate::gpu::cache::Cache;
use crate::gpu::cl::{self, Buffer, Queue};
use crate::sdf::{BakedHeader, Leaf, Resident, Sdf, Word};
use crate::shared::{Digest, shared};

#[derive(Debug)]
pub(in crate::accel) struct LeafBuffer {
    pub words: Buffer<Word>,
    /// They stay for as long as the records fit before them.
    residents: Vec<Placed>,
    residents_end: usize,
    /// What has gone on baking, or on reading from the cache.
    pub bake_time: Duration,
}

#[derive(Debug)]
struct Placed {
    digest: Digest,
    /// The word that it starts at.
    start: usize,
    /// Other buffers share a baked solid's while they are held.
    bricks: Option<Arc<BakedBricks>>,
}

impl LeafBuffer {
    pub fn new(context: &cl::Context) -> cl::Result<Self> {
        Ok(Self {
            words: Buffer::new(context, 0)?,
            residents: Vec::new(),
            residents_end: 0,
            bake_time: Duration::ZERO,
        })
    }

    pub fn load(&mut self, queue: &Queue, sdf: &Sdf) -> cl::Result<()> {
        if sdf.residents.is_empty() {
            self.residents.clear();
            return self.words.write(queue, &sdf.records);
        }
        let digests = sdf.residents.iter().map(|(own, _)| own.digest());
        if !digests.eq(self.residents.iter().map(|own| own.digest))
            || self.residents[0].start < sdf.records.len()
        {
            self.arrange(queue, sdf)?;
        }
        let mut records = sdf.records.clone();
        for ((_, slot), Placed { start, bricks, .. }) in sdf.residents.iter().zip(&self.residents) {
            // Any other resident has only the first number, for its own start.
            let starts = bricks.as_ref().map_or([0; 2], |own| own.starts());
            let [children, values] = starts.map(|own| (start + own - slot) as u32);
            records[*slot] = bytemuck::cast(BakedHeader { children, values, unused: [0; 2] });
        }
        self.words.write(queue, &records)
    }

    /// The word after all that [`Self::load`] has written for `sdf`.
    pub fn end(&self, sdf: &Sdf) -> usize {
        if self.residents.is_empty() { sdf.records.len() } else { self.residents_end }
    }

    /// Writes only the leaves that have these indices, which are in order.
    pub fn revise(&self, queue: &Queue, sdf: &Sdf, leaves: &[usize]) -> cl::Result<()> {
        leaves.chunk_by(|a, b| a + 1 == *b).try_for_each(|run| {
            let start = Leaf::WORDS * run[0];
            self.words.write_at(queue, start, &sdf.records[start..][..Leaf::WORDS * run.len()])
        })
    }

    fn arrange(&mut self, queue: &Queue, sdf: &Sdf) -> cl::Result<()> {
        let (began, mut all, mut end) = (Instant::now(), Vec::new(), 2 * sdf.records.len());
        let cache = Cache::of_user("meshes");
        for (resident, _) in &sdf.residents {
            let digest = resident.digest();
            let (bricks, words) = match resident {
                Resident::Baked(baked) => (
                    Some(shared(digest, || BakedBricks::of(queue, baked, cache.as_ref()))?),
                    Vec::new(),
                ),
                Resident::Polyhedron(polyhedron) => (None, polyhedron.words()),
                Resident::Texture(texture) => (None, texture.words().collect()),
                Resident::Heightmap(heightmap) => (None, heightmap.words()),
            };
            let start = end;
            end += bricks.as_ref().map_or(words.len(), |own| own.0.len());
            let what = "the scene's meshes and pictures";
            queue.context().device().check_room(what, end * size_of::<Word>())?;
            all.push((Placed { digest, start, bricks }, words));
        }
        self.residents.clear();
        self.words.reserve(queue.context(), end)?;
        for (Placed { start, bricks, .. }, words) in &all {
            self.words.write_at(queue, *start, bricks.as_ref().map_or(words, |own| &own.0))?;
        }
        self.residents = all.into_iter().map(|(placed, _)| placed).collect();
        self.residents_end = end;
        self.bake_time += began.elapsed();
        Ok(())
    }
}
