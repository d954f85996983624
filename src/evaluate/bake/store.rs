//! The buffer of a field's records, with its baked solids behind them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Baked;
use crate::field::{BakedHeader, Field, Word};
use crate::gpu::cache::Cache;
use crate::gpu::cl::{self, Buffer, Queue};
use crate::shared::shared;

type Digest = [u8; 32];

#[derive(Debug)]
pub(in crate::evaluate) struct Store {
    pub words: Buffer<Word>,
    /// Each with the word that it starts at. They stay for as long as the records fit before them.
    solids: Vec<(Digest, Arc<Baked>, usize)>,
    /// What has gone on baking, or on reading from the cache.
    pub bake_time: Duration,
}

impl Store {
    pub fn new(context: &cl::Context) -> cl::Result<Self> {
        Ok(Self { words: Buffer::new(context, 0)?, solids: Vec::new(), bake_time: Duration::ZERO })
    }

    pub fn load(&mut self, queue: &Queue, field: &Field) -> cl::Result<()> {
        if field.sampled.is_empty() {
            self.solids.clear();
            return self.words.write(queue, &field.records);
        }
        let digests = field.sampled.iter().map(|(sampled, _)| sampled.digest());
        if !digests.eq(self.solids.iter().map(|solid| solid.0))
            || self.solids[0].2 < field.records.len()
        {
            self.lay_out(queue, field)?;
        }
        let mut records = field.records.clone();
        for ((_, slot), (_, baked, start)) in field.sampled.iter().zip(&self.solids) {
            let [children, values] = baked.starts().map(|own| (start + own - slot) as u32);
            records[*slot] = bytemuck::cast(BakedHeader { children, values, unused: [0; 2] });
        }
        self.words.write(queue, &records)
    }

    fn lay_out(&mut self, queue: &Queue, field: &Field) -> cl::Result<()> {
        let (began, mut solids, mut end) = (Instant::now(), Vec::new(), 2 * field.records.len());
        let cache = Cache::of_user("meshes");
        for (sampled, _) in &field.sampled {
            let baked = shared(sampled.digest(), || Baked::of(queue, sampled, cache.as_ref()))?;
            let start = end;
            end += baked.0.len();
            queue.context().device().check_room("the scene's meshes", end * size_of::<Word>())?;
            solids.push((sampled.digest(), baked, start));
        }
        self.solids.clear();
        self.words.reserve(queue.context(), end)?;
        for (_, baked, start) in &solids {
            self.words.write_at(queue, *start, &baked.0)?;
        }
        (self.solids, self.bake_time) = (solids, self.bake_time + began.elapsed());
        Ok(())
    }
}
