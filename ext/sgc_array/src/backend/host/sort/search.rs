//! Binary searches of a sorted table.

use std::marker::PhantomData;

use sgc_cuda::DType;

use super::record::Order;
use crate::backend::host::element::{Element, with_bits};
use crate::backend::host::job::{Cut, Job, Memory, Stage};

const TABLE: usize = 0;
const VALUES: usize = 1;
const PLACES: usize = 2;

/// Its operands are the table, the values, and the places, of the dtype `index`.
pub fn job(dtype: DType, index: DType, length: usize, count: usize, after: bool) -> Box<dyn Job> {
    let (order, values, is_wide) = (Order::of(dtype, false), Cut::new(count, 512), index == DType::Int64);
    with_bits!(dtype.size(), K => Box::new(Search::<K> { order, length, values, after, is_wide, keys: PhantomData }))
}

struct Search<K> {
    order: Order,
    length: usize,
    values: Cut,
    after: bool,
    is_wide: bool,
    keys: PhantomData<K>,
}

impl<K: Element> Job for Search<K> {
    fn stage(&self, number: usize) -> Option<Stage> {
        let cost = self.values.size * 3 * (1 + self.length.ilog2() as usize);
        (number == 0).then_some(Stage { items: self.values.count(), cost })
    }

    unsafe fn run(&self, memory: Memory<'_>, _stage: usize, item: usize) {
        // SAFETY: the table has this length, and the run is within the values and is this item's in the places.
        unsafe {
            let table = std::slice::from_raw_parts(memory.at::<K>(TABLE), self.length);
            for at in self.values.run(item) {
                let wanted = u128::from(self.order.key(memory.at::<K>(VALUES).add(at).read())) + u128::from(self.after);
                let place = table.partition_point(|&bits| u128::from(self.order.key(bits)) < wanted);
                match self.is_wide {
                    true => memory.at::<u64>(PLACES).add(at).write(place as u64),
                    false => memory.at::<u32>(PLACES).add(at).write(place as u32),
                }
            }
        }
    }
}
