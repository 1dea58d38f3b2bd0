//! Programs as text.

use std::fmt;

use super::{Kind, Level, Program};

impl Kind {
    fn word(&self) -> &'static str {
        match self {
            Self::Load { .. } => "load",
            Self::Position { .. } => "position",
            Self::Scalar { .. } => "scalar",
            Self::Cast => "cast",
            Self::Apply(operation) => operation.name(),
            Self::Custom(_) => "map",
            Self::Reduce(reduction) => reduction.name(),
            Self::Locate => "locate",
            Self::Gather { .. } => "gather",
        }
    }
}

impl Program {
    /// The first few distinct things that it does.
    pub(super) fn name(&self) -> String {
        const WORDS: usize = 6;

        let mut words = Vec::new();
        let is_work = |kind: &&Kind| !matches!(kind, Kind::Load { .. } | Kind::Scalar { .. } | Kind::Locate);
        for word in self.steps.iter().map(|step| &step.kind).filter(is_work).map(Kind::word) {
            if words.len() < WORDS && !words.contains(&word) {
                words.push(word);
            }
        }
        if self.stores.iter().any(|store| store.at.is_some()) {
            words.push("scatter");
        }
        if words.is_empty() {
            words.push(if self.steps.iter().any(|step| step.input().is_some()) { "copy" } else { "fill" });
        }
        format!("array_{}", words.join("_"))
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reduces = self.reduces();
        for (value, step) in self.steps.iter().enumerate() {
            let mut line = format!("v{value}: {} = {}", step.dtype, step.kind.word());
            match (&step.kind, step.input()) {
                (_, Some(input)) => line += &format!(" in{input}"),
                (Kind::Scalar { scalar }, _) => line += &format!(" s{scalar}"),
                (Kind::Custom(custom), _) => line += &format!(" {:?}", custom.code),
                _ => {}
            }
            step.operands.iter().for_each(|operand| line += &format!(" v{operand}"));
            match step.level {
                Level::Row => writeln!(f, "{line:33} each row")?,
                Level::Element if reduces => writeln!(f, "{line:33} each element")?,
                _ => writeln!(f, "{line}")?,
            }
        }
        for (output, store) in self.stores.iter().enumerate() {
            let at = store.at.map(|at| format!("[v{at}]")).unwrap_or_default();
            writeln!(f, "out{output}{at} = v{}", store.value)?;
        }
        Ok(())
    }
}
