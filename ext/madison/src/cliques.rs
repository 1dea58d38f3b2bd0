//! Groups in which every two rows are a pair, by complete linkage.

use foldhash::HashMap;

use crate::{Control, Groups, Result};

/// Goes through the pairs, best first, and joins two groups once every pair between them has been seen.
pub(crate) fn join(mut pairs: Vec<(f32, u32, u32)>, groups: &mut Groups, control: &Control) -> Result<()> {
    pairs.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then((a.1, a.2).cmp(&(b.1, b.2))));
    let mut sizes: HashMap<usize, usize> = HashMap::default();
    // For each group's root, the pairs seen so far between it and each other group.
    let mut seen: HashMap<usize, HashMap<usize, usize>> = HashMap::default();
    for (_, a, b) in pairs {
        control.check()?;
        let (a, b) = (groups.root(a as usize), groups.root(b as usize));
        let [size_a, size_b] = [a, b].map(|root| sizes.get(&root).copied().unwrap_or(1));
        if add(&mut seen, a, b, 1) < size_a * size_b {
            continue;
        }
        groups.join(a, b);
        let (kept, gone) = (a.min(b), a.max(b));
        sizes.insert(kept, size_a + size_b);
        for (other, count) in seen.remove(&gone).unwrap_or_default() {
            seen.entry(other).or_default().remove(&gone);
            if other != kept {
                add(&mut seen, kept, other, count);
            }
        }
    }
    Ok(())
}

/// Gives the new count.
fn add(seen: &mut HashMap<usize, HashMap<usize, usize>>, a: usize, b: usize, more: usize) -> usize {
    *seen.entry(b).or_default().entry(a).or_default() += more;
    let count = seen.entry(a).or_default().entry(b).or_default();
    *count += more;
    *count
}
