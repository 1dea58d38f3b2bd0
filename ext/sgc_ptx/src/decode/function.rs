//! Decoding one function: its declarations, its labels and its frame.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::linker::Linker;
use super::loads::{self, Reads};
use super::scope::{Scopes, Symbol};
use super::{Problem, order};
use crate::address::{FRAME_ALIGN, LOCAL_VARIABLES, MAX_STACK_BYTES};
use crate::code::{Guard, Location, Op, Place, Reg, Site, Spread, Step};
use crate::program::{LocalVariable, Routine};
use crate::syntax::{Function, Instruction, Lexer, Operand, Position, Statement, Variable};
use crate::typed::{Narrow, Wide};
use crate::types::Space;
use crate::{LoadError, ParseError, Program};

/// The most steps in a module. Ordering can triple them, and the race detector's records have room to name them all.
const MAX_STEPS: usize = 1 << 20;
const MAX_ROWS: usize = 1 << 17;

/// What `alloca` can give in one call: more than a GPU's whole stack, unless that has been raised.
const ARENA_BYTES: usize = 8192;

pub struct Decoder<'a, 'l> {
    pub linker: &'l mut Linker<'a>,
    pub index: usize,
    /// Those of a kernel.
    pub param_bytes: usize,
    pub scopes: Scopes<'a>,
    declarations: usize,
    frame_bytes: usize,
    /// The local variable that `alloca` hands out, once it is needed.
    arena: Option<usize>,
    /// The row of each register that has been used, by declaration, index and element.
    pub rows: HashMap<(usize, u32, usize), Reg>,
    pub reads: Vec<Reads>,
    temporaries: Vec<Reg>,
    steps: Vec<Step>,
    /// The labels that branches name, each with its scope and line. Until the end, a target indexes this.
    references: Vec<(usize, &'a str, u32)>,
    pub branch_tables: HashMap<&'a str, Vec<&'a str>>,
    positions: HashMap<Position, u32>,
    site: Site,

    // The current instruction.
    pub opcode: &'a str,
    /// Those that have not been taken yet.
    pub modifiers: SmallVec<[&'a str; 6]>,
    pub operands: Vec<Operand<'a>>,
    pub written: SmallVec<[Reg; 4]>,
    temporaries_used: usize,
    pub ops: Vec<Op>,
}

impl<'a, 'l> Decoder<'a, 'l> {
    pub fn decode(
        linker: &'l mut Linker<'a>,
        text: &'a str,
        function: &Function,
        index: usize,
    ) -> Result<(), LoadError> {
        let Some(body) = function.body else { return Ok(()) };
        let mut decoder = Decoder {
            linker,
            index,
            param_bytes: function.kernel.as_ref().map_or(0, |kernel| kernel.param_bytes),
            scopes: Scopes::default(),
            declarations: 0,
            frame_bytes: 0,
            arena: None,
            rows: HashMap::default(),
            reads: vec![Reads::default(); Reg::RESERVED_ROWS],
            temporaries: Vec::new(),
            steps: Vec::new(),
            references: Vec::new(),
            branch_tables: HashMap::default(),
            positions: HashMap::default(),
            site: Site { ptx_line: function.line, location: None },
            opcode: "",
            modifiers: SmallVec::new(),
            operands: Vec::new(),
            written: SmallVec::new(),
            temporaries_used: 0,
            ops: Vec::new(),
        };
        decoder.signature(function)?;
        if !decoder.is_kernel() {
            decoder.push(Op::Move { to: Reg::ALLOCATED, from: Reg::ZERO }, None);
        }
        decoder.body(Lexer::resume(text, body)?)?;
        decoder.finish()
    }

    pub fn routine(&mut self) -> &mut Routine {
        &mut self.linker.program.routines[self.index]
    }

    pub fn is_kernel(&self) -> bool {
        self.linker.program.routines[self.index].is_kernel
    }

    pub fn emit(&mut self, op: Op) {
        self.ops.push(op);
    }

    pub fn new_row(&mut self) -> Reg {
        self.reads.push(Reads::default());
        Reg::row(self.reads.len() - 1)
    }

    /// A register that is free until the next instruction.
    pub fn temporary(&mut self) -> Reg {
        if self.temporaries_used == self.temporaries.len() {
            let row = self.new_row();
            self.reads[row.index()].all = 1;
            self.temporaries.push(row);
        }
        self.temporaries_used += 1;
        self.temporaries[self.temporaries_used - 1]
    }

    /// The number of the local variable that `alloca` hands out. It goes at the end of the frame.
    pub fn arena(&mut self) -> usize {
        let locals = &mut self.linker.program.locals;
        *self.arena.get_or_insert_with(|| {
            locals.push(LocalVariable { name: "alloca".into(), offset: 0, size: ARENA_BYTES });
            locals.len() - 1
        })
    }

    /// A branch target, to be resolved when all the labels are known.
    pub fn reference(&mut self, label: &'a str) -> usize {
        self.references.push((self.scopes.current(), label, self.site.ptx_line));
        self.references.len() - 1
    }

    fn error(&self, message: String) -> LoadError {
        ParseError { line: self.site.ptx_line, message }.into()
    }

    fn signature(&mut self, function: &Function) -> Result<(), LoadError> {
        self.scopes.open(0);
        if let Some(kernel) = &function.kernel {
            for param in &kernel.params {
                let symbol = Symbol::KernelParam { offset: param.offset, stride: param.ty.bytes() };
                self.scopes.declare(&param.name, None, symbol);
            }
            return Ok(());
        }
        self.routine().params = self.declare_places(&function.params)?;
        self.routine().results = self.declare_places(&function.results)?;
        Ok(())
    }

    fn declare_places(&mut self, variables: &[Variable]) -> Result<Vec<Place>, LoadError> {
        let mut all = Vec::new();
        for variable in variables {
            let symbol = self.declare(variable)?;
            let places = self.places_of(symbol);
            all.extend(places.ok_or_else(|| self.error(format!("`{}` cannot be passed", variable.name)))?);
        }
        Ok(all)
    }

    /// Where an argument or result is kept. A vector register is passed an element at a time.
    pub fn places_of(&mut self, symbol: Symbol) -> Option<Vec<Place>> {
        match symbol {
            Symbol::Register { declaration, index, vector, ty } => {
                let place = |element| {
                    let row = self.row_of((declaration, index, element), ty);
                    self.reads[row.index()].all += 1;
                    Place::Register(row)
                };
                Some((0..vector).map(place).collect())
            }
            Symbol::Local { variable, .. } => {
                let LocalVariable { offset, size, .. } = self.linker.program.locals[variable];
                Some(vec![Place::Frame { offset, size }])
            }
            _ => None,
        }
    }

    fn declare(&mut self, variable: &Variable) -> Result<Symbol, LoadError> {
        let symbol = match variable.space {
            Space::Reg => {
                self.declarations += 1;
                Symbol::Register { declaration: self.declarations, index: 0, ty: variable.ty, vector: variable.vector }
            }
            Space::Local | Space::Param => self.declare_local(variable)?,
            _ => {
                let symbol = self.linker.place(variable)?;
                self.linker.initialise(variable, symbol)?;
                symbol
            }
        };
        if !self.scopes.declare(&variable.name, variable.range, symbol) && variable.name != "_" {
            return Err(self.error(format!("`{}` is declared twice", variable.name)));
        }
        Ok(symbol)
    }

    fn declare_local(&mut self, variable: &Variable) -> Result<Symbol, LoadError> {
        let (offset, size) = (self.frame_bytes.next_multiple_of(variable.align.min(FRAME_ALIGN)), variable.size());
        self.frame_bytes = offset + size;
        let locals = &mut self.linker.program.locals;
        if self.frame_bytes > MAX_STACK_BYTES || locals.len() >= LOCAL_VARIABLES {
            return Err(self.error(format!("`{}` does not fit in local memory", variable.name)));
        }
        let local = LocalVariable { name: variable.name.clone(), offset, size };
        let number = *self.linker.locals.entry(local).or_insert_with_key(|local| {
            locals.push(local.clone());
            locals.len() - 1
        });
        self.routine().frame_bytes = self.routine().frame_bytes.max(self.frame_bytes.next_multiple_of(FRAME_ALIGN));
        Ok(Symbol::Local { variable: number, stride: variable.ty.bytes() * variable.vector })
    }

    fn body(&mut self, mut lexer: Lexer<'a>) -> Result<(), LoadError> {
        loop {
            self.site.ptx_line = lexer.line();
            match lexer.statement()? {
                Statement::Open => self.scopes.open(self.frame_bytes),
                Statement::Close => self.frame_bytes = self.scopes.close(),
                Statement::Label(label) => {
                    if !self.scopes.label(label, self.steps.len()) {
                        return Err(self.error(format!("the label `{label}` is defined twice")));
                    }
                }
                Statement::Declaration(variables) => {
                    for variable in &variables {
                        self.declare(variable)?;
                    }
                }
                Statement::Location { at, inlined_at } => self.locate(at, inlined_at),
                Statement::BranchTargets(label, targets) => drop(self.branch_tables.insert(label, targets)),
                Statement::Instruction(instruction) => self.statement(instruction)?,
                Statement::Ignored => {}
            }
            if self.reads.len() > MAX_ROWS {
                return Err(self.error(format!("the function uses more than {MAX_ROWS} registers")));
            }
            if self.linker.program.steps.len() + self.steps.len() + self.references.len() > MAX_STEPS {
                return Err(self.error(format!("the module has more than {MAX_STEPS} instructions")));
            }
            if self.scopes.depth() == 1 {
                return Ok(());
            }
        }
    }

    fn locate(&mut self, at: Position, inlined_at: Option<Position>) {
        let (Program { locations, files, .. }, unit) = (&mut *self.linker.program, self.linker.unit);
        let mut add = |position: Position, inlined_at: Option<u32>| {
            let file = (unit, position.file);
            let is_in_header = files.get(&file).is_some_and(|name| name.contains("/include/"))
                && inlined_at.is_none_or(|caller| locations[caller as usize].is_in_header);
            locations.push(Location { file, line: position.line, inlined_at, is_in_header });
            locations.len() as u32 - 1
        };
        let caller = inlined_at.map(|caller| *self.positions.entry(caller).or_insert_with(|| add(caller, None)));
        // Line 0 marks code that the optimiser moved; the last real line is the better guess.
        if at.line != 0 {
            let location = add(at, caller);
            self.positions.insert(at, location);
            self.site.location = Some(location);
        }
    }

    fn statement(&mut self, instruction: Instruction<'a>) -> Result<(), LoadError> {
        let Instruction { guard, opcode, modifiers, operands } = instruction;
        (self.opcode, self.modifiers, self.operands) = (opcode, modifiers.clone(), operands);
        self.written.clear();
        self.temporaries_used = 0;
        let name = || std::iter::once(opcode).chain(modifiers.iter().copied()).collect::<Vec<_>>().join(".");
        let guard = guard.map(|guard| self.guard(&guard)).transpose();
        let mut guard = match guard.and_then(|guard| self.instruction().map(|()| guard)) {
            Ok(guard) => guard,
            Err(Problem::Invalid(why)) => return Err(self.error(format!("{:.80}: {why}", name()))),
            Err(Problem::Unsupported(part)) => {
                let (what, site) = (part.unwrap_or_else(name).into_boxed_str(), self.site);
                self.routine().unsupported.get_or_insert_with(|| (what.clone(), site));
                self.ops = vec![Op::Unsupported(what)];
                None
            }
        };
        if let Some(guard) = guard.as_mut().filter(|guard| self.written.contains(&guard.predicate)) {
            // All of the instruction's steps must see the guard as it was.
            let copy = self.temporary();
            let op = Op::Move { to: copy, from: std::mem::replace(&mut guard.predicate, copy) };
            self.push(op, None);
        }
        let last = self.ops.pop().unwrap_or(Op::Nothing);
        for op in std::mem::take(&mut self.ops) {
            self.push(op, guard);
        }
        let spread = match (opcode, &last) {
            ("and", _) => Spread::And,
            (_, Op::Narrow { kind: Narrow::Subtract, .. } | Op::Wide { kind: Wide::Subtract, .. }) => {
                Spread::Difference
            }
            ("or", Op::Logic { .. }) => Spread::Or,
            ("or" | "prmt" | "bfi" | "lop3" | "shf" | "mov", _) => Spread::Parts,
            _ => Spread::Always,
        };
        self.steps.push(Step { op: last, guard, counted: true, spread, is_typed: false, site: self.site });
        Ok(())
    }

    /// Adds a step that is not counted as an instruction.
    fn push(&mut self, op: Op, guard: Option<Guard>) {
        self.steps.push(Step { op, guard, counted: false, spread: Spread::Always, is_typed: false, site: self.site });
    }

    fn finish(mut self) -> Result<(), LoadError> {
        self.push(if self.is_kernel() { Op::Exit } else { Op::Return(self.index) }, None);
        if let Some(arena) = self.arena {
            self.linker.program.locals[arena].offset = self.routine().frame_bytes;
            self.routine().frame_bytes += ARENA_BYTES;
        }
        let mut targets = Vec::with_capacity(self.references.len());
        for &(scope, label, line) in &self.references {
            let missing = || ParseError { line, message: format!("there is no label `{label}`") };
            targets.push(self.scopes.find_label(scope, label).ok_or_else(missing)?);
        }
        for step in &mut self.steps {
            order::targets(&mut step.op).iter_mut().for_each(|target| *target = targets[*target]);
        }
        loads::classify(&mut self.steps, &self.reads);
        let (entry, rows) = (self.linker.program.steps.len(), self.reads.len());
        (self.routine().entry, self.routine().rows) = (Some(entry), rows);
        self.linker.program.steps.extend(order::arrange(self.steps, entry));
        Ok(())
    }
}
