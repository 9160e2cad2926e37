//! A stand-in for the Vulkan loader, which passes every call on to the real one until it loses a device.
//!
//! The test builds it by itself, as `libvulkan.so.1`. `REAL_LOADER` is the real one's path. `LOST_AT` is how many
//! waits each device lasts, and `LOSSES` is how many devices are lost.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::{Mutex, OnceLock};

type Function = Option<unsafe extern "C" fn()>;
type GetAddress = unsafe extern "C" fn(usize, *const c_char) -> Function;
/// `vkWaitSemaphores` and `vkGetSemaphoreCounterValue` each take a device and two more words.
type OfSemaphores = unsafe extern "C" fn(usize, u64, u64) -> i32;

const VK_ERROR_DEVICE_LOST: i32 = -4;

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> Option<GetAddress>;
}

/// By device: its waits so far.
static WAITS: Mutex<BTreeMap<usize, u64>> = Mutex::new(BTreeMap::new());
static LOST: Mutex<Vec<usize>> = Mutex::new(Vec::new());
static LOSSES: Mutex<u64> = Mutex::new(0);

fn setting(name: &str) -> u64 {
    std::env::var(name).unwrap().parse().unwrap()
}

/// The real loader's function of this `name`, which finds others.
fn real(name: &CStr) -> GetAddress {
    static LIBRARY: OnceLock<usize> = OnceLock::new();
    let path = CString::new(std::env::var("REAL_LOADER").unwrap()).unwrap();
    // SAFETY: both strings end with a zero, and the loader's two such functions have that type.
    unsafe {
        dlsym(*LIBRARY.get_or_init(|| dlopen(path.as_ptr(), 2) as usize) as *mut c_void, name.as_ptr())
            .unwrap()
    }
}

/// Makes the real call, so that the device's work has ended, and then answers as a lost device does if it is one.
fn pass_on(name: &CStr, device: usize, [first, second]: [u64; 2]) -> i32 {
    // SAFETY: the function of either name has that type, and the arguments are the application's own.
    let result = unsafe {
        let function = real(c"vkGetDeviceProcAddr")(device, name.as_ptr());
        std::mem::transmute::<Function, OfSemaphores>(function)(device, first, second)
    };
    if LOST.lock().unwrap().contains(&device) { VK_ERROR_DEVICE_LOST } else { result }
}

unsafe extern "C" fn wait(device: usize, info: u64, timeout: u64) -> i32 {
    let waits = *WAITS.lock().unwrap().entry(device).and_modify(|waits| *waits += 1).or_insert(1);
    let mut losses = LOSSES.lock().unwrap();
    if waits == setting("LOST_AT") && *losses < setting("LOSSES") {
        *losses += 1;
        LOST.lock().unwrap().push(device);
    }
    drop(losses);
    pass_on(c"vkWaitSemaphores", device, [info, timeout])
}

unsafe extern "C" fn counter(device: usize, semaphore: u64, value: u64) -> i32 {
    pass_on(c"vkGetSemaphoreCounterValue", device, [semaphore, value])
}

unsafe extern "C" fn device_address(device: usize, name: *const c_char) -> Function {
    // SAFETY: Vulkan passes a string, and casts the result back to the type of the function of that name.
    unsafe {
        let replacement: OfSemaphores = match CStr::from_ptr(name).to_bytes() {
            b"vkWaitSemaphores" => wait,
            b"vkGetSemaphoreCounterValue" => counter,
            _ => return real(c"vkGetDeviceProcAddr")(device, name),
        };
        // A new device may have the address of one that has been destroyed.
        WAITS.lock().unwrap().remove(&device);
        LOST.lock().unwrap().retain(|&lost| lost != device);
        std::mem::transmute::<OfSemaphores, Function>(replacement)
    }
}

#[unsafe(export_name = "vkGetInstanceProcAddr")]
unsafe extern "C" fn instance_address(instance: usize, name: *const c_char) -> Function {
    // SAFETY: as in `device_address`.
    unsafe {
        match CStr::from_ptr(name).to_bytes() {
            b"vkGetDeviceProcAddr" => std::mem::transmute::<GetAddress, Function>(device_address),
            _ => real(c"vkGetInstanceProcAddr")(instance, name),
        }
    }
}
