//! Textures: which texels a coordinate stands for, and how they are blended. The arithmetic is that of NVIDIA's.

use smallvec::{SmallVec, smallvec};

use crate::Type;
use crate::math::{Float, Int, Rounding};

/// Blending works in 256ths of a texel, and normalised coordinates have this many bits after the point.
const WHOLE: i64 = 256;
const NORMALIZED_BITS: i32 = 21;

/// What lies outside a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// The texture again.
    Wrap,
    /// The nearest texel.
    Clamp,
    /// Its mirror image.
    Mirror,
    /// Zeros.
    Border,
}

/// The instructions that a handle serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Those of one axis, as for a texture reference.
    Reference,
    /// `tex1Dfetch`.
    Indexing,
    /// Those with as many float coordinates as it has axes.
    Sampling,
    /// Reads and writes of a surface.
    Surface,
}

/// A texture or a surface, over texels that lie packed in global memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Texture {
    /// Where they start.
    pub address: u64,
    /// The texels along x, y and z; 0 for an axis that it lacks.
    pub extent: [usize; 3],
    /// The type of one channel: an integer of up to 32 bits, `F16` or `F32`.
    pub format: Type,
    /// The channels in a texel: 1, 2 or 4.
    pub channels: u8,
    /// What it is for.
    pub purpose: Purpose,
    /// Whether 8-bit and 16-bit integers are read as they are, and not as fractions of their range.
    pub read_as_integer: bool,
    /// Whether neighbouring texels are blended.
    pub blends: bool,
    /// Whether coordinates run from 0 to 1.
    pub normalized: bool,
    /// For x, y and z.
    pub edges: [Edge; 3],
}

impl Texture {
    /// A texture reference over linear memory, beyond which it gives zeros.
    pub fn reference(address: u64, bytes: usize, format: Type, channels: u8, read_as_integer: bool) -> Texture {
        let (purpose, edges) = (Purpose::Reference, [Edge::Border; 3]);
        let empty = Texture {
            address,
            extent: [0; 3],
            format,
            channels,
            purpose,
            read_as_integer,
            blends: false,
            normalized: false,
            edges,
        };
        Texture { extent: [bytes / empty.texel_bytes(), 0, 0], ..empty }
    }

    pub(crate) fn axes(&self) -> usize {
        1 + self.extent[1..].iter().take_while(|&&length| length > 0).count()
    }

    pub(crate) fn channel_bytes(&self) -> usize {
        self.format.bytes().min(4)
    }

    pub(crate) fn texel_bytes(&self) -> usize {
        self.channel_bytes() * usize::from(self.channels).clamp(1, 4)
    }

    /// A coordinate in texels.
    fn position(&self, axis: usize, coordinate: f32) -> f64 {
        let (limit, scale) = (2_f64.powi(24), 2_f64.powi(NORMALIZED_BITS));
        let coordinate = if coordinate.is_nan() { 0.0 } else { f64::from(coordinate).clamp(-limit, limit) };
        if self.normalized { (coordinate * scale).floor() / scale * self.extent[axis] as f64 } else { coordinate }
    }

    /// The texel that holds a point.
    pub(crate) fn nearest(&self, point: [f32; 3]) -> [i64; 3] {
        std::array::from_fn(|axis| self.position(axis, point[axis]).floor() as i64)
    }

    /// The first of the two texels to blend along each axis, and the weight of the second. If it `clamps`, a point beyond
    /// a clamped edge is moved onto that.
    pub(crate) fn between(&self, point: [f32; 3], clamps: bool) -> [(i64, i64); 3] {
        std::array::from_fn(|axis| {
            let steps = ((self.position(axis, point[axis]) - 0.5) * WHOLE as f64 + 0.5).floor() as i64;
            let last = (self.extent[axis].max(1) as i64 - 1).saturating_mul(WHOLE);
            let steps = if clamps && self.edges[axis] == Edge::Clamp { steps.clamp(0, last) } else { steps };
            if axis < self.axes() { (steps.div_euclid(WHOLE), steps.rem_euclid(WHOLE)) } else { (0, 0) }
        })
    }

    /// The texels round a point, each with its weight. The weights are split along z, then x, then y.
    pub(crate) fn blend(&self, point: [f32; 3]) -> SmallVec<[([i64; 3], f64); 8]> {
        let [(x, along_x), (y, along_y), (z, along_z)] = self.between(point, true);
        let share = |weight: i64, part: i64| (weight * part + WHOLE / 2) / WHOLE;
        let mut corners: SmallVec<[_; 8]> = smallvec![];
        for (z, plane) in [(z, WHOLE - along_z), (z + 1, along_z)] {
            let right = share(plane, along_x);
            let (first, last) = (share(plane - right, WHOLE - along_y), share(right, along_y));
            let weights = [(0, 0, first), (1, 0, right - last), (0, 1, plane - right - first), (1, 1, last)];
            let weighty = weights.into_iter().filter(|&(.., weight)| weight > 0);
            corners.extend(weighty.map(|(dx, dy, weight)| ([x + dx, y + dy, z], weight as f64 / WHOLE as f64)));
        }
        corners
    }

    /// Where a texel lies, unless it is in the border.
    pub(crate) fn address_of(&self, texel: [i64; 3]) -> Option<u64> {
        let mut index = 0_u64;
        for axis in (0..self.axes()).rev() {
            let (at, length) = (texel[axis], i64::try_from(self.extent[axis]).ok().filter(|&length| length > 0)?);
            let inside = match self.edges[axis] {
                Edge::Border => Some(at).filter(|at| (0..length).contains(at))?,
                Edge::Clamp => at.clamp(0, length - 1),
                Edge::Wrap => at.rem_euclid(length),
                Edge::Mirror => at.rem_euclid(2 * length).min((-1 - at).rem_euclid(2 * length)),
            };
            index = index.wrapping_mul(length as u64).wrapping_add(inside as u64);
        }
        Some(self.address.wrapping_add(index.wrapping_mul(self.texel_bytes() as u64)))
    }

    pub(crate) fn gives_floats(&self) -> bool {
        self.format.is_float() || (!self.read_as_integer && self.format.bytes() < 4)
    }

    /// A channel of a texture that gives floats.
    pub(crate) fn value(&self, bits: u64) -> f64 {
        if self.format.is_float() {
            return Float::of(self.format).value(bits);
        }
        let int = Int::of(self.format);
        (int.value(bits) as f64 / (int.mask - int.sign) as f64).max(-1.0)
    }

    /// Blends one channel of the texels of [`Self::blend`]. Each is given by its z, its bits and its weight.
    pub(crate) fn mix(&self, texels: &[(i64, u64, f64)]) -> f64 {
        if !self.format.is_float() {
            // The blend of fractions has 16 bits.
            let (int, range) = (Int::of(self.format), if self.format.is_signed() { 32767.0 } else { 65535.0 });
            let sum: f64 = texels.iter().map(|&(_, bits, weight)| int.value(bits) as f64 * weight).sum();
            return ((sum * range / (int.mask - int.sign) as f64 + 0.5).floor() / range).max(-1.0);
        }
        let float = Float { rounding: Rounding::NearestAway, ..Float::of(self.format) };
        let plane = |texels: &[(i64, u64, f64)]| {
            // Each texel is cut off four bits below the last place of the largest.
            let largest = texels.iter().map(|&(_, bits, _)| float.value(bits).abs()).fold(0.0, f64::max);
            let unit = f64::from_bits(largest.to_bits() & 0x7ff << 52) / (16_u64 << float.format.fraction_bits) as f64;
            let cut = |value: f64| if unit.is_normal() { (value / unit).trunc() * unit } else { value };
            texels.iter().map(|&(_, bits, weight)| cut(float.value(bits)) * weight).sum::<f64>()
        };
        float.value(float.encode(texels.chunk_by(|a, b| a.0 == b.0).map(plane).sum(), &[]))
    }
}
