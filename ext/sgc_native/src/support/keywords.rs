//! Keyword arguments read straight from the call, for the launches, which a Ruby wrapper would slow down.

#![allow(unsafe_code)]

use magnus::rb_sys::{AsRawValue, FromRawValue};
use magnus::value::{Lazy, ReprValue};
use magnus::{RHash, Ruby, StaticSymbol, Value};
use sgc_cuda::Error;

use super::calls;
use super::error::Result;

/// The keywords of a method, the most used first.
pub struct Keywords<const N: usize>(pub [Lazy<StaticSymbol>; N]);

macro_rules! keywords {
    ($($name:literal),*) => {
        $crate::support::keywords::Keywords([$(magnus::value::Lazy::new(|ruby| ruby.sym_new($name))),*])
    };
}

pub(crate) use keywords;

impl<const N: usize> Keywords<N> {
    /// Splits the running method's arguments into the positional ones, and each keyword's value or nil.
    #[inline(always)]
    pub fn split<'a>(&self, ruby: &Ruby, args: &'a [Value]) -> Result<(&'a [Value], [Value; N])> {
        let mut values = [ruby.qnil().as_value(); N];
        // SAFETY: it only reads the flags of the current frame.
        let given = unsafe { rb_sys::rb_keyword_given_p() } != 0;
        let Some((hash, positional)) = args.split_last().filter(|_| given) else { return Ok((args, values)) };
        let Some(hash) = RHash::from_value(*hash) else { return Ok((args, values)) };
        let mut left = hash.len();
        for (name, value) in self.0.iter().zip(&mut values) {
            if left == 0 {
                break;
            }
            // SAFETY: looking a Symbol up runs no Ruby code, and so cannot raise.
            let found =
                unsafe { rb_sys::rb_hash_lookup2(hash.as_raw(), ruby.get_inner(name).as_raw(), rb_sys::Qundef as _) };
            if found != rb_sys::Qundef as rb_sys::VALUE {
                // SAFETY: it is a value of the hash.
                *value = unsafe { Value::from_raw(found) };
                left -= 1;
            }
        }
        if left == 0 { Ok((positional, values)) } else { Err(self.unknown(ruby, hash)?.into()) }
    }

    #[cold]
    fn unknown(&self, ruby: &Ruby, hash: RHash) -> Result<Error> {
        let known = ruby.ary_from_iter(self.0.iter().map(|name| ruby.get_inner(name)));
        let unknown = calls::other_keys(hash, known)?;
        Ok(Error::Argument(format!("unknown keywords {}; the keywords are {}", unknown.inspect(), known.inspect())))
    }
}
