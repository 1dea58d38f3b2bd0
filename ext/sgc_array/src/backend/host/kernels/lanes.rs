//! The loops from which every element-wise kernel is made.
//!
//! A loop takes [`LANES`] elements at a time and has no code for a remainder: its last round overlaps the one before.

use crate::backend::host::simd::{has_fused_multiply_add, widest};

pub const LANES: usize = 32;

/// A run of elements, or one element repeated `LANES` times that stands for a run of any length.
#[derive(Clone, Copy)]
pub struct Run {
    pub first: *const u8,
    /// All ones for a run, and zero for a repeated element.
    pub mask: usize,
}

impl Run {
    pub const NONE: Self = Self::repeated(std::ptr::dangling());

    pub const fn of(first: *const u8) -> Self {
        Self { first, mask: !0 }
    }

    pub const fn repeated(first: *const u8) -> Self {
        Self { first, mask: 0 }
    }

    /// # Safety
    /// The element must be readable.
    #[inline(always)]
    pub unsafe fn get<T>(self, index: usize) -> T {
        // SAFETY: the caller promises it.
        unsafe { self.first.cast::<T>().add(index & self.mask).read_unaligned() }
    }

    /// # Safety
    /// The elements must be readable.
    #[inline(always)]
    pub unsafe fn lanes<T>(self, index: usize) -> [T; LANES] {
        // SAFETY: the caller promises it.
        unsafe { self.first.cast::<T>().add(index & self.mask).cast::<[T; LANES]>().read_unaligned() }
    }
}

/// The arguments of a kernel.
pub struct Call {
    pub results: *mut u8,
    pub operands: [Run; 3],
    pub count: usize,
}

/// # Safety
/// The results and each operand of the operation must have room for `count` elements of their types, and for no fewer
/// than `LANES`. The results must not overlap an operand.
pub type Kernel = unsafe fn(&Call);

/// Stores `round(index)` at each index where a round starts.
///
/// # Safety
/// As for a [`Kernel`].
#[inline(always)]
unsafe fn rounds<R>(results: *mut u8, count: usize, mut round: impl FnMut(usize) -> [R; LANES]) {
    let (last, mut next) = (count.saturating_sub(LANES), 0);
    while next < count {
        let index = next.min(last);
        // SAFETY: the round ends within `count` or within `LANES`.
        unsafe { results.cast::<R>().add(index).cast::<[R; LANES]>().write_unaligned(round(index)) };
        next += LANES;
    }
}

/// `std::array::from_fn`, but sure to be inlined.
#[inline(always)]
pub fn each<R: Copy + Default>(lane: impl Fn(usize) -> R) -> [R; LANES] {
    let mut results = [R::default(); LANES];
    let mut at = 0;
    while at < LANES {
        results[at] = lane(at);
        at += 1;
    }
    results
}

/// Applies a function of up to three operands. One that it does not take has the type `()`.
///
/// # Safety
/// As for a [`Kernel`].
#[inline(always)]
pub unsafe fn map<X: Copy, Y: Copy, Z: Copy, R: Copy + Default>(call: &Call, function: impl Fn(X, Y, Z) -> R) {
    // SAFETY: the caller promises the room for each round.
    widest(
        #[inline(always)]
        || unsafe {
            let Call { results, operands: [x, y, z], count } = *call;
            rounds(
                results,
                count,
                #[inline(always)]
                |index| {
                    let (x, y, z) = (x.lanes(index), y.lanes(index), z.lanes(index));
                    each(
                        #[inline(always)]
                        |at| function(x[at], y[at], z[at]),
                    )
                },
            );
        },
    );
}

/// Applies a function that no vector instructions would speed up.
///
/// # Safety
/// As for a [`Kernel`].
#[inline(always)]
pub unsafe fn one_by_one<X, Y, R>(call: &Call, function: impl Fn(X, Y) -> R) {
    let [x, y, _] = call.operands;
    for index in 0..call.count {
        // SAFETY: the caller promises `count` elements.
        unsafe { call.results.cast::<R>().add(index).write_unaligned(function(x.get(index), y.get(index))) };
    }
}

/// Applies `quick` where `applies` holds, and `general` to the other elements.
///
/// # Safety
/// As for a [`Kernel`].
#[inline(always)]
pub unsafe fn mostly<X: Copy + Default, Y: Copy>(
    call: &Call,
    applies: impl Fn(X, Y) -> bool,
    quick: impl Fn(X, Y) -> X,
    general: fn(X, Y) -> X,
) {
    let Call { results, operands: [x, y, _], count } = *call;
    // SAFETY: the caller promises the room for each round, and `count` elements of each run.
    unsafe {
        if !has_fused_multiply_add() {
            return one_by_one(call, general);
        }
        let all_apply = widest(
            #[inline(always)]
            || {
                let mut applied = [true; LANES];
                rounds(
                    results,
                    count,
                    #[inline(always)]
                    |index| {
                        let (x, y) = (x.lanes(index), y.lanes(index));
                        applied = each(
                            #[inline(always)]
                            |at| applied[at] & applies(x[at], y[at]),
                        );
                        each(
                            #[inline(always)]
                            |at| quick(x[at], y[at]),
                        )
                    },
                );
                applied == [true; LANES]
            },
        );
        for index in (0..if all_apply { 0 } else { count }).filter(|&index| !applies(x.get(index), y.get(index))) {
            results.cast::<X>().add(index).write_unaligned(general(x.get(index), y.get(index)));
        }
    }
}

/// Makes a [`Kernel`] of a function of one to three elements.
macro_rules! vector {
    (|$x:ident: $X:ty| $body:expr) => {
        $crate::backend::host::kernels::lanes::vector!(|$x: $X, _y: (), _z: ()| $body)
    };
    (|$x:ident: $X:ty, $y:ident: $Y:ty| $body:expr) => {
        $crate::backend::host::kernels::lanes::vector!(|$x: $X, $y: $Y, _z: ()| $body)
    };
    (|$x:ident: $X:ty, $y:ident: $Y:ty, $z:ident: $Z:ty| $body:expr) => {
        (|call| {
            let function = std::convert::identity(
                #[inline(always)]
                |$x: $X, $y: $Y, $z: $Z| $body,
            );
            // SAFETY: the kernel's caller makes the promise.
            unsafe { $crate::backend::host::kernels::lanes::map(call, function) }
        }) as $crate::backend::host::kernels::lanes::Kernel
    };
}

/// The same for a function of one or two elements that vectors would not speed up.
macro_rules! scalar {
    (|$x:ident: $X:ty| $body:expr) => {
        $crate::backend::host::kernels::lanes::scalar!(|$x: $X, _y: ()| $body)
    };
    (|$x:ident: $X:ty, $y:ident: $Y:ty| $body:expr) => {
        (|call| {
            let function = |$x: $X, $y: $Y| $body;
            // SAFETY: the kernel's caller makes the promise.
            unsafe { $crate::backend::host::kernels::lanes::one_by_one(call, function) }
        }) as $crate::backend::host::kernels::lanes::Kernel
    };
}

/// Makes a kernel of a formula that serves where a condition holds, and a function of float64 for the other elements.
macro_rules! formula {
    (|$x:ident: $T:ty| $quick:expr, if $applies:expr, else $general:expr) => {
        formula!(@ $T, (), |$x, _y| $quick, $applies, |x, ()| $general(f64::from(x)) as $T)
    };
    (|$x:ident: $T:ty, $y:ident| $quick:expr, if $applies:expr, else $general:expr) => {
        formula!(@ $T, $T, |$x, $y| $quick, $applies, |x, y| $general(f64::from(x), f64::from(y)) as $T)
    };
    (@ $X:ty, $Y:ty, |$x:ident, $y:ident| $quick:expr, $applies:expr, $general:expr) => {
        (|call| {
            let quick = std::convert::identity(#[inline(always)] |$x: $X, $y: $Y| $quick as $X);
            #[allow(unused_variables)]
            let applies = std::convert::identity(#[inline(always)] |$x: $X, $y: $Y| $applies);
            // SAFETY: the kernel's caller makes the promise.
            unsafe { $crate::backend::host::kernels::lanes::mostly(call, applies, quick, $general) }
        }) as $crate::backend::host::kernels::lanes::Kernel
    };
}

pub(super) use {formula, scalar, vector};
