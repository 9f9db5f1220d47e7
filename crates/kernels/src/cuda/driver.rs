//! Speaks to NVRTC and to the driver.
#![expect(unsafe_code, reason = "calls NVRTC, and launches generated kernels")]

use std::ffi::CString;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use cudarc::driver::sys::CUdevice_attribute::{
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
};
use cudarc::driver::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
use cudarc::driver::{
    self, CudaContext, CudaFunction, CudaModule, CudaSlice, CudaStream, DriverError, LaunchConfig,
    PushKernelArg,
};
use cudarc::nvrtc::result::{self as nvrtc, NvrtcError};
use cudarc::nvrtc::{Ptx, sys};

use super::GpuError;
use super::code::{Call, Code, Hardware};

/// The most blocks along a launch's second axis.
const MOST_ROWS: usize = 65_535;

/// More scratch than this keeps no GPU busier.
const MOST_WORK_BYTES: usize = 2 << 30;

/// The first GPU that the driver shows. Clones share it, with the record of how it has done.
#[derive(Clone)]
pub struct Gpu(Arc<Device>);

struct Device {
    context: Arc<CudaContext>,
    name: String,
    hardware: Hardware,
    /// The last source that was compiled, and its machine code. A planner and its solve mostly ask for the same.
    compiled: Mutex<(String, Vec<u8>)>,
    has_worked: AtomicBool,
    fault: OnceLock<GpuError>,
}

impl From<DriverError> for GpuError {
    fn from(error: DriverError) -> Self {
        Self::Driver(format!("{:?}", error.0))
    }
}

impl From<NvrtcError> for GpuError {
    fn from(error: NvrtcError) -> Self {
        Self::Compiler(format!("{:?}", error.0))
    }
}

impl Gpu {
    /// Whether there is one that can be compiled for. This takes none of its memory.
    pub fn find() -> Result<(), GpuError> {
        // SAFETY: this runs only the library's own initialisers. Any other call would panic if it were missing.
        if !unsafe { driver::sys::is_culib_present() } || CudaContext::device_count().unwrap_or(0) == 0 {
            return Err(GpuError::Absent);
        }
        // SAFETY: as above.
        if unsafe { sys::is_culib_present() } { Ok(()) } else { Err(GpuError::NoCompiler) }
    }

    /// Makes a context on it, which lasts as long as any clone.
    pub fn open() -> Result<Self, GpuError> {
        Self::find()?;
        let context = CudaContext::new(0)?;
        // SAFETY: there is only the default stream, so nothing needs events to order it.
        unsafe { context.disable_event_tracking() };
        let hardware = Hardware {
            multiprocessors: context.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
            shared_bytes: context.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize,
        };
        let (name, compiled, has_worked, fault) =
            (context.name()?, Mutex::default(), false.into(), OnceLock::new());
        Ok(Self(Arc::new(Device { context, name, hardware, compiled, has_worked, fault })))
    }

    /// Its maker's name for it.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Whether it has taken any steps but those of a trial.
    pub fn has_worked(&self) -> bool {
        self.0.has_worked.load(Ordering::Relaxed)
    }

    /// What went wrong while it worked. From then on the processor has taken its steps.
    pub fn fault(&self) -> Option<&GpuError> {
        self.0.fault.get()
    }

    pub(super) fn record(&self, outcome: Result<(), GpuError>) {
        match outcome {
            Ok(()) => self.0.has_worked.store(true, Ordering::Relaxed),
            Err(fault) => drop(self.0.fault.set(fault)),
        }
    }

    pub(super) fn hardware(&self) -> Hardware {
        self.0.hardware
    }

    fn machine_code(&self, source: String) -> Result<Vec<u8>, GpuError> {
        let mut last = self.0.compiled.lock().expect("a panic ends the solve");
        if last.0 != source {
            let (major, minor) = self.0.context.compute_capability()?;
            let code = compile(&source, &format!("--gpu-architecture=sm_{major}{minor}"))?;
            *last = (source, code);
        }
        Ok(last.1.clone())
    }
}

/// It asks for machine code, since a driver refuses the PTX of a newer NVRTC.
fn compile(source: &str, architecture: &str) -> Result<Vec<u8>, GpuError> {
    let source = CString::new(source).expect("our own C has no NUL");
    let program = nvrtc::create_program(&source, None)?;
    // SAFETY: the program lives until the last line, and the code is written to as many bytes as NVRTC asks for.
    unsafe {
        let machine_code = || {
            if let Err(error) =
                nvrtc::compile_program(program, &[architecture, "--fmad=false", "--std=c++17"])
            {
                let log: Vec<u8> =
                    nvrtc::get_program_log(program)?.into_iter().map(|byte| byte as u8).collect();
                let log = String::from_utf8_lossy(&log);
                return Err(GpuError::Compiler(format!(
                    "{:?} {}",
                    error.0,
                    log.trim_end_matches(['\0', '\n'])
                )));
            }
            let mut size = 0;
            sys::nvrtcGetCUBINSize(program, &mut size).result()?;
            let mut code = vec![0_u8; size];
            sys::nvrtcGetCUBIN(program, code.as_mut_ptr().cast()).result()?;
            Ok(code)
        };
        let code = machine_code();
        nvrtc::destroy_program(program)?;
        code
    }
}

/// Some [`Code`] on a GPU, with the memory that it works on.
pub(super) struct Module {
    pub(super) code: Code,
    stream: Arc<CudaStream>,
    module: Arc<CudaModule>,
    functions: Vec<CudaFunction>,
    table: CudaSlice<f64>,
    values: CudaSlice<f64>,
    work: CudaSlice<f64>,
    /// The most lanes that `values` may hold, and that are launched together.
    pub(super) most_lanes: usize,
    group: usize,
}

impl Module {
    pub(super) fn load(gpu: &Gpu, code: Code) -> Result<Self, GpuError> {
        let (context, stream) = (&gpu.0.context, gpu.0.context.default_stream());
        // Other jobs may want the GPU too.
        let room = context.mem_get_info()?.0 / 4;
        let lanes_in = |bytes: usize, len: usize| bytes / (len * size_of::<f64>()).max(1);
        if lanes_in(2 * room, code.lane_len + code.work_len + code.table.len()) == 0 {
            return Err(GpuError::TooLarge);
        }
        let most_lanes = lanes_in(room, code.lane_len).max(1);
        let most_rows = if code.kernels[0].blocks_per_lane == 0 { 1 << 24 } else { MOST_ROWS };
        let group = lanes_in(room.min(MOST_WORK_BYTES), code.work_len).clamp(1, most_rows);

        let module = context.load_module(Ptx::from_binary(gpu.machine_code(code.source())?))?;
        let mut functions = Vec::new();
        for (index, kernel) in code.kernels.iter().enumerate() {
            let function = module.load_function(&format!("kernel_{index}"))?;
            function
                .set_attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, kernel.shared_bytes as i32)?;
            functions.push(function);
        }
        // The driver makes no empty allocation.
        let table = stream.clone_htod(&[&code.table[..], &[0.0]].concat())?;
        let (values, work) = (stream.alloc_zeros(1)?, stream.alloc_zeros(1)?);
        Ok(Self { code, stream, module, functions, table, values, work, most_lanes, group })
    }

    /// Makes room for so many lanes. Their values may be lost.
    pub(super) fn reserve(&mut self, lanes: usize) -> Result<(), GpuError> {
        let needs = [lanes * self.code.lane_len, lanes.min(self.group) * self.code.work_len];
        for (memory, len) in [&mut self.values, &mut self.work].into_iter().zip(needs) {
            if memory.len() < len {
                *memory = self.stream.alloc_zeros(len)?;
            }
        }
        Ok(())
    }

    pub(super) fn bind(&mut self, uniforms: &[f64]) -> Result<(), GpuError> {
        self.code.frame.update(uniforms);
        let bytes: Vec<u8> = self.code.frame.values.iter().flat_map(|value| value.to_le_bytes()).collect();
        if !bytes.is_empty() {
            self.stream.memcpy_htod(&bytes, &mut self.module.get_global("frame", &self.stream)?)?;
        }
        Ok(self.stream.synchronize()?)
    }

    /// Copies the values of whole lanes to the GPU.
    pub(super) fn write(&mut self, first_lane: usize, values: &[f64]) -> Result<(), GpuError> {
        self.stream.memcpy_htod(values, &mut self.values.slice_mut(first_lane * self.code.lane_len..))?;
        Ok(self.stream.synchronize()?)
    }

    pub(super) fn read(&self, first_lane: usize, values: &mut [f64]) -> Result<(), GpuError> {
        let start = first_lane * self.code.lane_len;
        self.stream.memcpy_dtoh(&self.values.slice(start..start + values.len()), values)?;
        Ok(self.stream.synchronize()?)
    }

    /// Takes the first `lanes` lanes through `count` steps, which is at least one, after the `taken` that
    /// their headers do not count.
    pub(super) fn run(&mut self, lanes: usize, taken: u64, count: u32) -> Result<(), GpuError> {
        let (opening, cycle) = (self.code.opening.clone(), self.code.steps.clone());
        for first in (0..lanes).step_by(self.group) {
            let group = first..lanes.min(first + self.group);
            opening.iter().try_for_each(|&call| self.launch(call, &group, taken, count))?;
            for (step, (calls, closing)) in (0..count).zip(cycle.iter().cycle()) {
                let mut calls = calls.iter().chain((step + 1 == count).then_some(closing));
                calls.try_for_each(|&call| self.launch(call, &group, taken + u64::from(step), 1))?;
            }
        }
        Ok(self.stream.synchronize()?)
    }

    fn launch(
        &mut self,
        call: Call,
        lanes: &Range<usize>,
        taken: u64,
        count: u32,
    ) -> Result<(), DriverError> {
        let (kernel, lane_len) = (self.code.kernels[call.kernel], self.code.lane_len);
        let blocks = match kernel.blocks_per_lane {
            0 => [lanes.len().div_ceil(kernel.block_threads), 1],
            blocks => [blocks, lanes.len()],
        };
        let config = LaunchConfig {
            grid_dim: (blocks[0] as u32, blocks[1] as u32, 1),
            block_dim: (kernel.block_threads as u32, 1, 1),
            shared_mem_bytes: kernel.shared_bytes as u32,
        };
        assert!(lanes.len() * self.code.work_len <= self.work.len(), "a kernel would reach outside its data");
        let mut values = self.values.slice_mut(lanes.start * lane_len..lanes.end * lane_len);
        let (lanes, taken, buffer) = (lanes.len() as u32, taken as f64, call.buffer as u32);
        let mut launch = self.stream.launch_builder(&self.functions[call.kernel]);
        launch.arg(&mut values).arg(&mut self.work).arg(&self.table);
        launch.arg(&lanes).arg(&taken).arg(&count).arg(&buffer).arg(&call.share);
        // SAFETY: these are the arguments that `Code` gives every kernel. A kernel reaches only the table, and
        // the values and scratch of its lanes, whose bounds were just checked.
        unsafe { launch.launch(config) }.map(drop)
    }
}
