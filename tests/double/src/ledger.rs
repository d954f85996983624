//! What is alive, and who holds each shared object.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{LazyLock, Mutex, MutexGuard};

unsafe extern "C" {
    safe fn atexit(callback: extern "C" fn()) -> i32;
    safe fn _exit(code: i32) -> !;
}

/// Ends the process unless `is_kept`.
pub fn rule(is_kept: bool, otherwise: &str) {
    if !is_kept {
        violation(otherwise);
    }
}

pub fn violation(what: &str) -> ! {
    eprintln!("double: breach: {what}");
    _exit(70)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum GlObject {
    Texture(u32),
    Buffer(u32),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Holder {
    Gl,
    Cl,
    /// OpenCL, since the double has refused the release.
    ClForGood,
    /// OpenCL, until this event or its queue is waited for.
    ClUntil {
        queue: usize,
        event: usize,
    },
}

pub struct Shared {
    pub gl: GlObject,
    pub is_external: bool,
    pub is_bgra: bool,
    /// The width and height in pixels, or the bytes and 1.
    pub size: [usize; 2],
    pub holder: Holder,
    pub deliveries: u32,
}

#[derive(Default)]
pub struct Ledger {
    /// Handles and names, by kind.
    alive: BTreeMap<&'static str, HashSet<usize>>,
    most_alive: usize,
    pub acquires: usize,
    pub failed_event: Option<usize>,
    /// The shared objects, by their `cl_mem`.
    pub shared: HashMap<usize, Shared>,
    /// The GL context of each OpenCL context that shares.
    pub sharers: HashMap<usize, usize>,
    /// Each kernel's shared arguments, by index.
    pub arguments: HashMap<usize, HashMap<u32, usize>>,
    /// The inode of the file that each GL memory object came from, and each inode's texture.
    pub imports: HashMap<u32, u64>,
    pub imported_textures: HashMap<u64, u32>,
    /// What GL has been asked to use since it last finished.
    pub unfinished: HashSet<GlObject>,
}

pub fn ledger() -> MutexGuard<'static, Ledger> {
    static LEDGER: LazyLock<Mutex<Ledger>> = LazyLock::new(|| {
        atexit(report);
        Mutex::default()
    });
    LEDGER.lock().unwrap()
}

extern "C" fn report() {
    let ledger = ledger();
    let kinds = ledger.alive.iter().filter(|(_, handles)| !handles.is_empty());
    let alive: Vec<_> = kinds.map(|(kind, handles)| format!("{kind}={}", handles.len())).collect();
    let (acquires, most, alive) = (ledger.acquires, ledger.most_alive, alive.join(" "));
    eprintln!("double: {acquires} acquires, at most {most} objects, alive: [{alive}]");
}

impl Ledger {
    /// 0 is what a failed call returns.
    pub fn created(&mut self, kind: &'static str, handle: usize) {
        if handle != 0 {
            self.alive.entry(kind).or_default().insert(handle);
            self.most_alive = self.most_alive.max(self.alive.values().map(HashSet::len).sum());
        }
    }

    pub fn expect(&self, kind: &'static str, handle: usize) {
        let is_alive = self.alive.get(kind).is_some_and(|handles| handles.contains(&handle));
        rule(is_alive, &format!("a handle is not a live {kind}"));
    }

    pub fn destroyed(&mut self, kind: &'static str, handle: usize) {
        self.expect(kind, handle);
        self.alive.entry(kind).or_default().remove(&handle);
    }

    pub fn cl_uses(&self, memory: usize) {
        self.expect("cl_mem", memory);
        if let Some(shared) = self.shared.get(&memory) {
            let is_held = matches!(shared.holder, Holder::Cl | Holder::ClForGood);
            rule(is_held, "OpenCL uses an object that is not acquired");
        }
    }

    pub fn gl_uses(&mut self, object: GlObject) {
        self.unfinished.insert(object);
        match self.shared_as(object).map(|shared| shared.holder) {
            None | Some(Holder::Gl) => {}
            Some(Holder::ClUntil { .. }) => {
                violation("OpenGL uses an object before its release has ended")
            }
            Some(_) => violation("OpenGL uses an object that is acquired"),
        }
    }

    pub fn shared_as(&self, object: GlObject) -> Option<&Shared> {
        self.shared.values().find(|shared| shared.gl == object)
    }
}
