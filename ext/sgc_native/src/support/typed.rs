//! A quick look inside an object, for the paths where each nanosecond shows.

#![allow(unsafe_code)]

use magnus::rb_sys::{AsRawValue, FromRawValue};
use magnus::{DataType, RTypedData, Range, TypedData, Value};

/// The Rust value in an object, if it is a `T`. Unlike magnus's conversion, it sets up no rescue and makes no exception.
///
/// It borrows from `value`, which keeps the object alive only as long as the collector can see it.
#[inline(always)]
pub fn inside<T: TypedData>(value: &Value) -> Option<&T> {
    let raw = RTypedData::from_value(*value)?.as_raw();
    // A `DataType` is a transparent `rb_data_type_t`. None of ours has another for a parent.
    let data_type = std::ptr::from_ref::<DataType>(T::data_type()).cast::<rb_sys::rb_data_type_t>();
    // SAFETY: it is a live object of typed data.
    if unsafe { rb_sys::RTYPEDDATA_TYPE(raw) } != data_type {
        return None;
    }
    // SAFETY: the type has just been checked, so the data is the `T` that magnus boxed.
    unsafe { rb_sys::RTYPEDDATA_GET_DATA(raw).cast::<T>().as_ref() }
}

/// The two ends of a Range, and whether it excludes the last.
#[inline]
pub fn range_parts(range: Range) -> (Value, Value, bool) {
    let (mut first, mut last, mut excludes_last) = (0, 0, 0);
    // SAFETY: for a Range this sets all three from its fields, and neither calls Ruby nor raises. The Range holds the ends.
    unsafe {
        rb_sys::rb_range_values(range.as_raw(), &mut first, &mut last, &mut excludes_last);
        (Value::from_raw(first), Value::from_raw(last), excludes_last != 0)
    }
}
