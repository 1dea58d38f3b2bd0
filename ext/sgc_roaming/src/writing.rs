//! Changing elements.

use sgc_array::Array;
use sgc_cuda::{Error, Fit, Number, Result, Stream};

use crate::handle::{Roaming, Source, Subscript};
use crate::places::Places;
use crate::reading::indices_in;

impl Roaming {
    /// Writes it likewise, and gives whether it has.
    #[inline]
    pub fn poke(&self, offset: u64, number: Number) -> bool {
        let poke = |bytes| self.shared.home.poke(offset, &bytes);
        self.shared.link.is_none() && number.bytes(self.dtype(), Fit::Cast).is_ok_and(poke)
    }

    /// Overwrites what [`Self::select`] would give.
    pub fn assign(&self, places: &Places, subscripts: &[Subscript], value: Source) -> Result<()> {
        if let Some(view) = self.strided(places, subscripts)? {
            return view.store(places, value);
        }
        if self.shared.link.is_some() {
            return self.select(places, subscripts)?.store(places, value);
        }
        self.shared.home.write(places, self.size_of(places, subscripts), &mut |stream, whole| {
            let (own, indices) = (whole.seen_as(&self.layout)?, indices_in(places, stream, subscripts)?);
            value.with(places, stream, |value| own.assign(stream, &indices, value))
        })
    }

    pub fn store(&self, places: &Places, value: Source) -> Result<()> {
        match &self.shared.link {
            Some(link) if self.is_whole() && self.shape() == &self.shared.home.shape[..] => {
                link.origin.assign(places, &link.subscripts, value)
            }
            Some(link) => link.origin.assign(places, &[Subscript::Array(self.positions(places, link)?)], value),
            None if self.is_whole() && self.replace(places, value)? => Ok(()),
            None => {
                if let Source::Array(array) = value {
                    array.refresh(places)?;
                }
                self.shared.home.write(places, self.size(), &mut |stream, whole| {
                    value.with(places, stream, |value| whole.seen_as(&self.layout)?.store(stream, value))
                })
            }
        }
    }

    /// Gives a whole array other elements without touching its old ones, if it may.
    fn replace(&self, places: &Places, value: Source) -> Result<bool> {
        let dtype = self.dtype();
        match value {
            _ if places.block.as_ref().is_some_and(Stream::is_capture) => Ok(false),
            Source::Number(number) => {
                self.shared.home.replace(Err(dtype.read(&number.bytes(dtype, Fit::Cast)?).into()))
            }
            Source::Array(array) => {
                let stream = places.for_work(self.size())?;
                let mut elements = array.read_in(places, &stream)?.cast(&stream, dtype)?;
                if elements.shape() != self.shape() {
                    elements = elements.broadcast(&stream, self.shape())?;
                }
                self.shared.home.replace(Ok(elements.reshape(&self.shared.home.shape)?.into_own(&stream)?))
            }
        }
    }

    /// The elements on the device, for a kernel or a copy that may write them.
    pub fn lend(&self, places: &Places) -> Result<Array> {
        if !self.is_contiguous() {
            let message = "this array is a view whose elements do not lie side by side, which a pointer cannot \
                           describe; pass `view.dup`, and copy results back with `view.store`";
            return Err(Error::Argument(message.into()));
        }
        let stream = places.device()?;
        self.shared.home.write_in(places, &stream, None, &mut |_, _| Ok(()))?;
        let elsewhere = "this array cannot move to the current context, as a graph or another thread is using it";
        self.shared
            .home
            .kept_in(stream.context())
            .ok_or_else(|| Error::Argument(elsewhere.into()))?
            .seen_as(&self.layout)
    }
}
