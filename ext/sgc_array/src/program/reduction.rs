//! The ways to combine a row into one value.

use sgc_cuda::DType::{self, *};

/// A row is never empty. The bits of a result do not vary from run to run on one device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    /// Integers wrap. A sum of float32 is as good as one made in float64, to about the last bit of a float32.
    Sum,
    Product,
    /// NaN loses to every number, here and below.
    Min,
    Max,
    /// The row-major position among the columns. The first of equals wins.
    ArgMin,
    ArgMax,
}

impl Reduction {
    pub const ALL: [Self; 6] = [Self::Sum, Self::Product, Self::Min, Self::Max, Self::ArgMin, Self::ArgMax];

    pub fn name(self) -> &'static str {
        match self {
            Self::Sum => "sum",
            Self::Product => "prod",
            Self::Min => "min",
            Self::Max => "max",
            Self::ArgMin => "argmin",
            Self::ArgMax => "argmax",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|reduction| reduction.name() == name)
    }

    /// Whether a step may reduce an `operand` to a `result`. The graph casts to these dtypes, and from them.
    pub fn takes(self, operand: DType, result: DType) -> bool {
        match self {
            Self::Sum | Self::Product => matches!(
                (operand, result),
                (Int64, Int64) | (UInt64, UInt64) | (Float32, Float32 | Float64) | (Float64, Float64)
            ),
            Self::Min | Self::Max => operand == result,
            Self::ArgMin | Self::ArgMax => result == Int64,
        }
    }
}
