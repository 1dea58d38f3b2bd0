//! Any bytes either are refused or give an array that survives being written and read again.

#![no_main]

use std::io::Read;
use std::sync::LazyLock;

use sgc_array::Array;
use sgc_array_files::npy;
use sgc_cuda::{Context, Device, Error, Result, Stream};

static STREAM: LazyLock<Stream> =
    LazyLock::new(|| Stream::default_of(&Device::get(0).and_then(Context::primary).expect("there is always a device")));

struct Bytes<'a>(&'a [u8]);

impl npy::Source for Bytes<'_> {
    type Error = Error;

    fn read(&mut self, count: u64, into: &mut Vec<u8>) -> Result<()> {
        (&mut self.0).take(count).read_to_end(into).expect("a slice can be read");
        Ok(())
    }
}

fn saved(array: &Array) -> Vec<u8> {
    let mut data = vec![0; array.byte_size() as usize];
    array.elements(&STREAM).and_then(|elements| elements.download(&STREAM, &mut data)).expect("an array can be read");
    [npy::header(array.dtype(), array.shape()), data].concat()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(array) = npy::load(&STREAM, &mut Bytes(bytes), None) {
        let written = saved(&array);
        let again = npy::load(&STREAM, &mut Bytes(&written), Some(written.len() as u64)).expect("a file of ours loads");
        assert_eq!(saved(&again), written);
    }
});
