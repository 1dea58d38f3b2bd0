//! What a module's functions share: its variables, its function table and its constants.

use std::sync::Arc;

use foldhash::HashMap;

use super::Decoder;
use super::scope::Symbol;
use crate::address::{self, DYNAMIC_SLOT, MAX_SLOT_BYTES, RESERVED_BYTES, RESERVED_SLOT, SLOTS};
use crate::code::{Builtin, LANES, Reg};
use crate::program::{LocalVariable, Routine, SharedVariable};
use crate::syntax::{Function, Variable};
use crate::types::Space;
use crate::{LoadError, Memory, Module, ParseError, Program};

pub struct Linker<'a> {
    pub program: &'a mut Program,
    memory: &'a mut Memory,
    pub symbols: HashMap<&'a str, Symbol>,
    constants: HashMap<u64, Reg>,
    pub locals: HashMap<LocalVariable, usize>,
    next_shared_slot: usize,
}

pub fn link<'a>(module: &'a Module, program: &'a mut Program, memory: &'a mut Memory) -> Result<(), LoadError> {
    // Number 0 of each table stays empty, so that a null pointer is in no variable.
    program.const_slots = Arc::new(vec![0]);
    program.locals.push(LocalVariable::default());
    program.shared.push(SharedVariable {
        name: "(reserved)".into(),
        slot: RESERVED_SLOT,
        size: RESERVED_BYTES,
        align: 1,
    });
    let (symbols, constants, locals) = Default::default();
    let mut linker = Linker { program, memory, symbols, constants, locals, next_shared_slot: RESERVED_SLOT + 1 };
    linker.constant(0);
    let definitions = linker.declare_functions(module);
    linker.declare_variables(module)?;

    // No kernel can name another's shared variables, so after the functions' they all take the same slots.
    for &(routine, function) in definitions.iter().filter(|(_, function)| function.kernel.is_none()) {
        Decoder::decode(&mut linker, &module.text, function, routine)?;
    }
    let first_free_slot = linker.next_shared_slot;
    for &(routine, function) in &definitions {
        let Some(kernel) = &function.kernel else { continue };
        linker.next_shared_slot = first_free_slot;
        Decoder::decode(&mut linker, &module.text, function, routine)?;
        linker.program.kernels.push(kernel.clone());
        linker.program.entries.push((routine, Default::default()));
    }
    Ok(())
}

fn refuse(variable: &Variable, why: &str) -> LoadError {
    ParseError { line: variable.line, message: format!("`{}` {why}", variable.name) }.into()
}

impl<'a> Linker<'a> {
    pub fn constant(&mut self, bits: u64) -> Reg {
        *self.constants.entry(bits).or_insert_with(|| {
            self.program.constants.push([bits; LANES]);
            Reg::constant(self.program.constants.len() - 1)
        })
    }

    fn declare_functions(&mut self, module: &'a Module) -> Vec<(usize, &'a Function)> {
        let (defined, declared): (Vec<_>, Vec<_>) =
            module.functions.iter().partition(|function| function.body.is_some());
        for function in defined.iter().chain(&declared) {
            let routines = &mut self.program.routines;
            self.symbols.entry(&function.name).or_insert_with(|| {
                let builtin = match function.name.as_str() {
                    _ if function.body.is_some() => None,
                    "vprintf" => Some(Builtin::Printf),
                    "__assertfail" | "__assert_fail" => Some(Builtin::AssertFail),
                    "malloc" => Some(Builtin::Malloc),
                    "free" => Some(Builtin::Free),
                    _ => None,
                };
                let (name, is_kernel) = (function.name.clone(), function.kernel.is_some());
                routines.push(Routine { name, builtin, is_kernel, ..Routine::default() });
                Symbol::Function { routine: routines.len() - 1, callable: function.body.is_some() || builtin.is_some() }
            });
        }
        for (alias, name) in &module.aliases {
            if let Some(&symbol) = self.symbols.get(name.as_str()) {
                self.symbols.insert(alias, symbol);
            }
        }
        defined.into_iter().enumerate().collect()
    }

    fn declare_variables(&mut self, module: &'a Module) -> Result<(), LoadError> {
        let (declared, defined): (Vec<_>, Vec<_>) = module.variables.iter().partition(|variable| variable.external);
        for variable in defined.iter().chain(&declared) {
            if !self.symbols.contains_key(variable.name.as_str()) {
                let symbol = self.place(variable)?;
                self.symbols.insert(&variable.name, symbol);
            } else if !variable.external {
                return Err(refuse(variable, "is defined twice"));
            }
        }
        for variable in defined {
            self.initialise(variable, self.symbols[variable.name.as_str()])?;
        }
        Ok(())
    }

    /// Finds a home for a variable that is in neither a register nor a frame.
    pub fn place(&mut self, variable: &Variable) -> Result<Symbol, LoadError> {
        let (name, size, stride) = (variable.name.clone(), variable.size(), variable.ty.bytes() * variable.vector);
        match variable.space {
            Space::Shared if variable.external || variable.count == Some(0) => {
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
            Space::Global | Space::Const if variable.external => Ok(Symbol::Undefined),
            Space::Global | Space::Const => {
                let slot = self.program.const_slots.len();
                if variable.space == Space::Const && (size > MAX_SLOT_BYTES || slot == SLOTS) {
                    return Err(refuse(variable, "does not fit in constant memory"));
                }
                let global = self.memory.allocate(size, &format!("variable {name}"))?;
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
