//! Running a loop with the widest vectors that the processor has.
//!
//! Loops are plain Rust that the compiler vectorises. [`widest`] has it compile one for each level, and picks among
//! them at run time. No result depends on the width of the vectors, since each loop fixes its own order of operations.

#[cfg(target_arch = "x86_64")]
use std::arch::is_x86_feature_detected as has;

/// Whether `mul_add` is one instruction inside [`widest`].
#[inline]
pub fn has_fused_multiply_add() -> bool {
    #[cfg(target_arch = "x86_64")]
    return has!("avx2") && has!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    true
}

/// Runs `work`, which must be marked `#[inline(always)]`, as must all that it calls.
#[inline(always)]
pub fn widest<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if has_fused_multiply_add() {
        if has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl") {
            // SAFETY: the processor has the features, as just seen.
            return unsafe { with_avx512(work) };
        }
        // SAFETY: as above.
        return unsafe { with_avx2(work) };
    }
    work()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,avx512f,avx512bw,avx512dq,avx512vl")]
fn with_avx512<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
    work()
}
