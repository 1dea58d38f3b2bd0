//! Any bytes, as a fat binary, cubin, library or PTX file, give an image or an error.
#![no_main]

use libfuzzer_sys::fuzz_target;
use sgc_cuda::image;

fuzz_target!(|bytes: &[u8]| {
    let _ = image::ptx(bytes);
    for part in image::split(bytes).unwrap_or_default() {
        let (prepared, contents) = image::prepare(&part).expect("a part of a file is an image");
        assert_eq!(prepared, image::prepare(&prepared).expect("a prepared image is an image").0);
        for name in contents.names().iter().take(8) {
            let _ = contents.lookup(name);
        }
    }
});
