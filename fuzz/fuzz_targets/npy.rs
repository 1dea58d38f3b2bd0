//! Any bytes either are refused or give an array that survives being written and read again.

#![no_main]

use sgc_array::npy;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(file) = npy::parse(bytes) {
        let written = [&npy::header(file.dtype, &file.shape)[..], &file.data].concat();
        let again = npy::parse(&written).expect("a file of ours parses");
        assert_eq!((again.dtype, &again.shape, &again.data), (file.dtype, &file.shape, &file.data));
    }
});
