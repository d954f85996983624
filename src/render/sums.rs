//! What a tracer adds up for each pixel, on the device and as a checkpoint holds it.

use super::{FrameProgress, RenderSettings};
use crate::gpu::cl::{self, Buffer, Context, Queue};
use crate::gpu::layout::device_struct;

type Word = [f32; 4];

device_struct! {
    /// The sums over one pixel's samples. Without AOVs, the buffer has only the first word of each.
    struct Accumulator {
        radiance: [f32; 3],
        coverage: f32,
        albedo: [f32; 3],
        /// Only a checkpoint that has no [`Guides`] has this.
        squared_brightness: f32,
        normal: [f32; 3],
        depth: f32,
    }
}

device_struct! {
    /// The sums that lead the denoiser. The colour and the normal are those of the first thing along each
    /// path that is no mirror or clear glass.
    struct Guides {
        /// Its albedo and its own light, as the path tints them.
        color: [f32; 3],
        squared_color: f32,
        /// The sky's faces the ray.
        normal: [f32; 3],
        /// That of the first hit. The sky's is 0.
        inverse_depth: f32,
        samples: f32,
        squared_radiance: f32,
        /// How many samples have met a mirror or clear glass first.
        mirrored: f32,
        /// Where in the pixel the last sample fell, in 16 bits for each axis.
        place: u32,
    }
}

const AOV_WORDS: usize = size_of::<Accumulator>() / size_of::<Word>();
const GUIDE_WORDS: usize = size_of::<Guides>() / size_of::<Word>();

#[derive(Debug)]
pub(super) struct SumBuffers {
    /// An [`Accumulator`] for each pixel, or its first word.
    pub accumulators: Buffer<Word>,
    pub guides: Buffer<Guides>,
}

impl SumBuffers {
    pub fn new(context: &Context) -> cl::Result<Self> {
        Ok(Self { accumulators: Buffer::new(context, 0)?, guides: Buffer::new(context, 0)? })
    }

    pub fn reserve(
        &mut self,
        context: &Context,
        settings: RenderSettings,
        pixels: usize,
    ) -> cl::Result<()> {
        self.accumulators.reserve(context, settings.words() * pixels)?;
        self.guides.reserve(context, usize::from(settings.has_guides()) * pixels)
    }

    pub fn read(&self, queue: &Queue, settings: RenderSettings, pixels: usize) -> cl::Result<Sums> {
        let accumulators = self.accumulators.read_first(queue, settings.words() * pixels)?;
        let guides = settings.has_guides().then(|| self.guides.read_first(queue, pixels));
        Ok(Sums { accumulators, guides: guides.transpose()?.unwrap_or_default() })
    }

    pub fn write(&mut self, queue: &Queue, sums: &Sums) -> cl::Result<()> {
        self.accumulators.write(queue, &sums.accumulators)?;
        self.guides.write(queue, &sums.guides)
    }
}

/// A tile's sums on the host.
#[derive(Debug, PartialEq)]
pub(crate) struct Sums {
    /// [`RenderSettings::words`] words for each pixel.
    pub accumulators: Vec<Word>,
    /// Empty, unless the settings have them.
    pub guides: Vec<Guides>,
}

impl Sums {
    /// The numbers of bytes that [`Self::from_bytes`] takes.
    pub fn sizes(settings: RenderSettings, pixels: usize) -> [usize; 2] {
        let words = match settings.has_guides() {
            true => [settings.words() + GUIDE_WORDS, AOV_WORDS],
            false => [settings.words(); 2],
        };
        words.map(|words| words * pixels * size_of::<Word>())
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        [bytemuck::cast_slice(&self.accumulators), bytemuck::cast_slice(&self.guides)].concat()
    }

    pub fn from_bytes(
        bytes: &[u8],
        settings: RenderSettings,
        pixels: usize,
        reached: FrameProgress,
    ) -> Self {
        if bytes.len() != Self::sizes(settings, pixels)[0] {
            return Self::guided_by_aovs(&bytemuck::pod_collect_to_vec(bytes), settings, reached);
        }
        let (accumulators, guides) = bytes.split_at(settings.words() * pixels * size_of::<Word>());
        Self {
            accumulators: bytemuck::pod_collect_to_vec(accumulators),
            guides: bytemuck::pod_collect_to_vec(guides),
        }
    }

    /// Migrates the sums of a denoised job whose checkpoint has AOVs in place of guides.
    fn guided_by_aovs(aovs: &[Accumulator], settings: RenderSettings, at: FrameProgress) -> Self {
        // A pixel that has one sample fewer gets its count from its next.
        let samples = (at.samples + u32::from(at.rows > 0)).max(1) as f32;
        let guides = |sum: &Accumulator| {
            let sky = (1.0 - sum.coverage / samples).max(0.0);
            let color = [0, 1, 2].map(|lane| sum.albedo[lane] + sky * sum.radiance[lane]);
            Guides {
                color,
                squared_color: color.iter().map(|lane| lane * lane).sum::<f32>() / samples,
                normal: sum.normal,
                inverse_depth: if sum.depth > 0.0 { sum.coverage.powi(2) / sum.depth } else { 0.0 },
                samples,
                squared_radiance: 3.0 * sum.squared_brightness,
                ..Guides::default()
            }
        };
        let words = bytemuck::cast_slice::<_, Word>(aovs).chunks(AOV_WORDS);
        Self {
            accumulators: words.flat_map(|own| &own[..settings.words()]).copied().collect(),
            guides: aovs.iter().map(guides).collect(),
        }
    }
}
