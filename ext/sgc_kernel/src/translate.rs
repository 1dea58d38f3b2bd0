//! The steps from source to a program, on a stack that is large enough for them.

use crate::element::Element;
use crate::emit::{kernel_name, module_text};
use crate::error::Result;
use crate::formula::Formula;
use crate::input::{Input, Pin, Widths};
use crate::ir::{Program, Ty};
use crate::syntax::{Block, Origin, parse_block};
use crate::typing::{Failure, Settings, type_block};

/// Every GPU takes 4,096 bytes of parameters. Each has at most eight, and four more may follow.
const MOST_PARAMS: usize = 508;

pub struct Request<'a> {
    pub name: &'a str,
    pub block: &'a Block,
    pub inputs: &'a [Input],
    pub checked: bool,
    pub large: bool,
    /// Each number that could be compiled in, with its value at this launch.
    pub pins: &'a [(Pin, i128)],
}

pub struct Translation {
    pub source: String,
    /// The kernel for any Integers, with its name. A second one, if there is one, is quicker for narrow ones.
    pub kernels: Vec<(String, Program)>,
    /// The numbers that were compiled in.
    pub pins: Vec<(Pin, i128)>,
}

/// The caller may be on the small stack of a Ruby fiber.
fn with_room<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(256 << 20).spawn_scoped(scope, work);
        thread.expect("a thread can be started").join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

pub fn parse(origin: Origin) -> Result<Block> {
    with_room(|| parse_block(origin))
}

pub fn flatten(program: &Program) -> Option<Formula> {
    with_room(|| Formula::of(program))
}

pub fn translate_kernel(request: &Request) -> Result<Translation> {
    let Request { name, block, inputs, checked, large, .. } = *request;
    let typed =
        |pins: &[_], wide| type_block(block, Settings { inputs, checked, widths: Widths { large, wide }, pins }, false);
    with_room(|| {
        let (general, pins) = with_fewest_pins(request.pins, |pins| typed(pins, true))?;
        if general.params.len() > MOST_PARAMS {
            return Err(block
                .text
                .error(block.closure.span, "this kernel is given too many numbers; put them in a DeviceArray"));
        }
        let has_integers = general.params.iter().any(|(param, _)| inputs[param.slot] == Input::Integer);
        let narrow = (has_integers && general.has_loop).then(|| typed(&pins, false).ok()).flatten();
        let mut kernels = vec![(kernel_name(name, narrow.is_some()), general)];
        kernels.extend(narrow.map(|narrow| (kernel_name(name, false), narrow)));
        let source =
            module_text(&kernels.iter().rev().map(|(name, program)| (name.clone(), program)).collect::<Vec<_>>());
        Ok(Translation { source, kernels, pins })
    })
}

type Pins = Vec<(Pin, i128)>;

fn with_fewest_pins(
    all: &[(Pin, i128)],
    typed: impl Fn(&[(Pin, i128)]) -> std::result::Result<Program, Failure>,
) -> Result<(Program, Pins)> {
    match typed(&[]) {
        Err(Failure { needs_pins: true, .. }) => {}
        done => return done.map(|program| (program, Vec::new())).map_err(|failure| failure.error),
    }
    let mut best = (typed(all).map_err(|failure| failure.error)?, all.to_vec());
    for pin in all {
        let fewer: Pins = best.1.iter().copied().filter(|other| other != pin).collect();
        if let Ok(program) = typed(&fewer) {
            best = (program, fewer);
        }
    }
    Ok(best)
}

/// The program of a `map`, the numbers that it has compiled in, and the dtype of its result.
pub fn translate_map(request: &Request) -> Result<(Program, Pins, Element)> {
    let Request { block, inputs, checked, .. } = *request;
    let widths = Widths { large: true, wide: true };
    let typed = |pins: &[_]| type_block(block, Settings { inputs, checked, widths, pins }, true);
    let (program, pins) = with_room(|| with_fewest_pins(request.pins, typed))?;
    let elements =
        inputs.iter().filter_map(|input| if let Input::Element(element) = input { Some(*element) } else { None });
    let floats: Vec<_> = elements.filter(|&element| Ty::of(element).is_float()).collect();
    let ty = match program.result[0].ty {
        Ty::I32 => Ty::I64,
        Ty::Float => floats.iter().fold(Ty::Float, |ty, &element| ty.common_float(Ty::of(element))),
        ty => ty,
    };
    let element = match (&program.result[..], floats.first()) {
        ([_, _], _) if ty == Ty::F32 => Element::Complex64,
        ([_, _], _) => Element::Complex128,
        (_, Some(&half)) if ty == Ty::F32 && half.size() == 2 && floats.iter().all(|&other| other == half) => half,
        _ => ty.element(),
    };
    Ok((program, pins, element))
}
