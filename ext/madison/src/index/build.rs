//! Indexing a table.

use super::schema::Schema;
use super::segment::{Lists, Segment};
use super::store::Column;
use super::table::Table;
use super::weigh::Field;
use crate::rows::check_count;
use crate::{Control, Result, Texts, dense, memory, parallel};

/// Fewer rows than this are searched so quickly that their order does not matter, and are not worth a thread.
const MANY: usize = 1024;

/// Weights are those of `fitted`, or else are taken from the table itself.
pub(super) fn segment(schema: &Schema, table: Table, fitted: Option<&Segment>, control: &Control) -> Result<Segment> {
    check_count(table.len())?;
    control.spend(table.cost())?;
    let (table, mut sorted) = clustered(schema, table, control)?;
    let (mut squares, mut fields) = (vec![0.0; table.len()], vec![0u32; table.len()]);
    let mut parts = Vec::new();
    for (number, field) in Field::all(schema, &[&table], fitted, control)?.into_iter().enumerate() {
        let mut factors = Vec::with_capacity(table.len());
        for ((text, squares), fields) in field.counts.texts(0).zip(&mut squares).zip(&mut fields) {
            control.check()?;
            let factor = field.factor(text);
            field.values(text, factor).for_each(|(_, value)| *squares += value * value);
            *fields |= u32::from(!text.0.is_empty()) << number;
            factors.push(factor);
        }
        parts.push((invert(&field, control)?, factors));
    }
    let inverse_norms = match schema.dimensions {
        0 => squares.into_iter().map(dense::inverse_norm).collect(),
        _ => table.vectors.inverse_norms(control)?,
    };
    let finish = |(lists, factors): (Lists, Vec<f64>)| {
        let units: Vec<f32> =
            factors.iter().zip(&inverse_norms).map(|(factor, inverse)| (factor * inverse) as f32).collect();
        Lists { factors: factors.into(), units: units.into(), ..lists }
    };
    let lists = parts.into_iter().map(finish).collect();
    let mut field_sets = fields.clone();
    field_sets.sort_unstable();
    field_sets.dedup();
    field_sets.shrink_to_fit();

    let Table { ids, columns, vectors, ranks } = table;
    let column = |texts: Texts, sorted: Vec<u32>| Column { strings: texts.into(), sorted: sorted.into() };
    let ids = column(ids, sorted.remove(0));
    sorted.resize(columns.len(), Vec::new());
    Ok(Segment {
        ranks: ranks.into(),
        ids,
        columns: columns.into_iter().zip(sorted).map(|(texts, sorted)| column(texts, sorted)).collect(),
        lists,
        fields: fields.into(),
        field_sets: field_sets.into(),
        inverse_norms: inverse_norms.into(),
        values: vectors.values.into(),
        exponents: vectors.exponents.into(),
    })
}

/// Puts rows with equal values together, by the fields that have the fewest first, so that a filter leaves a few long
/// runs to search. It also gives the rows in the order of the ids, and of each field's values.
fn clustered(schema: &Schema, table: Table, control: &Control) -> Result<(Table, Vec<Vec<u32>>)> {
    let columns: Vec<&Texts> = [&table.ids].into_iter().chain(&table.columns[..schema.fields.len()]).collect();
    if table.len() < MANY {
        let sorted = columns.into_iter().map(sorted).collect();
        return Ok((table, sorted));
    }
    // Each row's value as its place among the distinct ones.
    let coded = parallel::map(columns.into_iter(), |texts| {
        let (order, mut codes) = (sorted(texts), vec![0u32; texts.len()]);
        let runs = order.chunk_by(|&a, &b| texts.get(a as usize) == texts.get(b as usize));
        let distinct = runs.zip(0..).map(|(run, code)| run.iter().for_each(|&row| codes[row as usize] = code)).count();
        control.check().map(|()| (distinct, codes))
    })?;
    let mut keys: Vec<_> = coded.iter().filter(|(distinct, _)| (2..=table.len() / 8).contains(distinct)).collect();
    keys.sort_by_key(|(distinct, _)| *distinct);
    let rows = 0..table.len() as u32;
    let order = keys.iter().rev().fold(rows.clone().collect(), |order: Vec<u32>, (distinct, codes)| {
        by_code(order.iter().copied(), |row| codes[row as usize], *distinct)
    });
    let in_order = |(distinct, codes): &(usize, Vec<u32>)| {
        by_code(rows.clone(), |row| codes[order[row as usize] as usize], *distinct)
    };
    let sorted = coded.iter().map(in_order).collect();
    if keys.is_empty() {
        return Ok((table, sorted));
    }
    let mut moved = Table::new(schema);
    for &row in &order {
        control.check()?;
        moved.push(&table, row as usize, table.ranks[row as usize])?;
    }
    Ok((moved, sorted))
}

/// A stable counting sort.
fn by_code(rows: impl Iterator<Item = u32> + Clone, code: impl Fn(u32) -> u32, codes: usize) -> Vec<u32> {
    let mut next = vec![0u32; codes + 1];
    rows.clone().for_each(|row| next[code(row) as usize + 1] += 1);
    (0..codes).for_each(|code| next[code + 1] += next[code]);
    let mut sorted = vec![0; next[codes] as usize];
    for row in rows {
        let place = &mut next[code(row) as usize];
        sorted[*place as usize] = row;
        *place += 1;
    }
    sorted
}

/// The places of the texts, in the order of their bytes and then of those places.
fn sorted(texts: &Texts) -> Vec<u32> {
    let start = |text: &str| {
        text.bytes().take(8).zip((0..8).rev()).fold(0, |key, (byte, place)| key | u64::from(byte) << (8 * place))
    };
    let mut keys: Vec<(u64, u32)> = texts.iter().map(start).zip(0..).collect();
    keys.sort_unstable();
    for alike in keys.chunk_by_mut(|a, b| a.0 == b.0).filter(|alike| alike.len() > 1) {
        alike.sort_by_key(|&(_, place)| texts.get(place as usize));
    }
    keys.into_iter().map(|(_, place)| place).collect()
}

/// Leaves the factors and units to be filled.
fn invert(field: &Field, control: &Control) -> Result<Lists> {
    let counted = &field.counts;
    let (mut tokens, mut ends, mut next, mut total) = (Texts::default(), Vec::new(), vec![0; counted.tokens.len()], 0);
    for id in sorted(&counted.tokens).into_iter().map(|id| id as usize) {
        tokens.push(counted.tokens.get(id).unwrap_or_default())?;
        next[id] = total as usize;
        total += counted.frequencies[id];
        ends.push(total);
    }
    let (mut rows, mut counts) = (memory::zeroed::<u32>(total as usize)?, memory::zeroed::<u16>(total as usize)?);
    for (row, (ids, occurrences)) in (0..).zip(counted.texts(0)) {
        control.check()?;
        for (&id, &count) in ids.iter().zip(occurrences) {
            let place = &mut next[id as usize];
            (rows[*place], counts[*place]) = (row, count as u16);
            *place += 1;
        }
    }
    let (factors, units) = (Vec::new().into(), Vec::new().into());
    Ok(Lists { tokens: tokens.into(), ends: ends.into(), rows: rows.into(), counts: counts.into(), factors, units })
}
