//! What each word of a text adds to its score against another.

use foldhash::HashMap;

use super::part::Part;
use crate::{Control, Result, Texts};

/// The words of `ours` that share tokens with `theirs`, each with its share of the score, largest first. Both have a
/// text for each field. A trigram alone says little to a reader, so its part goes to the word that it comes from.
pub(super) fn shares(parts: &[Part], ours: &[&str], theirs: &[&str]) -> Result<Vec<(String, f64)>> {
    let mut found: Vec<(String, f64)> = Vec::new();
    let mut places = HashMap::default();
    for part in parts {
        let words: Vec<&str> = ours[part.field].split_whitespace().collect();
        let mut texts = Texts::default();
        [ours[part.field], theirs[part.field]].iter().chain(&words).try_for_each(|text| texts.push(text))?;
        let counted = part.count_texts(&texts, &Control::default())?;
        let factor = counted.weighted().next().map_or(0.0, |cells| counted.factor(cells));
        let other: HashMap<u32, f64> = counted.vectors().nth(1).into_iter().flatten().collect();
        for (word, cells) in words.iter().zip(counted.weighted().skip(2)) {
            let products = cells.filter_map(|(id, value)| Some(value * factor * other.get(&id)?));
            let place = *places.entry(*word).or_insert(found.len());
            if place == found.len() {
                found.push(((*word).to_owned(), 0.0));
            }
            found[place].1 += products.sum::<f64>();
        }
    }
    found.retain(|(_, product)| *product > 0.0);
    found.sort_by(|a, b| b.1.total_cmp(&a.1));
    let total: f64 = found.iter().map(|(_, product)| product).sum();
    Ok(found.into_iter().map(|(word, product)| (word, product / total)).collect())
}
