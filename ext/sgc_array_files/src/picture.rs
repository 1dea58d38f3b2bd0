//! PNG pictures.

use png::{ColorType, Compression, Encoder};
use sgc_cuda::{Error, Result, host};

/// A file of `[height, width, channels]` bytes: gray, RGB or RGBA.
pub fn png(pixels: &[u8], [height, width, channels]: [u32; 3]) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, width, height);
    encoder.set_color(match channels {
        1 => ColorType::Grayscale,
        3 => ColorType::Rgb,
        _ => ColorType::Rgba,
    });
    encoder.set_compression(Compression::Fast);
    let written = host::blocking(|| {
        let mut writer = encoder.write_header()?;
        writer.write_image_data(pixels).and_then(|()| writer.finish())
    })?;
    written.map_err(|error| Error::Argument(format!("these pixels make no PNG: {error}")))?;
    Ok(file)
}
