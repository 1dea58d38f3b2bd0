//! New arrays from old: results, copies and views.

use sgc_array::{Array, Element, Operand, Operation, Selected, broadcast};
use sgc_cuda::Result;
use sgc_cuda::sync::Lock;

use crate::handle::{Link, Roaming, Source, Subscript};
use crate::home::Home;
use crate::places::Places;

impl Roaming {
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

    pub fn copy(&self, places: &Places) -> Result<Self> {
        let stream = places.for_work(self.size())?;
        Self::adopt(places, self.read_in(places, &stream)?.cast(&stream, self.dtype())?)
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
}
