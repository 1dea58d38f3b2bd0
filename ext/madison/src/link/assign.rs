//! Giving each record at most one partner: the best pair first, then the best of those left, and so on.

/// A query and a candidate, each a class of copies or a record.
#[derive(Clone, Copy)]
pub struct Pair {
    pub query: u32,
    pub candidate: u32,
    pub score: f32,
}

/// Best first, and ties by lower query and then lower candidate.
pub(super) fn rank(pairs: &mut [Pair]) {
    pairs
        .sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then((a.query, a.candidate).cmp(&(b.query, b.candidate))));
}

/// Takes from ranked pairs while both classes have records left, which these count. Gives each pair that is taken, with
/// how many records of each class it links.
pub(super) fn take(pairs: &[Pair], queries_left: &mut [u32], candidates_left: &mut [u32]) -> Vec<(Pair, u32)> {
    let mut taken = Vec::new();
    for pair in pairs {
        let (ours, theirs) = (&mut queries_left[pair.query as usize], &mut candidates_left[pair.candidate as usize]);
        let count = (*ours).min(*theirs);
        if count > 0 {
            *ours -= count;
            *theirs -= count;
            taken.push((*pair, count));
        }
    }
    taken
}
