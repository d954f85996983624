//! Order statistics.

/// The value that this share of `values` lies below.
pub(crate) fn quantile<T: Copy + Into<f64>>(values: &[T], share: f64) -> Option<T> {
    let rank = (share * values.len() as f64) as usize;
    let order = |&a: &T, &b: &T| a.into().total_cmp(&b.into());
    (rank < values.len()).then(|| *values.to_vec().select_nth_unstable_by(rank, order).1)
}
