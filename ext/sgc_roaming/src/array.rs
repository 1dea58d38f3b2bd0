//! A layout over a home, and the views that indices give.
//!
//! An *index view* has a home of its own, with the elements that were chosen, and a link to the array that they came
//! from. It gathers them again if that has changed, and passes writes on to it.

use std::sync::Arc;

use sgc_array::{Array, Element, Index, Interval, Layout, Operand, Operation, Selected, broadcast, checked_size};
use sgc_cuda::sync::Lock;
use sgc_cuda::{DType, Error, Fit, Number, Result, Stream};
use smallvec::SmallVec;

use crate::home::Home;
use crate::places::Places;

#[derive(Clone)]
pub struct Roaming {
    shared: Arc<Shared>,
    layout: Layout,
}

struct Shared {
    home: Home,
    link: Option<Box<Link>>,
}

struct Link {
    /// It is no index view itself.
    origin: Roaming,
    subscripts: Vec<Subscript>,
    /// The origin's version when the elements were last gathered.
    seen: Lock<Option<u64>>,
    /// The row-major position of each element in the origin, once those have been needed.
    positions: Lock<Option<Roaming>>,
}

/// One argument of `[]`.
#[derive(Clone)]
pub enum Subscript {
    Plain(Index),
    /// Positions, or a mask.
    Array(Roaming),
}

/// An operand.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Array(&'a Roaming),
    Number(Number),
}

impl Source<'_> {
    /// Lets `work` use it on a stream.
    #[inline]
    fn with<T>(self, places: &Places, stream: &Stream, work: impl FnOnce(Operand) -> Result<T>) -> Result<T> {
        match self {
            Self::Array(array) => work(Operand::Array(&array.read_in(places, stream)?)),
            Self::Number(number) => work(Operand::Number(number)),
        }
    }
}

impl Subscript {
    /// The number of elements in a list or a mask.
    fn count(&self) -> Option<u64> {
        match self {
            Self::Plain(Index::List(list)) => Some(list.len() as u64),
            Self::Plain(_) => None,
            Self::Array(array) => Some(array.size()),
        }
    }
}

fn indices_in(places: &Places, stream: &Stream, subscripts: &[Subscript]) -> Result<SmallVec<[Index; 4]>> {
    let index = |subscript: &Subscript| match subscript {
        Subscript::Plain(index) => Ok(index.clone()),
        Subscript::Array(array) => Ok(Index::Array(Box::new(array.read_in(places, stream)?))),
    };
    subscripts.iter().map(index).collect()
}

impl Roaming {
    /// It takes the array's memory for its own, or a copy if another has that.
    #[inline]
    pub fn adopt(places: &Places, array: Array) -> Result<Self> {
        let stream = places.within(array.context());
        Ok(Self::over(Home::of(array.into_own(&stream)?), None))
    }

    /// It is in no place until it is used.
    pub fn constant(shape: &[u64], dtype: DType, number: Number) -> Result<Self> {
        let number = dtype.read(&number.bytes(dtype, Fit::Cast)?).into();
        Ok(Self::over(Home::constant(dtype, shape.into(), checked_size(shape)?, number), None))
    }

    #[inline]
    fn over(home: Home, link: Option<Box<Link>>) -> Self {
        Self { layout: Layout::contiguous(&home.shape), shared: Arc::new(Shared { home, link }) }
    }

    fn with_layout(&self, layout: &Layout) -> Self {
        Self { shared: self.shared.clone(), layout: layout.clone() }
    }

    pub fn dtype(&self) -> DType {
        self.shared.home.dtype
    }

    pub fn shape(&self) -> &[u64] {
        &self.layout.shape
    }

    pub fn size(&self) -> u64 {
        self.layout.size()
    }

    pub fn is_contiguous(&self) -> bool {
        self.shared.link.is_none() && self.layout.is_contiguous()
    }

    fn is_whole(&self) -> bool {
        self.layout.is_contiguous() && self.size() == self.shared.home.size
    }

    /// Lets go of the elements, for this array and all its views.
    pub fn free(&self) {
        self.shared.home.free();
    }

    /// An array with this layout, of which to make views. Its elements may be out of date.
    pub fn outline(&self, places: &Places) -> Result<Array> {
        self.shared.home.anywhere(places, &self.layout)
    }

    /// The view that has the layout of a view of the [`Self::outline`].
    pub fn view(&self, outline: &Array, view: &Array) -> Result<Self> {
        let (span, size) = (view.layout().span(), self.shared.home.size);
        if view.shares_memory_with(outline) && (view.size() == 0 || *span.end() < size) {
            return Ok(self.with_layout(view.layout()));
        }
        Err(Error::Argument("that is not a view of this array".into()))
    }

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
    fn refresh(&self, places: &Places) -> Result<()> {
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

    /// A new array of an element-wise operation on this one and another operand.
    #[inline]
    pub fn apply(&self, places: &Places, operation: Operation, other: Option<Source>) -> Result<Self> {
        let size = match other {
            Some(Source::Array(other)) if other.shape() != self.shape() => {
                broadcast(self.shape(), other.shape())?.iter().product()
            }
            _ => self.size(),
        };
        let stream = places.for_work(size)?;
        let own = self.read_in(places, &stream)?;
        let apply = |other: Operand| Array::apply(&stream, operation, &[Operand::Array(&own), other]);
        let result = match other {
            Some(other) => other.with(places, &stream, apply)?,
            None => Array::apply(&stream, operation, &[Operand::Array(&own)])?,
        };
        Ok(Self::over(Home::of(result.into_own(&stream)?), None))
    }

    /// The product of two arrays that have axes: an element for two vectors.
    pub fn dot(&self, places: &Places, other: &Self, tf32: bool) -> Result<Result<Self, Element>> {
        let rows = self.size() / self.shape().last().map_or(1, |&inner| inner.max(1));
        let columns = if let [.., _, columns] = other.shape() { *columns } else { 1 };
        let stream = places.for_work(rows.saturating_mul(columns).max(self.size()).max(other.size()))?;
        match self.read_in(places, &stream)?.dot(&stream, &other.read_in(places, &stream)?, tf32)? {
            Selected::Element(element) => Ok(Err(element)),
            Selected::Array(product) | Selected::View(product) => Self::adopt(places, product).map(Ok),
        }
    }

    /// A view with the axes in reverse order.
    #[must_use]
    pub fn transpose(&self) -> Self {
        let mut view = self.clone();
        view.layout.shape.reverse();
        view.layout.strides.reverse();
        view
    }

    /// Where the element lies that one index, or an index for each axis, names.
    #[inline]
    pub fn offset_at(&self, indices: &[i64]) -> Option<u64> {
        self.layout.offset_at(indices)
    }

    /// The element at such an offset, if it can be had with no work.
    #[inline]
    pub fn peek(&self, offset: u64) -> Option<Element> {
        self.stale_link().is_none().then(|| self.shared.home.peek(offset))?
    }

    /// Writes it likewise, and gives whether it has.
    #[inline]
    pub fn poke(&self, offset: u64, number: Number) -> bool {
        let poke = |bytes| self.shared.home.poke(offset, &bytes);
        self.shared.link.is_none() && number.bytes(self.dtype(), Fit::Cast).is_ok_and(poke)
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

    /// A view of what the subscripts choose. One element is a view with no axes.
    pub fn select(&self, places: &Places, subscripts: &[Subscript]) -> Result<Self> {
        if let Some(view) = self.strided(places, subscripts)? {
            return Ok(view);
        }
        let version = self.shared.link.as_ref().map_or(self, |link| &link.origin).shared.home.version();
        let home = Home::of(self.gather(places, subscripts).and_then(|gathered| {
            let stream = places.within(gathered.context());
            gathered.into_own(&stream)
        })?);
        // Later changes to an index array must not move the view.
        let fixed = |subscript: &Subscript| match subscript {
            Subscript::Array(array) => array.copy(places).map(Subscript::Array),
            plain => Ok(plain.clone()),
        };
        let (origin, subscripts) = match &self.shared.link {
            Some(link) => {
                let positions = self.positions(places, link)?.gather(places, subscripts)?;
                (link.origin.clone(), vec![Subscript::Array(Self::adopt(places, positions)?)])
            }
            None => (self.clone(), subscripts.iter().map(fixed).collect::<Result<_>>()?),
        };
        let link = Link { origin, subscripts, seen: Lock::new(version), positions: Lock::new(None) };
        Ok(Self::over(home, Some(Box::new(link))))
    }

    pub fn copy(&self, places: &Places) -> Result<Self> {
        let stream = places.for_work(self.size())?;
        Self::adopt(places, self.read_in(places, &stream)?.cast(&stream, self.dtype())?)
    }

    /// The view, if strides can describe it.
    fn strided(&self, places: &Places, subscripts: &[Subscript]) -> Result<Option<Self>> {
        if subscripts.iter().any(|subscript| subscript.count().is_some()) {
            return Ok(None);
        }
        let outline = self.outline(places)?;
        let stream = places.within(outline.context());
        let view = outline.view_of(&stream, &indices_in(places, &stream, subscripts)?)?;
        Ok(view.map(|view| self.with_layout(view.layout())))
    }

    /// About how many elements the subscripts choose.
    fn size_of(&self, places: &Places, subscripts: &[Subscript]) -> u64 {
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

    fn gather(&self, places: &Places, subscripts: &[Subscript]) -> Result<Array> {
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
    fn positions(&self, places: &Places, link: &Link) -> Result<Self> {
        let known = link.positions.lock().clone();
        let all = known.map_or_else(|| link.find_positions(places), Ok)?;
        Ok(all.with_layout(&self.layout))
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
        self.shared.home.whole_in(places, &stream)?.seen_as(&self.layout)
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
