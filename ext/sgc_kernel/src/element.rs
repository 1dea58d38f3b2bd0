//! The types of arrays' elements.

macro_rules! elements {
    ($($variant:ident $name:literal $cuda:literal $size:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Element { $($variant,)* }

        impl Element {
            /// In the order of the core's dtypes.
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub(crate) fn cuda(self) -> &'static str {
                match self { $(Self::$variant => $cuda,)* }
            }

            pub(crate) fn size(self) -> u64 {
                match self { $(Self::$variant => $size,)* }
            }
        }
    };
}

elements! {
    Bool "bool" "unsigned char" 1;
    Int8 "int8" "signed char" 1;
    Int16 "int16" "short" 2;
    Int32 "int32" "int" 4;
    Int64 "int64" "rb::int64" 8;
    UInt8 "uint8" "unsigned char" 1;
    UInt16 "uint16" "unsigned short" 2;
    UInt32 "uint32" "unsigned" 4;
    UInt64 "uint64" "rb::uint64" 8;
    Float16 "float16" "rb::float16" 2;
    BFloat16 "bfloat16" "rb::bfloat16" 2;
    Float32 "float32" "float" 4;
    Float64 "float64" "double" 8;
    Complex64 "complex64" "float2" 8;
    Complex128 "complex128" "double2" 16;
}

impl Element {
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|element| element.name() == name)
    }

    pub(crate) fn is_complex(self) -> bool {
        matches!(self, Self::Complex64 | Self::Complex128)
    }

    /// The least and the greatest value of an integer type.
    pub(crate) fn limits(self) -> Option<(i128, i128)> {
        let bits = 8 * self.size();
        match self {
            Self::Int8 | Self::Int16 | Self::Int32 | Self::Int64 => Some((-(1 << (bits - 1)), (1 << (bits - 1)) - 1)),
            Self::UInt8 | Self::UInt16 | Self::UInt32 | Self::UInt64 => Some((0, (1 << bits) - 1)),
            _ => None,
        }
    }
}
