//! Drivers that the specification allows, or that people have, chosen by environment variables.
//!
//! | Variable | The driver |
//! |---|---|
//! | `FAULTS_GROUP_REPORTED` | gives this as every kernel's largest work-group |
//! | `FAULTS_GROUP_LIMIT` | refuses to launch larger work-groups than this |
//! | `FAULTS_LOCAL_LIMIT` | lacks the resources for a kernel with so many bytes of local memory |
//! | `FAULTS_VERSION` | gives this as its platform's version |
//! | `FAULTS_DEVICES` | lists these in place of its own; see [`Invented`] |
//! | `FAULTS_NAME` | gives this as every device's name |
//! | `FAULTS_BUILD_LOG` | builds nothing, and says this |
//! | `FAULTS_CRASH`, `FAULTS_HANG` | crashes or hangs in the entry points that these list |

use std::sync::{LazyLock, OnceLock};

use opencl_sys as cl;

use crate::loader::LOADER;

/// A device that only answers questions: `name,vendor,version,C version,shares memory,GiB,units`.
/// Semicolons part several. Each is a GPU, and its handle is its place in the list, from 1.
struct Invented(Vec<String>);

struct Quirks {
    group_reported: Option<usize>,
    group_limit: Option<usize>,
    local_limit: Option<usize>,
    version: Option<String>,
    devices: Option<Vec<Invented>>,
    name: Option<String>,
    build_log: Option<String>,
    crash: String,
    hang: String,
}

static QUIRKS: LazyLock<Quirks> = LazyLock::new(|| {
    let text = |name| std::env::var(name).ok();
    let number = |name| text(name).map(|text| text.parse().expect("a number"));
    let invent = |facts: &str| Invented(facts.split(',').map(String::from).collect());
    Quirks {
        group_reported: number("FAULTS_GROUP_REPORTED"),
        group_limit: number("FAULTS_GROUP_LIMIT"),
        local_limit: number("FAULTS_LOCAL_LIMIT"),
        version: text("FAULTS_VERSION"),
        devices: text("FAULTS_DEVICES").map(|list| list.split(';').map(invent).collect()),
        name: text("FAULTS_NAME"),
        build_log: text("FAULTS_BUILD_LOG"),
        crash: text("FAULTS_CRASH").unwrap_or_default(),
        hang: text("FAULTS_HANG").unwrap_or_default(),
    }
});

/// The platform that has the invented devices.
static PLATFORM: OnceLock<usize> = OnceLock::new();

/// What a call returns if a quirk answers it, or `None` if the real driver is to.
pub fn answer(name: &str, arguments: &[usize]) -> Option<isize> {
    if let ("clCreateContext", &[.., status], Some(_)) = (name, arguments, &QUIRKS.devices) {
        // SAFETY: the last argument is the place for the status.
        unsafe { (status as *mut i32).write(cl::CL_DEVICE_NOT_AVAILABLE) };
        return Some(0);
    }
    status_of(name, arguments).map(|status| status as isize)
}

fn status_of(name: &str, arguments: &[usize]) -> Option<i32> {
    let quirks = &*QUIRKS;
    if quirks.crash.split(',').any(|listed| listed == name) {
        std::process::abort();
    }
    while quirks.hang.split(',').any(|listed| listed == name) {
        std::thread::park();
    }
    match (name, arguments) {
        ("clEnqueueNDRangeKernel", &[_, kernel, _, _, _, sides, ..]) => {
            // SAFETY: weftblas always gives a work-group's three sides.
            let work_items: usize = unsafe { *(sides as *const [usize; 3]) }.iter().product();
            if quirks.group_limit.is_some_and(|most| work_items > most) {
                return Some(cl::CL_INVALID_WORK_GROUP_SIZE);
            }
            (quirks.local_limit? <= local_memory(kernel)).then_some(cl::CL_OUT_OF_RESOURCES)
        }
        ("clBuildProgram", _) => (quirks.build_log.as_ref()).map(|_| cl::CL_BUILD_PROGRAM_FAILURE),
        ("clGetDeviceIDs", &[platform, _, room, handles, count]) => {
            let devices = quirks.devices.as_ref()?;
            if *PLATFORM.get_or_init(|| platform) != platform {
                return Some(cl::CL_DEVICE_NOT_FOUND);
            }
            // SAFETY: each pointer is null, or has the room that the call promises.
            unsafe {
                (0..room).for_each(|index| (handles as *mut usize).add(index).write(index + 1));
                if let Some(count) = (count as *mut u32).as_mut() {
                    *count = devices.len() as u32;
                }
            }
            Some(cl::CL_SUCCESS)
        }
        (_, &[object, .., question, room, place, size]) if name.ends_with("Info") => {
            let fact = quirks.fact(name, object, question as u32)?;
            Some(fact.map_or(cl::CL_INVALID_VALUE, |fact| give(&fact, room, place, size)))
        }
        _ => None,
    }
}

impl Quirks {
    /// The inner `None` is for a question that the driver does not know.
    fn fact(&self, call: &str, object: usize, question: u32) -> Option<Option<Vec<u8>>> {
        let text = |text: &Option<String>| Some(Some(terminated(text.as_ref()?)));
        match (call, question) {
            ("clGetKernelWorkGroupInfo", cl::CL_KERNEL_WORK_GROUP_SIZE) => {
                Some(Some(self.group_reported?.to_ne_bytes().into()))
            }
            ("clGetPlatformInfo", cl::CL_PLATFORM_VERSION) => text(&self.version),
            ("clGetProgramBuildInfo", cl::CL_PROGRAM_BUILD_LOG) => text(&self.build_log),
            ("clGetDeviceInfo", _) if self.devices.is_some() => {
                Some(self.devices.as_ref()?[object - 1].fact(question))
            }
            ("clGetDeviceInfo", cl::CL_DEVICE_NAME) => text(&self.name),
            _ => None,
        }
    }
}

impl Invented {
    fn fact(&self, question: u32) -> Option<Vec<u8>> {
        let number = |index: usize| self.0[index].parse::<u32>().expect("a number");
        Some(match question {
            cl::CL_DEVICE_OPENCL_C_VERSION
            | cl::CL_DEVICE_HOST_UNIFIED_MEMORY
            | cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT
                if self.0[2] == "1.0" =>
            {
                return None;
            }
            cl::CL_DEVICE_NAME => terminated(&self.0[0]),
            cl::CL_DEVICE_VENDOR => terminated(&self.0[1]),
            cl::CL_DEVICE_VERSION => terminated(&format!("OpenCL {} invented", self.0[2])),
            cl::CL_DEVICE_OPENCL_C_VERSION => terminated(&format!("OpenCL C {} ", self.0[3])),
            cl::CL_DEVICE_HOST_UNIFIED_MEMORY => number(4).to_ne_bytes().into(),
            cl::CL_DEVICE_GLOBAL_MEM_SIZE => (u64::from(number(5)) << 30).to_ne_bytes().into(),
            cl::CL_DEVICE_MAX_COMPUTE_UNITS => number(6).to_ne_bytes().into(),
            cl::CL_DEVICE_TYPE => cl::CL_DEVICE_TYPE_GPU.to_ne_bytes().into(),
            cl::CL_DEVICE_PLATFORM => PLATFORM.get()?.to_ne_bytes().into(),
            _ => vec![0; 8],
        })
    }
}

fn terminated(text: &str) -> Vec<u8> {
    [text.as_bytes(), &[0]].concat()
}

/// Answers as each `clGet...Info` does.
fn give(fact: &[u8], room: usize, place: usize, size: usize) -> i32 {
    // SAFETY: each pointer is null, or has the room that the call promises.
    unsafe {
        if place != 0 {
            std::ptr::copy(fact.as_ptr(), place as *mut u8, room.min(fact.len()));
        }
        if let Some(size) = (size as *mut usize).as_mut() {
            *size = fact.len();
        }
    }
    cl::CL_SUCCESS
}

fn local_memory(kernel: usize) -> usize {
    type Ask = unsafe extern "system" fn(usize, usize, u32, usize, *mut u64, usize) -> i32;
    let mut bytes = 0;
    // SAFETY: the signature is the specification's, and the kernel is live and has one device.
    let status = unsafe {
        let ask = LOADER.get::<Ask>(b"clGetKernelWorkGroupInfo").unwrap();
        ask(kernel, 0, cl::CL_KERNEL_LOCAL_MEM_SIZE, 8, &mut bytes, 0)
    };
    assert_eq!(status, cl::CL_SUCCESS);
    bytes as usize
}
