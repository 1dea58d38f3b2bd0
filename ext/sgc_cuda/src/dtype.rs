//! The element types of buffers, arrays and scalar kernel arguments.

use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Bool,
    Signed,
    Unsigned,
    /// With the number of bits in its exponent.
    Float(u32),
}

macro_rules! dtypes {
    ($($variant:ident $name:literal $class:ident $(($exponent:literal))? $size:literal $stored:literal;)*) => {
        /// Within a class the wider is the greater, and any float is greater than any integer.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum DType { $($variant,)* }

        impl DType {
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// Bytes in one element, which is also its alignment.
            #[inline]
            pub fn size(self) -> usize {
                match self { $(Self::$variant => $size,)* }
            }

            /// The type of an element in memory, as kernels/array/types.cuh calls it.
            pub fn stored_name(self) -> &'static str {
                match self { $(Self::$variant => $stored,)* }
            }

            #[inline]
            fn class(self) -> Class {
                match self { $(Self::$variant => Class::$class $(($exponent))?,)* }
            }
        }
    };
}

dtypes! {
    Bool "bool" Bool 1 "flag";
    Int8 "int8" Signed 1 "i8";
    Int16 "int16" Signed 2 "i16";
    Int32 "int32" Signed 4 "i32";
    Int64 "int64" Signed 8 "i64";
    UInt8 "uint8" Unsigned 1 "u8";
    UInt16 "uint16" Unsigned 2 "u16";
    UInt32 "uint32" Unsigned 4 "u32";
    UInt64 "uint64" Unsigned 8 "u64";
    Float16 "float16" Float(5) 2 "f16";
    Float32 "float32" Float(8) 4 "f32";
    Float64 "float64" Float(11) 8 "f64";
}

impl DType {
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|dtype| dtype.name() == name)
    }

    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self.class(), Class::Float(_))
    }

    #[inline]
    pub fn is_integer(self) -> bool {
        matches!(self.class(), Class::Signed | Class::Unsigned)
    }

    #[inline]
    pub fn is_signed_integer(self) -> bool {
        self.class() == Class::Signed
    }

    /// The dtype in which arithmetic on it is done, each result being rounded back.
    #[inline]
    pub fn computed_as(self) -> Self {
        if self.is_float() { self.max(Self::Float32) } else { self }
    }

    /// The bits of a float type's infinity.
    pub fn infinity(self) -> Option<u64> {
        let Class::Float(exponent) = self.class() else { return None };
        Some(((1 << exponent) - 1) << (8 * self.size() as u32 - 1 - exponent))
    }

    /// The least and greatest value of an integer type.
    pub fn integer_range(self) -> Option<(i128, i128)> {
        let bits = 8 * self.size();
        match self.class() {
            Class::Signed => Some((-(1 << (bits - 1)), (1 << (bits - 1)) - 1)),
            Class::Unsigned => Some((0, (1 << bits) - 1)),
            Class::Bool | Class::Float(_) => None,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
