//! What the CPU device cannot run, as a programmer knows it, and what to do instead.

/// Words of an instruction or a function's name, the feature that they show, and the way out.
const FEATURES: [(&str, &str, &str); 14] = [
    ("wgmma setmaxnreg", "a warpgroup's matrix product", "use nvcuda::wmma or mma.sync"),
    ("tcgen05", "tensor memory", "use nvcuda::wmma or mma.sync"),
    ("tensor tensormap", "a copy through a tensor map (TMA)", "use cuda::memcpy_async"),
    ("multicast::cluster", "a multicast copy", "copy to each block in turn"),
    ("sp sp::ordered_metadata", "a sparse matrix product", "use a dense one"),
    ("mma wmma ldmatrix stmatrix", "a rare form of matrix", "use half, bfloat16, TF32, double or integer fragments"),
    ("cube acube a1d a2d 2dms a2dms", "a layered, cube or multisampled texture", "use one of up to three axes"),
    (
        "tex tld4 txq suq sured sust suld istypep",
        "a rare form of texture access",
        "use tex2D, surf2Dread and their kin",
    ),
    ("multimem", "multicast memory", "use plain loads, stores and atomics"),
    ("clusterlaunchcontrol", "the cancelling of a cluster's launch", "use a grid-stride loop"),
    ("b128", "a 128-bit register or atomic", "use two of 64 bits"),
    ("async", "an asynchronous store or reduction", "use a plain one, and then cluster.sync()"),
    ("e2m1x2 e2m1x4 e2m3x2 e2m3x4 e3m2x2 e3m2x4 ue8m0x2", "a float of fewer than 8 bits", "use 8-bit floats or half"),
    ("runtime", "a launch or a CUDA call from a kernel (dynamic parallelism)", "launch the inner kernel from Ruby"),
];

/// Whether a function that no module defines is one of the device runtime's.
pub fn is_of_runtime(function: &str) -> bool {
    function.trim_start_matches('_').starts_with("cuda")
}

/// The rest of a sentence that starts with "the kernel uses". `what` is an instruction, a register or a function.
pub fn explain(what: &str, place: &str) -> String {
    let shows = |word: &str| what.split('.').any(|own| own == word) || (word == "runtime" && is_of_runtime(what));
    let (feature, way_out) = match FEATURES.iter().find(|(words, ..)| words.split(' ').any(shows)) {
        Some((_, feature, way_out)) => (format!("{feature} ({what}, {place})"), format!("{way_out}, or run")),
        None => (format!("{what} ({place})"), "run".into()),
    };
    format!("{feature}, which the CPU device does not support; {way_out} this kernel on a GPU")
}
