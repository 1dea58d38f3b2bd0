// <limits>
#ifndef SGC_LIMITS_CXX_H
#define SGC_LIMITS_CXX_H

#include <cuda/std/limits>

namespace std {
using ::cuda::std::numeric_limits;
}

#endif
