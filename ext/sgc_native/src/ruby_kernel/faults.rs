//! The records in which kernels report faults, and the alarm that raises them at the next wait.

use std::sync::Arc;

use sgc_cuda::host::{self, Caller};
use sgc_cuda::sync::Lock;
use sgc_cuda::{Context, Error, HostMemory, Result};
use sgc_kernel::{Exception, FAULT_WORDS, Site};

/// Each thread that launches has a record of its own, so that a fault is raised in the thread whose kernel it was. The
/// first is for graphs, which any thread may replay. `helpers.cuh` has the same two numbers.
const RECORDS: usize = 64;
const RECORD_BYTES: u64 = 64;

/// One context's.
pub struct Faults {
    memory: Arc<HostMemory>,
    address: u64,
    state: Lock<State>,
}

#[derive(Default)]
struct State {
    /// Whose each record is, after the first.
    owners: Vec<Caller>,
    handed_out: usize,
    /// The name and the sites of each kernel, whose number is its place here plus one.
    kernels: Vec<(String, Vec<Site>)>,
}

#[derive(Default)]
struct Local(Lock<Option<Arc<Faults>>>);

impl Faults {
    pub fn of(context: &Arc<Context>) -> Result<Arc<Self>> {
        let local = context.local::<Local>();
        if let Some(known) = local.0.lock().clone() {
            return Ok(known);
        }
        let memory = HostMemory::page_locked(context, RECORDS as u64 * RECORD_BYTES)?;
        let faults = Arc::new(Self { address: memory.device_address()?, memory, state: Lock::default() });
        let watched = faults.clone();
        context.watch(Arc::new(move || watched.sound().map(|()| true)));
        let earlier = local.0.lock().replace(faults.clone());
        drop(earlier);
        Ok(faults)
    }

    /// The number by which a kernel reports.
    pub fn enrol(&self, name: &str, sites: &[Site]) -> u64 {
        let kernels = &mut self.state.lock().kernels;
        let known = kernels.iter().position(|known| known.0 == name && known.1 == sites);
        1 + known.unwrap_or_else(|| {
            kernels.push((name.into(), sites.into()));
            kernels.len() - 1
        }) as u64
    }

    /// The address of the record for a launch by this thread.
    #[inline]
    pub fn record(&self, in_graph: bool) -> u64 {
        if in_graph {
            return self.address;
        }
        let caller = host::caller();
        let mut state = self.state.lock();
        let index = state.owners.iter().position(|&owner| owner == caller).unwrap_or_else(|| {
            let index = state.handed_out % (RECORDS - 1);
            state.handed_out += 1;
            match state.owners.get_mut(index) {
                Some(oldest) => *oldest = caller,
                None => state.owners.push(caller),
            }
            index
        });
        self.address + (index as u64 + 1) * RECORD_BYTES
    }

    fn sound(&self) -> Result<()> {
        let count = self.state.lock().owners.len() + 1;
        for index in 0..count {
            let (offset, mut words) = (index as u64 * RECORD_BYTES, [0u64; FAULT_WORDS]);
            self.memory.read(offset, bytemuck::bytes_of_mut(&mut words[0]))?;
            if words[0] != 0 && self.is_for_caller(index)? {
                self.memory.read(offset, bytemuck::bytes_of_mut(&mut words))?;
                if let Some(error) = self.error(words) {
                    self.memory.write(offset, &[0; 8])?;
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    /// Any thread answers for a graph, and for a thread that has ended.
    fn is_for_caller(&self, record: usize) -> Result<bool> {
        let Some(index) = record.checked_sub(1) else { return Ok(true) };
        let owner = self.state.lock().owners[index];
        Ok(host::caller().answers_for(owner)
            || (host::is_exclusive() && !host::living_threads()?.contains(&owner.thread)))
    }

    fn error(&self, [kernel, site, a, b, axes @ ..]: [u64; FAULT_WORDS]) -> Option<Error> {
        let state = self.state.lock();
        let (name, sites) = state.kernels.get((kernel as usize).checked_sub(1)?)?;
        // Two kernels that fail at once may mix their reports.
        let site = sites.get(site as usize).or(sites.first())?;
        let shown = |[x, y, z]: [u32; 3]| format!("({x}, {y}, {z})");
        let (thread, block) = (shown(axes.map(|word| word as u32)), shown(axes.map(|word| (word >> 32) as u32)));
        Some(raised(site, [a, b], &format!(", in thread {thread} of block {block} of kernel {name}")))
    }
}

/// The exception of a site. `place` follows what went wrong.
pub fn raised(site: &Site, numbers: [u64; 2], place: &str) -> Error {
    let is_past_end = site.exception == Exception::Index && site.message[0] == "index " && numbers[0] as i64 >= 0;
    let advice = if is_past_end {
        "\nA launch is rounded up to whole blocks, so test an index first, as in `if i < x.size`."
    } else {
        ""
    };
    let message = format!("{}:{}: {}{place}\n{}{advice}", site.file, site.line, site.describe(numbers), site.excerpt);
    Error::Named { class: site.exception.class_name(), message }
}
