//! CUDA arrays, and the texture and surface objects over them.

use super::api::{Api, cu, out};
use crate::Result;
use crate::driver::{Edge, Sampling, TexelShape, TexelView};

const SURFACE_ACCESS: u32 = 2;
const READ_AS_INTEGER: u32 = 1;
const NORMALIZED_COORDINATES: u32 = 2;
const LINEAR_RESOURCE: u64 = 2;
const DEVICE_MEMORY: u64 = 2;
const ARRAY_MEMORY: u64 = 3;

/// The context must be bound, here and in the other functions.
pub fn create(api: &Api, shape: &TexelShape) -> Result<u64> {
    // A `CUDA_ARRAY3D_DESCRIPTOR`: the extent, the format with the channels, and the flags.
    let [width, height, depth] = shape.extent.map(u64::from);
    let descriptor = [width, height, depth, format_and_channels(shape), SURFACE_ACCESS.into()];
    out(|array| cu!(api, cuArray3DCreate_v2(array, &descriptor)))
}

fn format_and_channels(shape: &TexelShape) -> u64 {
    u64::from(shape.format().unwrap_or(0)) | u64::from(shape.channels) << 32
}

pub fn view(api: &Api, memory: u64, shape: &TexelShape, view: TexelView) -> Result<u64> {
    // A `CUDA_RESOURCE_DESC`: its type, which is 0 for an array, and then what it is made of.
    let mut resource = [0; 18];
    resource[1] = memory;
    let sampling = match view {
        TexelView::Surface => return out(|surface| cu!(api, cuSurfObjectCreate(surface, &resource))),
        TexelView::Sampled(sampling) => sampling,
        TexelView::Indexed { fractions } => {
            resource[..4].copy_from_slice(&[LINEAR_RESOURCE, memory, format_and_channels(shape), shape.bytes()]);
            Sampling { blends: false, edges: [Edge::Clamp; 3], normalized: false, fractions }
        }
    };
    // A `CUDA_TEXTURE_DESC`: the address modes, the filter and the flags. The rest is for levels of detail.
    let mut texture = [0; 26];
    for (axis, mode) in texture.iter_mut().enumerate().take(3) {
        // The hardware blends along y even in a texture of one axis, where a border would halve each value.
        *mode = match if axis < shape.axes() { sampling.edges[axis] } else { Edge::Clamp } {
            Edge::Wrap => 0,
            Edge::Clamp => 1,
            Edge::Mirror => 2,
            Edge::Border => 3,
        };
    }
    texture[3] = sampling.blends.into();
    texture[4] = if sampling.fractions || shape.dtype.is_float() { 0 } else { READ_AS_INTEGER }
        | if sampling.normalized { NORMALIZED_COORDINATES } else { 0 };
    out(|object| cu!(api, cuTexObjectCreate(object, &resource, &texture, 0)))
}

/// Copies between an array and packed device memory.
pub fn copy(api: &Api, stream: usize, array: u64, shape: &TexelShape, linear: u64, fills: bool) -> Result<()> {
    let [_, height, depth] = shape.extent.map(|length| u64::from(length.max(1)));
    // Each side of a `CUDA_MEMCPY3D`: four offsets, the type, three kinds of address, a gap, the pitch and the height.
    let texels = [0, 0, 0, 0, ARRAY_MEMORY, 0, 0, array, 0, 0, 0];
    let packed = [0, 0, 0, 0, DEVICE_MEMORY, 0, linear, 0, 0, shape.row_bytes(), height];
    let sides = if fills { [packed, texels] } else { [texels, packed] };
    let mut copy = [0; 25];
    copy[..22].copy_from_slice(sides.as_flattened());
    copy[22..].copy_from_slice(&[shape.row_bytes(), height, depth]);
    cu!(api, cuMemcpy3DAsync_v2(&copy, stream))
}

const _: () = {
    use cudarc::driver::sys;
    assert!(size_of::<sys::CUDA_MEMCPY3D>() == 25 * 8 && size_of::<sys::CUDA_ARRAY3D_DESCRIPTOR>() == 5 * 8);
    assert!(size_of::<sys::CUDA_RESOURCE_DESC>() == 18 * 8 && size_of::<sys::CUDA_TEXTURE_DESC>() == 26 * 4);
};
