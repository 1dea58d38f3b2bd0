//! The small standard headers, which kernels include by habit and NVRTC does not have.

/// For headers whose device functions NVRTC declares by itself.
const BUILT_IN: &str = include_str!("include/stddef.h");

/// libcu++ has these for the device.
const TYPE_TRAITS: &str = "#include <cuda/std/type_traits>\nnamespace std { using namespace ::cuda::std; }\n";
const UTILITY: &str = "#include <cuda/std/utility>\n#include <type_traits>\n";

/// Each header's name and text.
pub const ALL: [(&str, &str); 30] = [
    ("assert.h", ""),
    ("cassert", ""),
    ("cuda.h", include_str!("include/cuda.h")),
    ("float.h", include_str!("include/float.h")),
    ("cfloat", "#include <float.h>\n"),
    ("inttypes.h", "#include <stdint.h>\n"),
    ("cinttypes", "#include <cstdint>\n"),
    ("limits.h", include_str!("include/limits.h")),
    ("climits", "#include <limits.h>\n"),
    ("limits", include_str!("include/limits_cxx.h")),
    ("math.h", include_str!("include/math.h")),
    ("cmath", include_str!("include/cmath.h")),
    ("stdarg.h", ""),
    ("cstdarg", ""),
    ("stdbool.h", ""),
    ("stddef.h", BUILT_IN),
    ("cstddef", "#include <stddef.h>\nnamespace std { using ::size_t; using ::ptrdiff_t; }\n"),
    ("stdint.h", include_str!("include/stdint.h")),
    ("cstdint", include_str!("include/cstdint.h")),
    ("stdio.h", BUILT_IN),
    ("cstdio", "#include <cstddef>\nnamespace std { using ::printf; }\n"),
    ("stdlib.h", BUILT_IN),
    ("cstdlib", "#include <cstddef>\nnamespace std { using ::abs; using ::free; using ::malloc; }\n"),
    ("string.h", BUILT_IN),
    ("cstring", "#include <cstddef>\nnamespace std { using ::memcpy; using ::memset; }\n"),
    ("sys/types.h", include_str!("include/types.h")),
    ("type_traits", TYPE_TRAITS),
    ("utility", UTILITY),
    ("time.h", BUILT_IN),
    ("ctime", "#include <cstddef>\nnamespace std { using ::clock; using ::clock_t; }\n"),
];
