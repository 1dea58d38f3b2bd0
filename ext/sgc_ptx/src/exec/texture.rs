//! Fetches from one-dimensional textures over linear memory.

use super::step::Core;
use super::{Stepped, stop};
use crate::code::{Fetch, LANES, lanes};
use crate::math::{Float, Int, from_bytes, single};
use crate::{FaultKind, Type};

/// The linear memory that a texture is bound to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Texture {
    /// Where it starts.
    pub address: u64,
    /// Its size. Fetches beyond it give zero.
    pub bytes: usize,
    /// The type of one channel: an integer of up to 32 bits, `F16` or `F32`.
    pub format: Type,
    /// The channels in a texel: 1, 2 or 4.
    pub channels: u8,
    /// Whether 8-bit and 16-bit integers are read as they are, and not as fractions of their range.
    pub read_as_integer: bool,
}

impl Texture {
    /// One channel, as a fetch of type `ty` gives it.
    fn channel(&self, bits: u64, ty: Type) -> u64 {
        let int = Int::of(self.format);
        let value = match self.format {
            Type::F16 => Float::of(Type::F16).value(bits) as f32,
            Type::U8 | Type::S8 | Type::U16 | Type::S16 if !self.read_as_integer && ty.is_float() => {
                (int.value(bits) as f32 / (int.mask - int.sign) as f32).max(-1.0)
            }
            _ if ty != Type::F16 => return int.extend(bits),
            _ => f32::from_bits(bits as u32),
        };
        if ty == Type::F16 { Float::of(ty).encode(value.into(), &[]) } else { single(value) }
    }
}

impl Core<'_> {
    pub fn fetch(&mut self, fetch: &Fetch, mask: u32) -> Stepped {
        let mut results = [[0; LANES]; 4];
        for lane in lanes(mask) {
            let (handle, coordinate) = (self.row(fetch.texture)[lane], self.row(fetch.coordinate)[lane] as u32);
            let Some(&(_, texture)) = self.grid.launch.textures.iter().find(|(bound, _)| *bound == handle) else {
                let name =
                    self.program.textures.iter().find(|(_, known)| **known == handle).map(|(name, _)| name.clone());
                let detail =
                    format!("fetch from the texture {}, which is not bound", name.unwrap_or(format!("{handle:#x}")));
                return stop(FaultKind::IllegalInstruction, lane, detail);
            };
            let index =
                if fetch.float_coordinate { f32::from_bits(coordinate).floor() as i32 } else { coordinate as i32 };
            let (size, channels) = (texture.format.bytes().min(4), usize::from(texture.channels).clamp(1, 4));
            if index < 0 || index as usize >= texture.bytes / (size * channels) {
                continue;
            }
            let texel = &mut [0; 16][..size * channels];
            self.read_bytes(lane, texture.address.wrapping_add(index as u64 * texel.len() as u64), texel)?;
            for (result, bytes) in results.iter_mut().zip(texel.chunks(size)) {
                result[lane] = texture.channel(from_bytes(bytes), fetch.ty);
            }
        }
        fetch.to.into_iter().zip(&results).for_each(|(to, values)| self.set(to, mask, values));
        Ok(())
    }
}
