//! The functions that the driver supplies: `printf`, `assert`, `malloc` and `free`.

use super::global::Windows;
use super::marks::SURE;
use super::printf::{self, Arguments};
use super::step::Core;
use super::stop::{Stepped, stop};
use crate::FaultKind;
use crate::code::{Builtin, Call, LANES, lanes};
use crate::math::from_bytes;

/// Longer strings are cut short.
const MAX_STRING_BYTES: usize = 1 << 16;

/// The arguments that follow a format, each aligned to its size.
struct Packed<'c, 'a, 'p> {
    core: &'c mut Core<'a, 'p>,
    lane: usize,
    next: u64,
    count: u64,
}

impl Arguments for Packed<'_, '_, '_> {
    fn next(&mut self, size: usize) -> Stepped<u64> {
        let (at, mut bytes) = (self.next.wrapping_add(size as u64 - 1) & !(size as u64 - 1), [0; 8]);
        self.core.read_bytes(self.lane, at, &mut bytes[..size])?;
        (self.next, self.count) = (at + size as u64, self.count + 1);
        Ok(from_bytes(&bytes))
    }

    fn string(&mut self, address: u64, limit: usize) -> Stepped<Vec<u8>> {
        self.core.string(self.lane, address, limit)
    }
}

impl Core<'_, '_> {
    pub fn call_builtin(&mut self, builtin: Builtin, call: &Call, mask: u32) -> Stepped {
        let frame = self.group.frame;
        self.memory.in_turn()?;
        for lane in lanes(mask) {
            let [a, b, c, d] =
                [0, 1, 2, 3].map(|index| call.arguments.get(index).map_or(0, |&at| self.get(frame, at, lane)));
            let result = match builtin {
                Builtin::Printf => self.print(lane, a, b)?,
                Builtin::AssertFail => return self.fail_assertion(lane, [a, b, d], c as u32),
                Builtin::Malloc => self.malloc(lane, a as usize)?,
                Builtin::Free if a == 0 || self.memory.in_turn()?.heap_free(a) => {
                    self.tally.mallocs.remove(&a);
                    *self.windows = Windows::default();
                    0
                }
                Builtin::Free => {
                    let error = self.memory.get().explain(a, 0);
                    let kind = if error.freed { FaultKind::UseAfterFree } else { FaultKind::OutOfBounds };
                    return stop(kind, lane, format!("free of what is not a live block from malloc, {error}"));
                }
            };
            call.results.iter().for_each(|&place| self.put(frame, place, lane, result, SURE));
            self.spend(8);
        }
        Ok(())
    }

    fn malloc(&mut self, lane: usize, size: usize) -> Stepped<u64> {
        let origin = format!("kernel {} ({})", self.kernel, self.reporter().site(self.blamed()));
        let address = self.memory.in_turn()?.heap_allocate(size, origin.into());
        if address != 0 {
            self.tally.mallocs.insert(address, (self.blamed(), self.block.id, self.warp.index * LANES + lane));
        }
        Ok(address)
    }

    fn string(&mut self, lane: usize, address: u64, limit: usize) -> Stepped<Vec<u8>> {
        let (mut text, mut byte) = (Vec::new(), [0]);
        while text.len() < limit.min(MAX_STRING_BYTES) {
            self.read_bytes(lane, address.wrapping_add(text.len() as u64), &mut byte)?;
            if byte == [0] {
                break;
            }
            text.extend(byte);
        }
        Ok(text)
    }

    fn print(&mut self, lane: usize, format: u64, arguments: u64) -> Stepped<u64> {
        if format == 0 {
            return Ok(u64::MAX);
        }
        let format = self.string(lane, format, usize::MAX)?;
        let mut arguments = Packed { core: self, lane, next: arguments, count: 0 };
        let (text, count) = (printf::format(&format, &mut arguments)?, arguments.count);
        self.spend(format.len() + text.len());
        self.tally.output.extend(text);
        Ok(count)
    }

    fn fail_assertion(&mut self, lane: usize, strings: [u64; 3], line: u32) -> Stepped {
        let [condition, file, function] = strings.map(|address| {
            self.string(lane, address, 1024)
                .map_or_else(|_| "?".into(), |text| String::from_utf8_lossy(&text).into_owned())
        });
        stop(FaultKind::Assert, lane, format!("assertion `{condition}` failed in {function} ({file}:{line})"))
    }
}
