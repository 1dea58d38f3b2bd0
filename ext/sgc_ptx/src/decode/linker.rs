//! What a module's functions share: its variables, its function table and its constants.

use std::sync::Arc;

use foldhash::HashMap;

use super::Decoder;
use super::scope::Symbol;
use crate::address::{self, DYNAMIC_SLOT, MAX_SLOT_BYTES, RESERVED_BYTES, RESERVED_SLOT, SLOTS};
use crate::code::{Builtin, Reg};
use crate::program::{LocalVariable, Routine, SharedVariable};
use crate::syntax::{Function, Linkage, Variable};
use crate::types::Space;
use crate::{LoadError, Memory, Module, ParseError, Program};

/// What a GPU's bank of constant memory holds.
const CONSTANT_BYTES: usize = 64 << 10;

type Symbols<'a> = HashMap<&'a str, Symbol>;

pub struct Linker<'a> {
    pub program: &'a mut Program,
    memory: &'a mut Memory,
    /// The module that is being worked on, and its names.
    pub unit: usize,
    pub symbols: Symbols<'a>,
    /// The names of each of the others.
    tables: Vec<Symbols<'a>>,
    /// The module whose definition of each shared name counts, and what that stands for.
    owners: HashMap<&'a str, usize>,
    exported: Symbols<'a>,
    constants: HashMap<u64, Reg>,
    pub locals: HashMap<LocalVariable, usize>,
    next_shared_slot: usize,
}

pub fn link<'a>(modules: &'a [Module], program: &'a mut Program, memory: &'a mut Memory) -> Result<(), LoadError> {
    // Number 0 of each table stays empty, so that a null pointer is in no variable.
    program.const_slots = Arc::new(vec![0]);
    program.locals.push(LocalVariable::default());
    program.shared.push(SharedVariable {
        name: "(reserved)".into(),
        slot: RESERVED_SLOT,
        size: RESERVED_BYTES,
        align: 1,
    });
    let (symbols, exported, constants, locals) = Default::default();
    let (tables, owners) = (vec![Symbols::default(); modules.len()], owners(modules)?);
    let next_shared_slot = RESERVED_SLOT + 1;
    let mut linker =
        Linker { program, memory, unit: 0, symbols, tables, owners, exported, constants, locals, next_shared_slot };
    linker.constant(0);
    let mut definitions = Vec::new();
    for (unit, module) in modules.iter().enumerate() {
        linker.turn_to(unit);
        definitions.extend(linker.define(module)?.into_iter().map(|(routine, function)| (unit, routine, function)));
    }
    for (unit, module) in modules.iter().enumerate() {
        linker.turn_to(unit);
        linker.resolve(module)?;
    }

    // No kernel can name another's shared variables, so after the functions' they all take the same slots.
    for &(unit, routine, function) in definitions.iter().filter(|(.., function)| function.kernel.is_none()) {
        linker.turn_to(unit);
        Decoder::decode(&mut linker, &modules[unit].text, function, routine)?;
    }
    let first_free_slot = linker.next_shared_slot;
    for &(unit, routine, function) in &definitions {
        let Some(kernel) = &function.kernel else { continue };
        linker.turn_to(unit);
        linker.next_shared_slot = first_free_slot;
        Decoder::decode(&mut linker, &modules[unit].text, function, routine)?;
        linker.program.kernels.push(kernel.clone());
        linker.program.entries.push((routine, Default::default()));
    }
    let mut constants = vec![0; linker.constants.len()];
    linker.constants.iter().for_each(|(&bits, register)| constants[register.index()] = bits);
    linker.program.constants = constants.into();
    Ok(())
}

/// The module whose definition counts, for each name that modules share: the one that is not weak, or else the first.
fn owners(modules: &[Module]) -> Result<HashMap<&str, usize>, LoadError> {
    let mut owners = HashMap::<&str, (usize, Linkage)>::default();
    for (unit, module) in modules.iter().enumerate() {
        let functions =
            module.functions.iter().filter(|it| it.body.is_some()).map(|it| (&it.name, it.linkage, it.line));
        for (name, linkage, line) in functions.chain(module.variables.iter().map(|it| (&it.name, it.linkage, it.line)))
        {
            match (owners.get(name.as_str()), linkage) {
                (Some((_, Linkage::Visible)), Linkage::Visible) => {
                    return Err(ParseError { line, message: format!("`{name}` is defined twice") }.into());
                }
                (_, Linkage::Visible) | (None, Linkage::Weak) => drop(owners.insert(name, (unit, linkage))),
                _ => {}
            }
        }
    }
    Ok(owners.into_iter().map(|(name, (unit, _))| (name, unit)).collect())
}

fn refuse(variable: &Variable, why: &str) -> LoadError {
    ParseError { line: variable.line, message: format!("`{}` {why}", variable.name) }.into()
}

impl<'a> Linker<'a> {
    pub fn constant(&mut self, bits: u64) -> Reg {
        let next = Reg::constant(self.constants.len());
        *self.constants.entry(bits).or_insert(next)
    }

    fn turn_to(&mut self, unit: usize) {
        self.tables[self.unit] = std::mem::take(&mut self.symbols);
        (self.unit, self.symbols) = (unit, std::mem::take(&mut self.tables[unit]));
    }

    /// Whether the current module's definition of a name is the one that counts.
    fn counts(&self, name: &str, linkage: Linkage) -> bool {
        linkage == Linkage::Local || (linkage != Linkage::External && self.owners.get(name) == Some(&self.unit))
    }

    fn add_routine(&mut self, function: &Function, builtin: Option<Builtin>) -> usize {
        let (name, is_kernel) = (function.name.clone(), function.kernel.is_some());
        self.program.routines.push(Routine { name, builtin, is_kernel, ..Routine::default() });
        self.program.routines.len() - 1
    }

    /// Places the module's own functions and variables, and gives each function with its number.
    fn define(&mut self, module: &'a Module) -> Result<Vec<(usize, &'a Function)>, LoadError> {
        let mut definitions = Vec::new();
        for function in module.functions.iter().filter(|function| function.body.is_some()) {
            if function.linkage == Linkage::External || self.counts(&function.name, function.linkage) {
                let routine = self.add_routine(function, None);
                self.symbols.insert(&function.name, Symbol::Function { routine, callable: true });
                definitions.push((routine, function));
            }
        }
        for variable in &module.variables {
            if self.counts(&variable.name, variable.linkage) {
                let symbol = self.place(variable)?;
                if self.symbols.insert(&variable.name, symbol).is_some() {
                    return Err(refuse(variable, "is defined twice"));
                }
            }
        }
        self.exported.extend(self.symbols.iter().filter(|(name, _)| self.owners.get(*name) == Some(&self.unit)));
        Ok(definitions)
    }

    /// Gives the module's other names their meanings, and its variables their first values.
    fn resolve(&mut self, module: &'a Module) -> Result<(), LoadError> {
        for function in &module.functions {
            let name = function.name.as_str();
            let symbol = self.symbols.get(name).or(self.exported.get(name)).copied().unwrap_or_else(|| {
                let builtin = match name {
                    "vprintf" => Some(Builtin::Printf),
                    "__assertfail" | "__assert_fail" => Some(Builtin::AssertFail),
                    "malloc" => Some(Builtin::Malloc),
                    "free" => Some(Builtin::Free),
                    _ => None,
                };
                Symbol::Function { routine: self.add_routine(function, builtin), callable: builtin.is_some() }
            });
            self.symbols.insert(name, symbol);
        }
        for (alias, name) in &module.aliases {
            if let Some(&symbol) = self.symbols.get(name.as_str()) {
                self.symbols.insert(alias, symbol);
            }
        }
        for variable in &module.variables {
            let name = variable.name.as_str();
            let known = self.symbols.get(name).or(self.exported.get(name)).copied();
            let symbol = known.map_or_else(|| self.place(variable), Ok)?;
            self.symbols.insert(name, symbol);
        }
        for variable in &module.variables {
            if self.counts(&variable.name, variable.linkage) {
                self.initialise(variable, self.symbols[variable.name.as_str()])?;
            }
        }
        Ok(())
    }

    /// Finds a home for a variable that is in neither a register nor a frame.
    pub fn place(&mut self, variable: &Variable) -> Result<Symbol, LoadError> {
        let (name, size, stride) = (variable.name.clone(), variable.size(), variable.ty.bytes() * variable.vector);
        let is_external = variable.linkage == Linkage::External;
        match variable.space {
            Space::Shared if is_external || variable.count == Some(0) => {
                Ok(Symbol::Shared { variable: None, address: address::slot_address(DYNAMIC_SLOT), stride })
            }
            Space::Shared => {
                let slot = self.next_shared_slot;
                if size > MAX_SLOT_BYTES || slot == SLOTS {
                    return Err(refuse(variable, "does not fit in shared memory"));
                }
                self.next_shared_slot += 1;
                self.program.shared.push(SharedVariable { name, slot, size, align: variable.align });
                let variable = Some(self.program.shared.len() - 1);
                Ok(Symbol::Shared { variable, address: address::slot_address(slot), stride })
            }
            Space::Texture => {
                let handle = self.program.textures.len() as u64 + 1;
                Ok(Symbol::Texture(*self.program.textures.entry(name).or_insert(handle)))
            }
            Space::Global | Space::Const if is_external => Ok(Symbol::Undefined),
            Space::Global | Space::Const => {
                let slot = self.program.const_slots.len();
                if variable.space == Space::Const && (self.program.const_bytes + size > CONSTANT_BYTES || slot == SLOTS)
                {
                    let why = format!(
                        "does not fit in constant memory, of which a module has {CONSTANT_BYTES} bytes; \
                         declare it __device__ instead of __constant__"
                    );
                    return Err(refuse(variable, &why));
                }
                let global = self.memory.allocate(size, &format!("variable {name}"))?;
                self.memory.mark_written(global, size);
                self.program.allocations.push(global);
                self.program.globals.entry(name).or_insert((global, size));
                if variable.space == Space::Global {
                    return Ok(Symbol::Global { space: Space::Global, address: global, global, stride });
                }
                Arc::make_mut(&mut self.program.const_slots).push(global);
                self.program.const_bytes += size;
                Ok(Symbol::Global { space: Space::Const, address: address::slot_address(slot), global, stride })
            }
            // The first compilers declared these here; each function gets its own.
            _ => Ok(Symbol::Undefined),
        }
    }

    pub fn initialise(&mut self, variable: &Variable, symbol: Symbol) -> Result<(), LoadError> {
        let mut values: Vec<_> = variable.values.iter().map(|value| (value.index, value.bits)).collect();
        for pointer in &variable.addresses {
            let address = match self.symbols.get(pointer.symbol.as_str()) {
                Some(&Symbol::Global { global, .. }) if pointer.generic => global,
                Some(&Symbol::Global { address, .. }) => address,
                Some(&Symbol::Function { routine, .. }) => self.take_address(routine),
                _ => return Err(refuse(variable, &format!("cannot hold the address of `{}`", pointer.symbol))),
            };
            let part = (address.wrapping_add(pointer.offset) & pointer.mask) >> pointer.mask.trailing_zeros();
            values.push((pointer.index, part));
        }
        let bytes = variable.ty.bytes();
        for (index, bits) in values {
            let Symbol::Global { global, .. } = symbol else { return Err(refuse(variable, "cannot be initialised")) };
            let written = self.memory.write(global + (index * bytes) as u64, &u128::from(bits).to_le_bytes()[..bytes]);
            written.map_err(|_| refuse(variable, "has too many initial values"))?;
        }
        Ok(())
    }

    pub fn take_address(&mut self, routine: usize) -> u64 {
        self.program.routines[routine].address_taken = true;
        address::function_address(routine)
    }
}
