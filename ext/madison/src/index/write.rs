//! Changing an index. Each change gives a new snapshot, so one that fails or is interrupted has no effect.
//!
//! New records make a segment of their own, and segments of about one size are merged, so a record is indexed a few
//! times over. Once the changes come to a quarter of the records that weights were taken from, all are indexed anew.

use std::sync::Arc;

use foldhash::HashMap;

use super::build;
use super::schema::Schema;
use super::snapshot::{Part, Place, Snapshot};
use super::table::Table;
use crate::{Control, Result};

/// This many segments of one level make one of the next.
const MERGED: usize = 8;

impl Snapshot {
    pub fn new(schema: Schema) -> Result<Self> {
        schema.check()?;
        let table = Table::new(&schema);
        Self::fit(Arc::new(schema), table, &Control::default())
    }

    /// Adds records, each in place of any that has its id.
    pub fn with(&self, records: &Table, control: &Control) -> Result<Self> {
        records.check(&self.schema)?;
        control.spend(records.cost())?;
        let mut next = self.clone();
        // Of an id that comes twice, the first has its place and the last its record, as in a Hash.
        let mut latest: HashMap<&str, usize> = records.ids.iter().zip(0..).collect();
        let mut added = Table::new(&self.schema);
        for id in records.ids.iter() {
            control.check()?;
            let Some(row) = latest.remove(id) else { continue };
            let rank = match self.find(id) {
                Some(place) => next.bury(place),
                None => next.next_rank,
            };
            next.next_rank = next.next_rank.saturating_add(1);
            added.push(records, row, rank)?;
        }
        next.changes = next.changes.saturating_add(added.len() as u64);
        if next.is_due() {
            return next.refit_with(added, control);
        }
        next.parts.push(Part::new(build::segment(&self.schema, added, Some(self.fitted()), control)?));
        next.merged(control)
    }

    pub fn without(&self, id: &str, control: &Control) -> Result<Self> {
        let mut next = self.clone();
        if let Some(place) = self.find(id) {
            next.bury(place);
            next.changes = next.changes.saturating_add(1);
        }
        if next.is_due() { next.refit(control) } else { next.merged(control) }
    }

    /// Takes the tokens' weights from the records now present.
    pub fn refit(&self, control: &Control) -> Result<Self> {
        if self.changes == 0 { Ok(self.clone()) } else { self.refit_with(Table::new(&self.schema), control) }
    }

    fn is_due(&self) -> bool {
        self.changes > self.fitted().len() as u64 / 4
    }

    /// Gives the record's rank.
    fn bury(&mut self, (part, row): Place) -> u64 {
        Arc::make_mut(&mut self.parts[part].dead).add(row);
        self.parts[part].segment.ranks[row]
    }

    fn refit_with(&self, added: Table, control: &Control) -> Result<Self> {
        let table = if self.is_empty() {
            added
        } else {
            let mut table = self.copy(0..self.parts.len(), control)?;
            (0..added.len()).try_for_each(|row| table.push(&added, row, added.ranks[row]))?;
            table
        };
        Self::fit(Arc::clone(&self.schema), table, control)
    }

    fn fit(schema: Arc<Schema>, table: Table, control: &Control) -> Result<Self> {
        let next_rank = table.ranks.iter().max().map_or(0, |rank| rank.saturating_add(1));
        let parts = vec![Part::new(build::segment(&schema, table, None, control)?)];
        Ok(Self { schema, parts, next_rank, changes: 0 })
    }

    fn copy(&self, parts: impl Iterator<Item = usize> + Clone, control: &Control) -> Result<Table> {
        control.spend(parts.clone().map(|part| self.parts[part].segment.cost() / 8).sum())?;
        self.table(self.places(parts), control)
    }

    fn merged(mut self, control: &Control) -> Result<Self> {
        self.keep(|_, part| part.len() > 0);
        let level_of = |part: &Part| part.segment.len().ilog(MERGED);
        for level in 0..=usize::MAX.ilog(MERGED) / 2 {
            let alike: Vec<usize> =
                (1..self.parts.len()).filter(|&part| level_of(&self.parts[part]) == level).collect();
            if alike.len() >= MERGED {
                let table = self.copy(alike.iter().copied(), control)?;
                let merged = build::segment(&self.schema, table, Some(self.fitted()), control)?;
                self.keep(|number, _| !alike.contains(&number));
                self.parts.push(Part::new(merged));
            }
        }
        Ok(self)
    }

    /// Keeps the first part, and each other that is wanted.
    fn keep(&mut self, is_wanted: impl Fn(usize, &Part) -> bool) {
        let mut numbers = 0..;
        self.parts.retain(|part| numbers.next().is_some_and(|number| number == 0 || is_wanted(number, part)));
    }
}
