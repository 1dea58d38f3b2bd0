//! Reading elements, and keeping those of an index view up to date.

use sgc_array::{Array, Element, Index, Interval, Operand, Selected};
use sgc_cuda::{Result, Stream};
use smallvec::SmallVec;

use crate::handle::{Link, Roaming, Source, Subscript};
use crate::places::Places;

impl Source<'_> {
    /// Lets `work` use it on a stream.
    #[inline]
    pub(crate) fn with<T>(
        self,
        places: &Places,
        stream: &Stream,
        work: impl FnOnce(Operand) -> Result<T>,
    ) -> Result<T> {
        match self {
            Self::Array(array) => work(Operand::Array(&array.read_in(places, stream)?)),
            Self::Number(number) => work(Operand::Number(number)),
        }
    }
}

pub(crate) fn indices_in(places: &Places, stream: &Stream, subscripts: &[Subscript]) -> Result<SmallVec<[Index; 4]>> {
    let index = |subscript: &Subscript| match subscript {
        Subscript::Plain(index) => Ok(index.clone()),
        Subscript::Array(array) => Ok(Index::Array(Box::new(array.read_in(places, stream)?))),
    };
    subscripts.iter().map(index).collect()
}

impl Roaming {
    /// The elements, wherever they are.
    pub fn read_anywhere(&self, places: &Places) -> Result<Array> {
        self.refresh(places)?;
        self.outline(places)
    }

    /// The elements, for work on a stream that only reads them.
    #[inline]
    pub fn read_in(&self, places: &Places, stream: &Stream) -> Result<Array> {
        self.refresh(places)?;
        self.shared.home.read(places, stream, &self.layout)
    }

    #[inline]
    fn stale_link(&self) -> Option<&Link> {
        self.shared.link.as_deref().filter(|link| {
            let version = link.origin.shared.home.version();
            version.is_none() || version != *link.seen.lock()
        })
    }

    #[inline]
    pub(crate) fn refresh(&self, places: &Places) -> Result<()> {
        let Some(link) = self.stale_link() else { return Ok(()) };
        let version = link.origin.shared.home.version();
        let gathered = link.origin.gather(places, &link.subscripts)?;
        let stream = places.within(gathered.context());
        if !self.shared.home.replace(Ok(gathered.clone().into_own(&stream)?))? {
            let mut copy = |own: &Stream, whole: &Array| whole.store(own, Operand::Array(&gathered));
            self.shared.home.write_in(places, &stream, None, &mut copy)?;
        }
        *link.seen.lock() = version;
        Ok(())
    }

    /// The element at such an offset, if it can be had with no work.
    #[inline]
    pub fn peek(&self, offset: u64) -> Option<Element> {
        self.stale_link().is_none().then(|| self.shared.home.peek(offset))?
    }

    /// Waits for the element of an array that has one. An index view fetches that alone, so that a loop which writes
    /// its elements does not gather them all at each turn.
    pub fn item(&self, places: &Places) -> Result<Element> {
        if let Some(link) = self.stale_link() {
            return link.origin.gather(places, &[Subscript::Array(self.positions(places, link)?)]).and_then(|one| {
                let stream = places.within(one.context());
                one.item(&stream)
            });
        }
        let stream = self.shared.home.place_for(places, 1)?;
        self.shared.home.whole_in(places, &stream)?.seen_as(&self.layout)?.item(&stream)
    }

    /// The view, if strides can describe it.
    pub(crate) fn strided(&self, places: &Places, subscripts: &[Subscript]) -> Result<Option<Self>> {
        if subscripts.iter().any(|subscript| subscript.count().is_some()) {
            return Ok(None);
        }
        let outline = self.outline(places)?;
        let stream = places.within(outline.context());
        let view = outline.view_of(&stream, &indices_in(places, &stream, subscripts)?)?;
        Ok(view.map(|view| self.with_layout(view.layout())))
    }

    /// About how many elements the subscripts choose.
    pub(crate) fn size_of(&self, places: &Places, subscripts: &[Subscript]) -> u64 {
        let listed = subscripts.iter().filter_map(Subscript::count).fold(1, u64::saturating_mul);
        let first = Index::Interval(Interval { first: None, last: Some(0), excludes_last: false, step: 1 });
        let unlisted =
            |one: &Subscript| if one.count().is_some() { Subscript::Plain(first.clone()) } else { one.clone() };
        match subscripts {
            [one] if one.count().is_some() => listed,
            _ => match self.strided(places, &subscripts.iter().map(unlisted).collect::<SmallVec<[_; 4]>>()) {
                Ok(Some(view)) => view.size().saturating_mul(listed),
                _ => self.size(),
            },
        }
    }

    pub(crate) fn gather(&self, places: &Places, subscripts: &[Subscript]) -> Result<Array> {
        self.refresh(places)?;
        let stream = self.shared.home.place_for(places, self.size_of(places, subscripts))?;
        let own = self.shared.home.whole_in(places, &stream)?.seen_as(&self.layout)?;
        if let [Subscript::Plain(Index::All)] = subscripts {
            return own.cast(&stream, own.dtype())?.reshape(&[own.size()]);
        }
        match own.select(&stream, &indices_in(places, &stream, subscripts)?)? {
            Selected::Array(gathered) => Ok(gathered),
            Selected::View(view) => view.cast(&stream, view.dtype()),
            Selected::Element(Element { dtype, bytes }) => Array::full(&stream, &[], dtype.read(&bytes).into(), dtype),
        }
    }

    /// For an index view, where its elements are in the origin.
    pub(crate) fn positions(&self, places: &Places, link: &Link) -> Result<Self> {
        let known = link.positions.lock().clone();
        let all = known.map_or_else(|| link.find_positions(places), Ok)?;
        Ok(all.with_layout(&self.layout))
    }
}

impl Link {
    fn find_positions(&self, places: &Places) -> Result<Roaming> {
        let stream = places.for_work(self.origin.size_of(places, &self.subscripts))?;
        let every = Roaming::adopt(places, Array::positions(&stream, self.origin.shape())?)?;
        let positions = Roaming::adopt(places, every.gather(places, &self.subscripts)?)?;
        Ok(self.positions.lock().insert(positions).clone())
    }
}
