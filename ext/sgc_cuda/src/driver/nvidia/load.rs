//! Loading and linking code, with the options and the logs of the driver's compiler.

use std::ffi::{CStr, CString};

use super::api::{Api, cu, out};
use crate::driver::{Loading, RawModule};
use crate::{Result, image};

const INFO_LOG: u32 = 3;
const ERROR_LOG: u32 = 5;
const VERBOSE: u32 = 12;
const LOG_BYTES: usize = 16 << 10;

pub fn text(bytes: &[u8]) -> String {
    CStr::from_bytes_until_nul(bytes).map(|text| text.to_string_lossy().trim().to_owned()).unwrap_or_default()
}

/// # Safety
/// As for [`crate::driver::Driver::module_load`], with the context bound.
pub unsafe fn load(api: &Api, loading: &Loading) -> Result<(RawModule, String)> {
    let (mut errors, mut notes) = (vec![0_u8; LOG_BYTES], vec![0_u8; LOG_BYTES]);
    // Each log's option is followed by that of its size.
    let mut options = vec![ERROR_LOG, ERROR_LOG + 1];
    let mut values = vec![errors.as_mut_ptr() as usize, LOG_BYTES - 1];
    if let Some(given) = loading.options {
        options.extend(
            [INFO_LOG, INFO_LOG + 1, VERBOSE].into_iter().chain(given.iter().map(|&(option, _)| option as u32)),
        );
        values.extend([notes.as_mut_ptr() as usize, LOG_BYTES - 1, 1]);
        values.extend(given.iter().map(|&(_, value)| value as usize));
    }
    // SAFETY: the caller vouches for the images. The logs are as long as stated, and the other options are numbers.
    let loaded = unsafe {
        match loading.images {
            [(_, image)] if !loading.links => load_image(api, image.as_ptr(), &options, &mut values),
            images => link(api, images, &options, &mut values),
        }
    };
    let with_log = |cause: &str| format!("{cause}\n{}", image::demangle_all(&text(&errors))).trim().into();
    Ok((RawModule(loaded.map_err(|error| error.reworded(with_log))?), text(&notes)))
}

/// # Safety
/// The sizes inside the image must be true, and there must be a valid value for each option.
unsafe fn load_image(api: &Api, image: *const u8, options: &[u32], values: &mut [usize]) -> Result<usize> {
    let count = options.len() as u32;
    // SAFETY: the caller vouches for all three.
    out(|module| unsafe { api.cuModuleLoadDataEx(module, image, count, options.as_ptr(), values.as_mut_ptr()) })
}

/// # Safety
/// As for [`load_image`].
unsafe fn link(api: &Api, images: &[(String, Vec<u8>)], options: &[u32], values: &mut [usize]) -> Result<usize> {
    // SAFETY: the caller vouches for the values, which outlive the linker.
    let linker = out(|linker| unsafe {
        api.cuLinkCreate_v2(options.len() as u32, options.as_ptr(), values.as_mut_ptr(), linker)
    })?;
    let add = |(name, image): &(String, Vec<u8>)| {
        let kind = match image::Format::of(image)? {
            image::Format::Cubin => 0,
            image::Format::Ptx => 1,
            _ => 2,
        };
        let name = CString::new(name.as_str()).unwrap_or_default();
        // SAFETY: the image is as long as stated, and the name is a C string.
        unsafe { api.cuLinkAddData_v2(linker, kind, image.as_ptr(), image.len(), name.as_ptr(), 0, 0, 0) }
    };
    let loaded = images.iter().try_for_each(add).and_then(|()| {
        let (cubin, _): (usize, usize) = out(|(cubin, bytes)| cu!(api, cuLinkComplete(linker, cubin, bytes)))?;
        // SAFETY: the cubin is the driver's own, and lives as long as the linker.
        unsafe { load_image(api, cubin as *const u8, &[], &mut []) }
    });
    let _ = cu!(api, cuLinkDestroy(linker));
    loaded
}
