//! The faults that the double can act out.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    /// Shares without listing the extension.
    Unlisted,
    /// Lists the extension, and refuses to share a texture or a buffer.
    Refuses,
    RefusesBuffers,
    /// Answers a request for a sharing context with -9999.
    UnknownCode,
    /// Accepts every call, and gives GL nothing.
    DropsWrites,
    /// Like `DropsWrites`, but only for textures of more than 256 pixels a row.
    DropsWideWrites,
    /// Gives GL only each object's first contents.
    Freezes,
    /// Gives OpenCL nothing that GL has drawn.
    DropsReads,
    Bgra,
    /// Reports a shared image's channels as floats.
    WrongFormat,
    FailsAcquire,
    FailsRelease,
    /// Accepts an acquire, and reports its failure through the event.
    FailsLate,
    /// Takes three seconds over one `clFinish`.
    Stalls,
    /// Takes three seconds over one `glFinish`.
    StallsGl,
    /// Imports memory from Vulkan, which must be Mesa's lavapipe.
    External,
    /// Of two devices, GL runs on the first, which is integrated.
    Laptop,
    /// Of two equal devices, GL runs on the second.
    Twins,
    /// Of two equal devices, GL runs on the first.
    Pair,
    /// Refuses build options that have two spaces in a row, as Apple's compiler is reported to.
    StrictOptions,
    /// Gives event times that are 42 times too small, as Apple Silicon is reported to.
    SlowClock,
    /// Takes work-groups of at most 16 work-items, along the first axis only.
    SmallGroups,
    /// Has no 3D images of one channel, which OpenCL 1.2 does not promise.
    FewFormats,
    /// Has 1 GB of memory and buffers of 128 MB.
    SmallMemory,
    /// Refuses buffers of more than 4 MB with `CL_OUT_OF_RESOURCES`.
    OutOfResources,
    /// Shares the host's memory, and counts 128 compute units.
    Integrated,
    /// Compiles a wrong sphere on the device that GL runs on, whose name then says so.
    Miscompiles,
    /// Returns noise from each read of a buffer.
    Garbles,
    /// Prints the kernel and the milliseconds of each launch.
    Reports,
}

use Fault::*;

const ALL: [Fault; 29] = [
    Unlisted,
    Refuses,
    RefusesBuffers,
    UnknownCode,
    DropsWrites,
    DropsWideWrites,
    Freezes,
    DropsReads,
    Bgra,
    WrongFormat,
    FailsAcquire,
    FailsRelease,
    FailsLate,
    Stalls,
    StallsGl,
    External,
    Laptop,
    Twins,
    Pair,
    StrictOptions,
    SlowClock,
    SmallGroups,
    FewFormats,
    SmallMemory,
    OutOfResources,
    Integrated,
    Miscompiles,
    Garbles,
    Reports,
];

struct Trigger {
    /// How many chances pass before the fault begins: the number in `FailsAcquire@10`.
    after: u32,
    chances: AtomicU32,
}

static TRIGGERS: LazyLock<HashMap<Fault, Trigger>> = LazyLock::new(|| {
    let trigger = |word: &str| {
        let (name, after) = word.split_once('@').unwrap_or((word, "0"));
        let fault = ALL.into_iter().find(|fault| format!("{fault:?}") == name).expect(name);
        (fault, Trigger { after: after.parse().expect(word), chances: AtomicU32::new(0) })
    };
    std::env::var("DOUBLE_PLAYS").unwrap_or_default().split_whitespace().map(trigger).collect()
});

impl Fault {
    pub fn is_on(self) -> bool {
        self.chance().is_some()
    }

    pub fn is_on_once(self) -> bool {
        self.chance() == Some(0)
    }

    /// How many chances it has had since it began.
    fn chance(self) -> Option<u32> {
        let trigger = TRIGGERS.get(&self)?;
        trigger.chances.fetch_add(1, Ordering::Relaxed).checked_sub(trigger.after)
    }

    pub fn stall(self) {
        if self.is_on_once() {
            std::thread::sleep(std::time::Duration::from_secs(3));
        }
    }
}
