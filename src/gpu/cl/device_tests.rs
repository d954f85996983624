use cl3::kernel::{CL_KERNEL_PROGRAM, get_kernel_info};
use cl3::program::{CL_PROGRAM_SOURCE, get_program_info};
use cl3::types::cl_program;

use super::context::key_of;
use super::{Buffer, Context, Device, Error, Queue};
use crate::testing::queue;

#[test]
fn the_key_covers_source_options_device_and_driver() {
    let device = Device::choose(None).unwrap();
    let key = key_of("source", "options", &device);
    let (mut renamed, mut updated) = (device.clone(), device.clone());
    renamed.name += "!";
    updated.driver += "!";
    assert_eq!(key, key_of("source", "options", &device));
    assert_ne!(key, key_of("source!", "options", &device));
    assert_ne!(key, key_of("source", "options!", &device));
    assert_ne!(key, key_of("source", "options", &renamed));
    assert_ne!(key, key_of("source", "options", &updated));
}

#[test]
fn a_failed_build_carries_the_compilers_log() {
    let error = queue().context().program("kernel void k() { no_such_thing = 1; }").unwrap_err();
    assert!(matches!(&error, Error::Build { log } if log.contains("no_such_thing")), "{error}");
}

#[test]
fn a_failed_call_is_named_with_its_status() {
    let error = Buffer::<u8>::new(queue().context(), 1 << 60).unwrap_err().to_string();
    assert!(error.contains("clCreateBuffer") && error.contains("memory is short"), "{error}");
}

#[test]
fn a_program_that_is_compiled_apart_runs_here_and_keeps_its_log() {
    let mut device = Device::choose(None).unwrap();
    device.compiler_locks_context = true;
    let queue = Queue::new(&Context::new(&device).unwrap()).unwrap();
    queue.context().keep_responsive();
    // No cache has this source.
    let number = std::time::UNIX_EPOCH.elapsed().unwrap().subsec_nanos();
    let source =
        format!("#warning heed this\nkernel void k(global uint* out) {{ *out = {number}; }}");
    let (program, log) = queue.context().program_with_log(&source).unwrap();
    assert!(log.contains("heed this"), "{log}");
    let mut kernel = program.kernel(c"k").unwrap();
    let raw = get_kernel_info(kernel.raw(), CL_KERNEL_PROGRAM).unwrap().to_ptr() as cl_program;
    let own_source = get_program_info(raw, CL_PROGRAM_SOURCE).unwrap();
    assert_eq!(String::from(own_source), "", "it should come from a binary");

    let out = Buffer::with(&queue, &[u32::MAX]).unwrap();
    kernel.launch(&queue, &[out.argument()], [1], [1]).unwrap();
    assert_eq!(out.read(&queue).unwrap(), [number]);
    let error = queue.context().program("kernel void k() { no_such_thing = 1; }").unwrap_err();
    assert!(matches!(&error, Error::Build { log } if log.contains("no_such_thing")), "{error}");
}
