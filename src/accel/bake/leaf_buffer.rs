//! The buffer of an SDF's records, with its baked solids behind them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::BakedBricks;
use crate::gpu::cache::Cache;
use crate::gpu::cl::{self, Buffer, Queue};
use crate::sdf::{BakedHeader, Sdf, Word};
use crate::shared::shared;

type Digest = [u8; 32];

#[derive(Debug)]
pub(in crate::accel) struct LeafBuffer {
    pub words: Buffer<Word>,
    /// Each baked shape, with the word that it starts at. They stay for as long as the records fit
    /// before them.
    shapes: Vec<(Digest, Arc<BakedBricks>, usize)>,
    /// What has gone on baking, or on reading from the cache.
    pub bake_time: Duration,
}

impl LeafBuffer {
    pub fn new(context: &cl::Context) -> cl::Result<Self> {
        Ok(Self { words: Buffer::new(context, 0)?, shapes: Vec::new(), bake_time: Duration::ZERO })
    }

    pub fn load(&mut self, queue: &Queue, sdf: &Sdf) -> cl::Result<()> {
        if sdf.baked.is_empty() {
            self.shapes.clear();
            return self.words.write(queue, &sdf.records);
        }
        let digests = sdf.baked.iter().map(|(baked, _)| baked.digest());
        if !digests.eq(self.shapes.iter().map(|solid| solid.0))
            || self.shapes[0].2 < sdf.records.len()
        {
            self.arrange(queue, sdf)?;
        }
        let mut records = sdf.records.clone();
        for ((_, slot), (_, bricks, start)) in sdf.baked.iter().zip(&self.shapes) {
            let [children, values] = bricks.starts().map(|own| (start + own - slot) as u32);
            records[*slot] = bytemuck::cast(BakedHeader { children, values, unused: [0; 2] });
        }
        self.words.write(queue, &records)
    }

    fn arrange(&mut self, queue: &Queue, sdf: &Sdf) -> cl::Result<()> {
        let (began, mut shapes, mut end) = (Instant::now(), Vec::new(), 2 * sdf.records.len());
        let cache = Cache::of_user("meshes");
        for (baked, _) in &sdf.baked {
            let bricks = shared(baked.digest(), || BakedBricks::of(queue, baked, cache.as_ref()))?;
            let start = end;
            end += bricks.0.len();
            queue.context().device().check_room("the scene's meshes", end * size_of::<Word>())?;
            shapes.push((baked.digest(), bricks, start));
        }
        self.shapes.clear();
        self.words.reserve(queue.context(), end)?;
        for (_, bricks, start) in &shapes {
            self.words.write_at(queue, *start, &bricks.0)?;
        }
        (self.shapes, self.bake_time) = (shapes, self.bake_time + began.elapsed());
        Ok(())
    }
}
