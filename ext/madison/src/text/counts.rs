//! How often each token occurs in each of some texts.

use foldhash::HashMap;

use super::texts::Texts;
use super::tokens::Tokens;
use crate::draft::{Draft, next_id};
use crate::{Control, Result, parallel};

/// Ids follow the order in which tokens first appear, so nothing depends on how the texts are shared among threads.
pub(crate) struct Counts {
    pub tokens: Texts,
    /// For each token, the number of texts that have it.
    pub frequencies: Vec<u64>,
    /// For each list, runs of its texts. A text's cells are in the order in which their tokens first appear in it.
    pub lists: Vec<Vec<Draft>>,
}

/// A run of texts whose tokens have been counted, under ids of its own.
struct Part {
    draft: Draft,
    tokens: Texts,
    frequencies: Vec<u64>,
}

impl Counts {
    pub fn of(lists: &[&Texts], kind: Tokens, control: &Control) -> Result<Self> {
        let mut lists = lists.iter().map(|texts| count(texts, kind, control)).collect::<Result<Vec<_>>>()?;
        if let [list] = &mut lists[..]
            && list.len() == 1
            && let Some(Part { draft, tokens, frequencies }) = list.pop()
        {
            return Ok(Self { tokens, frequencies, lists: vec![vec![draft]] });
        }
        let (mut tokens, mut frequencies, mut ids) = (Texts::default(), Vec::new(), HashMap::default());
        let mut parts_ids = Vec::new();
        for part in lists.iter().flatten() {
            let mut part_ids = Vec::with_capacity(part.tokens.len());
            for (token, &frequency) in part.tokens.iter().zip(&part.frequencies) {
                control.check()?;
                let id = *ids.entry(token).or_insert(next_id(tokens.len())?);
                if id as usize == tokens.len() {
                    tokens.push(token)?;
                    frequencies.push(0);
                }
                frequencies[id as usize] += frequency;
                part_ids.push(id);
            }
            parts_ids.push(part_ids);
        }
        let jobs: Vec<_> = lists.iter_mut().flatten().zip(parts_ids).collect();
        parallel::map(jobs.into_iter(), |(part, ids)| {
            part.draft.ids.iter_mut().for_each(|id| *id = ids[*id as usize]);
            control.check()
        })?;
        let lists = lists.into_iter().map(|parts| parts.into_iter().map(|part| part.draft).collect()).collect();
        Ok(Self { tokens, frequencies, lists })
    }

    /// The ids and counts of each text of a list.
    pub fn texts(&self, list: usize) -> impl Iterator<Item = (&[u32], &[f64])> {
        self.lists[list].iter().flat_map(|draft| {
            (0..draft.ends.len()).map(|row| (&draft.ids[draft.cells(row)], &draft.values[draft.cells(row)]))
        })
    }
}

/// The weight of a token that `frequency` of so many texts have.
pub(crate) fn weight(texts: usize, frequency: u64) -> f64 {
    ((1 + texts) as f64 / (1 + frequency) as f64).ln() + 1.0
}

fn count(texts: &Texts, kind: Tokens, control: &Control) -> Result<Vec<Part>> {
    // Each further part repeats most of the tokens, which one thread has to merge.
    let parts = match texts.bytesize() >> 17 {
        0 | 1 => 1,
        wanted => wanted.min(parallel::threads()).min(12 + (texts.bytesize() >> 24)),
    };
    parallel::map(parallel::runs(0..texts.len(), texts.len().div_ceil(parts).max(1)), |run| {
        let (mut prepared, mut scratch) = (Texts::default(), String::new());
        for text in texts.iter_range(run) {
            control.check()?;
            kind.prepare(text, &mut scratch);
            prepared.push(&scratch)?;
        }
        let (mut draft, mut tokens, mut ids) = (Draft::default(), Texts::default(), HashMap::default());
        ids.reserve(prepared.bytesize().min(1024));
        for text in prepared.iter() {
            kind.each(text, |token| {
                control.check()?;
                let id = *ids.entry(token).or_insert(next_id(tokens.len())?);
                if id as usize == tokens.len() {
                    tokens.push(token)?;
                }
                draft.add(id, 1.0)
            })?;
            draft.end_row();
        }
        let mut frequencies = vec![0; tokens.len()];
        draft.ids.iter().for_each(|&id| frequencies[id as usize] += 1);
        Ok(Part { draft, tokens, frequencies })
    })
}
