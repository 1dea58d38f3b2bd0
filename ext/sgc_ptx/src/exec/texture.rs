//! Fetches from textures, and reads and writes of surfaces.

use smallvec::SmallVec;

use super::step::Core;
use super::stop::{Stepped, stop};
use crate::code::{Fetch, LANES, Outside, Reg, SurfaceAccess, lanes};
use crate::math::{Float, Int, from_bytes, single};
use crate::{FaultKind, Purpose, Texture, Type};

impl Core<'_, '_> {
    /// The texture or surface behind a lane's handle, which must suit the instruction.
    fn texture(&self, handle: Reg, lane: usize, axes: usize, wanted: Purpose) -> Stepped<Texture> {
        let handle = self.lane(handle, lane);
        let Some(&texture) = self.grid.launch.textures.get(&handle) else {
            let detail = match self.program.textures.iter().find(|(_, known)| **known == handle) {
                Some((name, _)) => format!("fetch from the texture {name}, which is not bound"),
                None => format!("{handle:#x} is no live texture or surface; pass a CUTexture or a CUSurface"),
            };
            return stop(FaultKind::IllegalInstruction, lane, detail);
        };
        let problem = match (texture.purpose, wanted) {
            _ if texture.axes() != axes => format!("{axes} coordinates were given for {} axes", texture.axes()),
            (Purpose::Surface, Purpose::Indexing | Purpose::Sampling) => {
                "a surface was read as a texture; pass CUTexture.new(surface)".into()
            }
            (Purpose::Reference | Purpose::Indexing | Purpose::Sampling, Purpose::Surface) => {
                "a texture was used as a surface; pass a CUSurface".into()
            }
            (Purpose::Sampling, Purpose::Indexing) => {
                "tex1Dfetch needs a texture that was made with fetch: true".into()
            }
            (Purpose::Indexing, Purpose::Sampling) => "this texture serves only tex1Dfetch".into(),
            _ => return Ok(texture),
        };
        stop(FaultKind::IllegalInstruction, lane, problem)
    }

    /// The bits of each channel.
    fn texel(&mut self, lane: usize, texture: &Texture, texel: [i64; 3]) -> Stepped<[u64; 4]> {
        let (mut bytes, size) = ([0; 16], texture.channel_bytes());
        if let Some(address) = texture.address_of(texel) {
            self.read_bytes(lane, address, &mut bytes[..texture.texel_bytes()])?;
        }
        Ok(std::array::from_fn(|channel| from_bytes(&bytes[channel * size..][..size])))
    }

    pub fn fetch(&mut self, fetch: &Fetch, mask: u32) -> Stepped {
        let mut results = [[0; LANES]; 4];
        for lane in lanes(mask) {
            for (result, bits) in results.iter_mut().zip(self.fetch_one(fetch, lane)?) {
                result[lane] = bits;
            }
        }
        fetch.to.into_iter().zip(&results).for_each(|(to, values)| self.set(to, mask, values));
        self.spend(16);
        Ok(())
    }

    fn fetch_one(&mut self, fetch: &Fetch, lane: usize) -> Stepped<[u64; 4]> {
        let wanted = if fetch.float_coordinates || fetch.axes > 1 { Purpose::Sampling } else { Purpose::Indexing };
        let texture = self.texture(fetch.texture, lane, fetch.axes, wanted)?;
        if texture.purpose != Purpose::Reference && texture.gives_floats() != fetch.ty.is_float() {
            let detail = match fetch.ty.is_float() {
                true => "a texture of integers was read as floats; cast its array, or make it with fractions: true",
                false => "a texture that gives floats was read as integers; read it as float",
            };
            return stop(FaultKind::IllegalInstruction, lane, detail);
        }
        let coordinates = fetch.coordinates.map(|register| self.lane(register, lane) as u32);
        let point = coordinates.map(f32::from_bits);
        let encode = |value: f64| match fetch.ty {
            Type::F16 => Float::of(Type::F16).encode(value, &[]),
            _ => single(value as f32),
        };
        let convert = |bits: u64| match texture.format {
            Type::F32 if fetch.ty != Type::F16 => bits,
            Type::F16 => encode(texture.value(bits)),
            _ if texture.gives_floats() && fetch.ty.is_float() => encode(texture.value(bits)),
            _ => Int::of(texture.format).extend(bits),
        };
        if let Some(channel) = fetch.gathered {
            let ([(x, _), (y, _), _], mut corners) = (texture.between(point, false), [0; 4]);
            for (corner, [dx, dy]) in corners.iter_mut().zip([[0, 1], [1, 1], [1, 0], [0, 0]]) {
                *corner = convert(self.texel(lane, &texture, [x + dx, y + dy, 0])?[channel]);
            }
            return Ok(corners);
        }
        if !(texture.blends && fetch.float_coordinates) {
            let indices = coordinates.map(|index| (index as i32).into());
            let texel = if fetch.float_coordinates { texture.nearest(point) } else { indices };
            return Ok(self.texel(lane, &texture, texel)?.map(convert));
        }
        let mut channels: [SmallVec<[_; 8]>; 4] = Default::default();
        for (texel, weight) in texture.blend(point) {
            for (channel, bits) in channels.iter_mut().zip(self.texel(lane, &texture, texel)?) {
                channel.push((texel[2], bits, weight));
            }
        }
        Ok(std::array::from_fn(|at| if at < texture.channels.into() { encode(texture.mix(&channels[at])) } else { 0 }))
    }

    pub fn surface(&mut self, access: &SurfaceAccess, mask: u32) -> Stepped {
        let (length, mut results) = (access.bytes * access.registers.len(), [[0; LANES]; 4]);
        for lane in lanes(mask) {
            let Some(address) = self.surface_address(access, lane)? else { continue };
            let bytes = &mut [0; 32][..length];
            if access.stores {
                for (part, &register) in bytes.chunks_mut(access.bytes).zip(&access.registers) {
                    part.copy_from_slice(&self.lane(register, lane).to_le_bytes()[..access.bytes]);
                }
                self.write_bytes(lane, address, bytes)?;
            } else {
                self.read_bytes(lane, address, bytes)?;
                results.iter_mut().zip(bytes.chunks(access.bytes)).for_each(|(row, part)| row[lane] = from_bytes(part));
            }
        }
        if !access.stores {
            access.registers.iter().zip(&results).for_each(|(&to, values)| self.set(to, mask, values));
        }
        self.warp.spin.wrote |= access.stores;
        Ok(())
    }

    /// None for an access outside the surface that is to be left out.
    fn surface_address(&self, access: &SurfaceAccess, lane: usize) -> Stepped<Option<u64>> {
        let surface = self.texture(access.surface, lane, access.axes, Purpose::Surface)?;
        let (length, verb) = (access.bytes * access.registers.len(), if access.stores { "write" } else { "read" });
        let mut at = access.coordinates.map(|register| i64::from(self.lane(register, lane) as i32));
        if at[0] % length as i64 != 0 {
            let detail = format!(
                "misaligned surface {verb} of {length} bytes at x = {}; x counts bytes, so multiply it by {length}",
                at[0]
            );
            return stop(FaultKind::Misaligned, lane, detail);
        }
        let [width, height, depth] = surface.extent.map(|length| length.max(1) as i64);
        let pitch = width * surface.texel_bytes() as i64;
        let last = [(pitch / length as i64 - 1) * length as i64, height - 1, depth - 1];
        if (0..3).any(|axis| !(0..=last[axis]).contains(&at[axis])) {
            match access.outside {
                Outside::Clamp if last[0] >= 0 => at = std::array::from_fn(|axis| at[axis].clamp(0, last[axis])),
                Outside::Clamp | Outside::Zero => return Ok(None),
                Outside::Trap => {
                    let (at, extent) = (&at[..access.axes], &[pitch, height, depth][..access.axes]);
                    let detail = format!("out-of-bounds surface {verb} at {at:?}, of {extent:?}; x counts bytes");
                    return stop(FaultKind::OutOfBounds, lane, detail);
                }
            }
        }
        Ok(Some(surface.address.wrapping_add(((at[2] * height + at[1]) * pitch + at[0]) as u64)))
    }
}
