//! The instructions of kernels/array/instructions.cuh, and the slots that their values get.

/// As in kernels/array/instructions.cuh.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Once,
    Pass,
    Merge,
    QuickApply,
    QuickSum,
    QuickMax,
    QuickLoad,
    QuickStore,
    Load,
    Store,
    Position,
    Apply,
    Encode,
    Decode,
    Locate,
    Result,
    Start,
    Add,
    Take,
    Put,
}

const SCALAR: u64 = 0x8000;
const WIDE: u64 = 0x4000;
const EACH: u64 = 0x2000;
const NONE: u64 = 0x1fff;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    None,
    /// One of the launch's words.
    Word(usize),
    /// A value that needs this many slots. Two hold a quad of 64 bits, and four the totals of a quad.
    Register {
        number: usize,
        slots: usize,
    },
}

#[derive(Clone, Copy)]
pub struct Instruction {
    pub action: Action,
    pub variant: u16,
    pub number: usize,
    pub target: Operand,
    pub operands: [Operand; 4],
}

impl Instruction {
    pub fn new(action: Action, variant: u16, number: usize, target: Operand, given: &[Operand]) -> Self {
        let operands = std::array::from_fn(|n| given.get(n).copied().unwrap_or(Operand::None));
        Self { action, variant, number, target, operands }
    }

    fn registers(&self) -> impl Iterator<Item = (usize, usize)> {
        let registers = [self.target].into_iter().chain(self.operands);
        registers.filter_map(|operand| {
            if let Operand::Register { number, slots } = operand { Some((number, slots)) } else { None }
        })
    }
}

/// The words of the instructions, and how many slots they use. Registers are numbered below `registers`, and those
/// that are made in a pass have a value for each of its `trips`.
pub fn assemble(instructions: &[Instruction], registers: usize, trips: usize) -> (Vec<u64>, usize) {
    let (mut first, mut last) = (vec![usize::MAX; registers], vec![0; registers]);
    let (mut pass, mut each) = (0..0, vec![false; registers]);
    for (at, instruction) in instructions.iter().enumerate() {
        if instruction.action == Action::Pass {
            pass = at + 1..at + 1 + instruction.number;
        }
        for (register, _) in instruction.registers() {
            first[register] = first[register].min(at);
            each[register] = pass.contains(&first[register]) || each[register];
            // What comes into a pass is needed by its every trip.
            last[register] = if pass.contains(&at) && first[register] < pass.start { pass.end - 1 } else { at };
        }
    }

    let (mut busy_until, mut slot_of, mut words) = (Vec::<usize>::new(), vec![0; registers], Vec::new());
    for (at, instruction) in instructions.iter().enumerate() {
        if let Some((register, slots)) = instruction.registers().find(|&(register, _)| first[register] == at) {
            let slots = if each[register] { slots * trips } else { slots };
            // A quick operation reads a quad before it writes one, so it may take the place of an operand that ends.
            let mut operands = instruction.registers().skip(1).filter(|_| instruction.action == Action::QuickApply);
            let ending = operands.find(|&(operand, _)| last[operand] == at && each[operand] == each[register]);
            let is_free = |&start: &usize| busy_until.iter().skip(start).take(slots).all(|&until| until < at);
            let start = match ending {
                Some((operand, _)) => slot_of[operand] as usize,
                None => (0..busy_until.len()).find(is_free).unwrap_or(busy_until.len()),
            };
            busy_until.resize(busy_until.len().max(start + slots), 0);
            busy_until[start..start + slots].fill(last[register]);
            slot_of[register] = start as u64;
        }
        let field = |operand| match operand {
            Operand::None => NONE,
            Operand::Word(word) => SCALAR | word as u64,
            Operand::Register { number, slots } => {
                slot_of[number] | if slots == 2 { WIDE } else { 0 } | if each[number] { EACH } else { 0 }
            }
        };
        let Instruction { action, variant, number, target, operands } = *instruction;
        let head = [action as u64, variant.into(), number as u64, field(target)];
        words.extend(
            [head, operands.map(field)].map(|fields| fields.iter().rev().fold(0, |word, field| word << 16 | field)),
        );
    }
    (words, busy_until.len())
}
