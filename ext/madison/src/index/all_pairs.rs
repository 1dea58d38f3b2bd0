//! An index's records as a matrix, so that the engines can compare them all.

use std::sync::Arc;

use super::query::Filter;
use super::snapshot::Snapshot;
use super::table::Table;
use super::weigh::Field;
use crate::draft::{Draft, next_id};
use crate::{Control, Corpus, Error, Queries, Result, Rows, Texts};

/// Records in their order: row `i` has the id at `i`.
pub struct Listing {
    pub ids: Texts,
    pub corpus: Arc<Corpus>,
}

impl Snapshot {
    /// The ids of the records, in their order.
    pub fn ids(&self, control: &Control) -> Result<Texts> {
        control.spend(100 * self.len())?;
        let mut ids = Texts::default();
        for (part, row) in self.in_order(self.places(0..self.parts.len())) {
            ids.push(&String::from_utf8_lossy(self.parts[part].segment.ids.strings.get(row)))?;
        }
        Ok(ids)
    }

    /// The records that pass a filter.
    pub fn listing(&self, filter: &Filter, control: &Control) -> Result<Listing> {
        Ok(self.listings(vec![self.passing(filter, control)?], control)?.remove(0))
    }

    /// The records of another index as queries, under this one's weights; and those here that pass a filter.
    pub fn listing_for(&self, other: &Self, filter: &Filter, control: &Control) -> Result<(Texts, Queries, Listing)> {
        if self.schema != other.schema {
            return Err(Error::Argument("the two indexes differ in their fields, tokens or dimensions".into()));
        }
        let tables = vec![self.passing(filter, control)?, other.passing(filter, control)?];
        let mut listings = self.listings(tables, control)?;
        let (Listing { ids, corpus: queries }, ours) = (listings.remove(1), listings.remove(0));
        if self.schema.dimensions > 0 {
            return Ok((ids, Queries::Alike(queries), ours));
        }
        let columns: foldhash::HashMap<u32, u32> = ours.corpus.rows().ids().iter().copied().zip(0..).collect();
        let map = queries.rows().ids().iter().map(|id| columns.get(id).copied().unwrap_or(u32::MAX)).collect();
        Ok((ids, Queries::Other(queries, map), ours))
    }

    fn passing(&self, filter: &Filter, control: &Control) -> Result<Table> {
        filter.check(self.schema.fields.len())?;
        let passes = |&(part, row): &(usize, usize)| filter.passes(&self.parts[part].segment, row);
        self.table(self.in_order(self.places(0..self.parts.len()).filter(passes)), control)
    }

    /// The first table is the one that will be searched.
    fn listings(&self, tables: Vec<Table>, control: &Control) -> Result<Vec<Listing>> {
        let listing = |ids, rows| Listing { ids, corpus: Arc::new(Corpus::new(rows)) };
        if self.schema.dimensions > 0 {
            return tables
                .into_iter()
                .map(|table| Ok(listing(table.ids, Rows::dense(table.vectors, control)?)))
                .collect();
        }
        let fields = Field::all(&self.schema, &tables.iter().collect::<Vec<_>>(), Some(self.fitted()), control)?;
        let (mut listings, mut sets) = (Vec::new(), Vec::new());
        for (number, table) in tables.into_iter().enumerate() {
            let (mut rows, filled) = join(&fields, number, table.len(), control)?;
            if number == 0 {
                sets = filled.iter().copied().collect::<foldhash::HashSet<u32>>().into_iter().collect();
            }
            if fields.len() > 1 {
                rows = rows.blended(&self.schema.blend(), &filled, &sets);
            }
            listings.push(listing(table.ids, rows));
        }
        Ok(listings)
    }
}

/// The vectors of one of the tables, with each field's tokens in columns of their own; and the fields that each fills.
fn join(fields: &[Field], table: usize, rows: usize, control: &Control) -> Result<(Rows, Vec<u32>)> {
    let id_count = fields.iter().map(|field| field.weights.len()).sum();
    next_id(id_count)?;
    let mut texts: Vec<_> = fields.iter().map(|field| field.counts.texts(table)).collect();
    let (mut draft, mut filled) = (Draft::default(), vec![0; rows]);
    for filled in &mut filled {
        control.check()?;
        let mut first_id = 0;
        for (number, (field, texts)) in fields.iter().zip(&mut texts).enumerate() {
            let text = texts.next().unwrap_or_default();
            field.values(text, field.factor(text)).try_for_each(|(id, value)| draft.add(first_id + id, value))?;
            *filled |= u32::from(!text.0.is_empty()) << number;
            first_id += field.weights.len() as u32;
        }
        draft.end_row();
    }
    Ok((Rows::assemble(&[draft], id_count, control)?, filled))
}
