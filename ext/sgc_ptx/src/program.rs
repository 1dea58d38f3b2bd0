//! A loaded module: decoded code, and variables placed in device memory.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use crate::address::{self, DYNAMIC_SLOT, RESERVED_SLOT};
use crate::code::{Builtin, Location, Place, Site, Step};
use crate::{Kernel, Memory, Module, OutOfMemory, ParseError, SourceLine, decode};

/// Why a module could not be loaded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LoadError {
    /// It is not valid PTX.
    #[error(transparent)]
    Invalid(#[from] ParseError),
    /// Its variables do not fit.
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
}

/// What a kernel needs, with the functions that it calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resources {
    /// Static shared memory, for each block.
    pub shared_bytes: usize,
    /// The kernel's own stack frame, for each thread.
    pub local_bytes: usize,
    /// The module's constant variables.
    pub const_bytes: usize,
    /// An estimate, since registers are unlimited here. It never keeps a block of 1,024 threads from launching.
    pub registers: u32,
}

/// A module that is ready to run.
#[derive(Default)]
pub struct Program {
    pub(crate) version: (u32, u32),
    pub(crate) target: u32,
    pub(crate) kernels: Vec<Kernel>,
    /// For each kernel, its function, and its plan once that is needed.
    pub(crate) entries: Vec<(usize, OnceLock<Plan>)>,
    pub(crate) routines: Vec<Routine>,
    pub(crate) steps: Vec<Step>,
    pub(crate) constants: Arc<[u64]>,
    pub(crate) locations: Vec<Location>,
    pub(crate) files: HashMap<(usize, u32), String>,
    pub(crate) globals: HashMap<String, (u64, usize)>,
    pub(crate) allocations: Vec<u64>,
    /// The global address of each slot of constant memory.
    pub(crate) const_slots: Arc<Vec<u64>>,
    pub(crate) const_bytes: usize,
    pub(crate) textures: HashMap<String, u64>,
    /// The first is the memory that the driver reserves.
    pub(crate) shared: Vec<SharedVariable>,
    pub(crate) locals: Vec<LocalVariable>,
}

/// A decoded function.
#[derive(Default)]
pub(crate) struct Routine {
    pub name: String,
    /// Its first step, unless it is only declared.
    pub entry: Option<usize>,
    pub builtin: Option<Builtin>,
    pub is_kernel: bool,
    pub rows: usize,
    pub frame_bytes: usize,
    pub params: Vec<Place>,
    pub results: Vec<Place>,
    pub callees: Vec<usize>,
    pub calls_indirectly: bool,
    pub address_taken: bool,
    /// Whether it makes addresses in the shared memory of other blocks.
    pub maps_shared: bool,
    /// The shared variables that it names.
    pub shared: Vec<usize>,
    /// The size of its narrowest access that could reach shared memory.
    pub narrowest_access: Option<usize>,
    /// Its first instruction that cannot run here.
    pub unsupported: Option<(Box<str>, Site)>,
}

pub(crate) struct SharedVariable {
    pub name: String,
    pub slot: usize,
    pub size: usize,
    pub align: usize,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct LocalVariable {
    pub name: String,
    pub offset: usize,
    pub size: usize,
}

/// What follows from all the functions that a kernel can reach.
pub(crate) struct Plan {
    /// For each slot of shared memory, its variable and where that lies in a block's bytes.
    pub shared_slots: Vec<Option<(usize, usize)>>,
    pub static_shared: usize,
    /// Where dynamic shared memory starts in a block's bytes.
    pub dynamic_start: usize,
    pub narrowest_access: usize,
    pub maps_shared: bool,
    pub unsupported: Option<(Box<str>, Site)>,
}

impl Program {
    /// Decodes a module, and allocates and initialises its variables. On failure nothing stays allocated.
    pub fn load(module: &Module, memory: &mut Memory) -> Result<Program, LoadError> {
        Program::link(std::slice::from_ref(module), memory)
    }

    /// The same for several modules, which see each other's visible functions and variables.
    pub fn link(modules: &[Module], memory: &mut Memory) -> Result<Program, LoadError> {
        let mut program = Program::default();
        for (unit, module) in modules.iter().enumerate() {
            program.version = program.version.max(module.version());
            program.target = program.target.max(module.target());
            program.files.extend(module.files.iter().map(|(&number, name)| ((unit, number), name.clone())));
        }
        match decode::link(modules, &mut program, memory) {
            Ok(()) => Ok(program),
            Err(error) => {
                program.unload(memory);
                Err(error)
            }
        }
    }

    /// Frees its variables.
    pub fn unload(&self, memory: &mut Memory) {
        for &address in &self.allocations {
            memory.free(address);
        }
    }

    /// The kernels, in the module's order.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// Where a kernel is among [`kernels`](Self::kernels).
    pub fn kernel_index(&self, name: &str) -> Option<usize> {
        self.kernels.iter().position(|kernel| kernel.name == name)
    }

    /// What the kernel at this index needs; nothing, if there is no such kernel.
    pub fn resources(&self, kernel: usize) -> Resources {
        let Some(&(routine, _)) = self.entries.get(kernel) else { return Resources::default() };
        let routine = &self.routines[routine];
        Resources {
            shared_bytes: self.plan(kernel).static_shared,
            local_bytes: routine.frame_bytes,
            const_bytes: self.const_bytes,
            registers: routine.rows.clamp(8, 64) as u32,
        }
    }

    /// The address and size of a `.global` or `.const` variable.
    pub fn global(&self, name: &str) -> Option<(u64, usize)> {
        self.globals.get(name).copied()
    }

    /// The handle under which a launch binds this `.texref`.
    pub fn texture(&self, name: &str) -> Option<u64> {
        self.textures.get(name).copied()
    }

    /// The PTX ISA version, as major and minor.
    pub fn version(&self) -> (u32, u32) {
        self.version
    }

    /// The architecture's number: 80 for `sm_80`.
    pub fn target(&self) -> u32 {
        self.target
    }

    /// The global address for one in constant memory. Pointers into constant memory may be global already.
    pub(crate) fn const_to_global(slots: &[u64], address: u64) -> u64 {
        let slot = address::slot_of(address);
        match slots.get(slot) {
            Some(start @ 1..) if address >> 32 == 0 => (start + address).wrapping_sub(address::slot_address(slot)),
            _ => address,
        }
    }

    /// The CUDA source of a step: its own line, then each that it was inlined into.
    pub(crate) fn source_lines(&self, site: Site) -> impl Iterator<Item = SourceLine> {
        let at = |index: Option<u32>| index.map(|index| &self.locations[index as usize]);
        std::iter::successors(at(site.location), move |location| at(location.inlined_at))
            .filter(|location| location.line != 0)
            .filter_map(|location| {
                Some(SourceLine { file: self.files.get(&location.file)?.clone(), line: location.line })
            })
    }

    /// A step's place in a few words, by its source line if there is one.
    pub(crate) fn describe(&self, site: Site) -> String {
        match self.own_line(site) {
            Some(source) => format!("{}:{}, PTX line {}", source.file, source.line, site.ptx_line),
            None => format!("PTX line {}", site.ptx_line),
        }
    }

    /// The line that its author would look at: the innermost that is in the same file as the outermost.
    pub(crate) fn own_line(&self, site: Site) -> Option<SourceLine> {
        let outermost = self.source_lines(site).last()?;
        self.source_lines(site).find(|line| line.file == outermost.file)
    }

    pub(crate) fn plan(&self, kernel: usize) -> &Plan {
        let (routine, plan) = &self.entries[kernel];
        plan.get_or_init(|| self.make_plan(*routine))
    }

    /// The steps of a function, which lie together.
    pub(crate) fn steps_of(&self, routine: usize) -> &[Step] {
        let Some(entry) = self.routines[routine].entry else { return &[] };
        let later = self.routines.iter().filter_map(|other| other.entry).filter(|&other| other > entry);
        &self.steps[entry..later.min().unwrap_or(self.steps.len())]
    }

    /// These functions, and all that they call by name.
    pub(crate) fn reachable(&self, mut pending: Vec<usize>) -> Vec<usize> {
        let (mut seen, mut found) = (vec![false; self.routines.len()], Vec::new());
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut seen[index], true) {
                found.push(index);
                pending.extend(&self.routines[index].callees);
            }
        }
        found
    }

    fn make_plan(&self, kernel: usize) -> Plan {
        let reachable = |first| self.reachable(first).into_iter().map(|index| &self.routines[index]);
        let mut routines: Vec<_> = reachable(vec![kernel]).collect();
        let unsupported = routines.iter().find_map(|routine| routine.unsupported.clone());
        if routines.iter().any(|routine| routine.calls_indirectly) {
            let possible = |&index: &usize| self.routines[index].address_taken && !self.routines[index].is_kernel;
            routines.extend(reachable((0..self.routines.len()).filter(possible).collect()));
        }
        let mut plan = Plan {
            shared_slots: vec![None; DYNAMIC_SLOT + 1],
            static_shared: 0,
            dynamic_start: 0,
            narrowest_access: routines.iter().filter_map(|routine| routine.narrowest_access).fold(4, usize::min),
            maps_shared: routines.iter().any(|routine| routine.maps_shared),
            unsupported,
        };
        for &index in routines.iter().flat_map(|routine| &routine.shared) {
            let variable = &self.shared[index];
            if plan.shared_slots.len() <= variable.slot {
                plan.shared_slots.resize(variable.slot + 1, None);
            }
            if plan.shared_slots[variable.slot].is_none() {
                plan.shared_slots[variable.slot] = Some((index, plan.dynamic_start));
                if variable.slot != RESERVED_SLOT {
                    plan.static_shared = plan.static_shared.next_multiple_of(variable.align) + variable.size;
                }
                plan.dynamic_start += variable.size.next_multiple_of(16);
            }
        }
        plan
    }
}
