//! Every call of a Ruby method, and every lookup of a Ruby constant, that the extension makes.
//!
//! Each may run any Ruby code, raise, and let other threads run. So hold no lock and no borrow of a `RefCell` across
//! one, and do not count afterwards on anything that Ruby code could change.

use std::time::Duration;

use magnus::block::Proc;
use magnus::value::{LazyId, ReprValue};
use magnus::{
    Error, Exception, ExceptionClass, Integer, Module, RArray, RClass, RHash, RModule, RString, Ruby, Value, kwargs,
};

use super::classes;

type Called<T> = Result<T, Error>;

/// A class under `SGC::CU` that Ruby defines.
pub fn cu_class(ruby: &Ruby, name: &str) -> Called<RClass> {
    classes::cu(ruby)?.const_get(name)
}

/// The exception for a status of the driver.
pub fn status_error(ruby: &Ruby, status: u32, message: String) -> Called<Exception> {
    classes::cu(ruby)?.const_get::<_, RModule>("Error")?.funcall("for_status", (status, message))
}

pub fn compile_error(ruby: &Ruby, message: String, log: String) -> Called<Exception> {
    cu_class(ruby, "CUCompileError")?.funcall("new", (message, log))
}

pub fn exception_class(ruby: &Ruby, name: &str) -> Called<ExceptionClass> {
    ruby.class_object().const_get(name)
}

pub fn kernel_error(ruby: &Ruby, message: String, file: String, line: u32) -> Called<Exception> {
    ruby.define_module("SGC")?.const_get::<_, RClass>("KernelError")?.funcall("new", (message, file, line))
}

/// The values that a block captures.
pub fn captured(reader: Proc) -> Called<RArray> {
    static CALL: LazyId = LazyId::new("call");
    reader.funcall(*CALL, ())
}

/// A Proc as a function for kernels.
pub fn kernel_function(ruby: &Ruby, block: Value) -> Called<Value> {
    classes::native(ruby)?.funcall("kernel_function", (block,))
}

/// The seed of a launch that draws random numbers.
pub fn kernel_seed(ruby: &Ruby) -> Called<u64> {
    cu_class(ruby, "DeviceArray")?.funcall("kernel_seed", ())
}

pub fn madison_error_class(ruby: &Ruby) -> Called<ExceptionClass> {
    ruby.class_object().const_get::<_, RModule>("Madison")?.const_get("Error")
}

/// The Symbol of the elements of a class of buffers.
pub fn element_type(class: RClass) -> Called<Value> {
    class.funcall("dtype", ())
}

/// The nearest Float, unless the value is no real number.
pub fn real_number(value: Value) -> Called<Option<f64>> {
    let real = value.is_kind_of(Ruby::get_with(value).class_numeric()) && value.funcall("real?", ())?;
    real.then(|| value.funcall("to_f", ())).transpose()
}

/// The nearest Floats to the parts of a Complex.
pub fn complex_parts(value: Value) -> Called<[f64; 2]> {
    let (real, imaginary) = value.funcall("rectangular", ())?;
    Ok([real, imaginary])
}

/// So many bytes of an IO, or fewer at its end.
pub fn read(io: Value, count: u64) -> Called<Option<RString>> {
    io.funcall("read", (count,))
}

pub fn warn(ruby: &Ruby, message: &str) -> Called<()> {
    ruby.module_kernel().funcall::<_, _, Value>("warn", (message,)).map(drop)
}

/// The nearest Float, without the warning that `to_f` gives for Infinity.
pub fn huge_integer(integer: Integer) -> Called<f64> {
    integer.funcall("fdiv", (1,))
}

/// What an array takes a value for, when it is neither an array nor a plain number.
pub fn array_operand(array: Value, value: Value) -> Called<Value> {
    array.funcall("operand", (value,))
}

/// What an array takes an unusual index for: an array, or the first, last, step and exclusion of a stepped range.
pub fn array_index(array: Value, value: Value) -> Called<Value> {
    array.funcall("index_of", (value,))
}

/// What an array would store for a value. It raises if the array is frozen.
pub fn array_assignable(array: Value, value: Value) -> Called<Value> {
    array.funcall("assignable", (value,))
}

/// The Symbol of the dtype that a class of Numo's stands for, or nil.
pub fn numo_dtype(class: RClass) -> Called<Value> {
    classes::native(&Ruby::get_with(class))?.funcall("numo_dtype", (class,))
}

/// What a Numo array makes of an index that the extension does not know.
pub fn numo_index(array: Value, value: Value) -> Called<Value> {
    array.funcall("plain_index", (value,))
}

/// Has a Numo array work an operator by all of its rules.
pub fn numo_operate(array: Value, operator: &str, other: Value) -> Called<Value> {
    array.funcall("operate", (Ruby::get_with(array).to_symbol(operator), other))
}

/// The same for `[]`.
pub fn numo_select(array: Value, indices: RArray) -> Called<Value> {
    array.funcall("select_carefully", (indices,))
}

/// The same for `[]=`.
pub fn numo_assign(array: Value, indices: RArray, value: Value) -> Called<Value> {
    array.funcall("assign_carefully", (indices, value))
}

/// A `CUStruct`'s bytes, their alignment, and each of its pointers with its offset. None for any other value.
pub fn struct_layout(value: Value) -> Called<Option<(RString, u32, RArray)>> {
    value.respond_to("kernel_layout", true)?.then(|| value.funcall("kernel_layout", ())).transpose()
}

/// The `x`, `y` and `z` of a value that has them, such as a `Dim3`.
pub fn axes(value: Value) -> Called<Option<[Value; 3]>> {
    if !value.respond_to("z", false)? {
        return Ok(None);
    }
    Ok(Some([value.funcall("x", ())?, value.funcall("y", ())?, value.funcall("z", ())?]))
}

/// The `CUStream` inside a stream of the runtime API. None for any other value.
pub fn wrapped_stream(value: Value) -> Called<Option<Value>> {
    value.respond_to("cu_stream", true)?.then(|| value.funcall("cu_stream", ())).transpose()
}

/// Where an object that is not one of our pointers points: another pointer of ours, `[address, size]`, or nil.
pub fn foreign_pointer(ruby: &Ruby, value: Value) -> Called<Value> {
    classes::native(ruby)?.funcall("foreign_pointer", (value,))
}

/// Takes a method away from one object.
pub fn undefine(object: Value, name: &str) -> Called<()> {
    object.funcall::<_, _, Value>("singleton_class", ())?.funcall::<_, _, Value>("undef_method", (name,)).map(drop)
}

/// The keys of a Hash that are not among those known.
pub fn other_keys(hash: RHash, known: RArray) -> Called<Value> {
    hash.funcall::<_, _, Value>("keys", ())?.funcall("-", (known,))
}

pub fn is_ascii(string: RString) -> Called<bool> {
    string.funcall("ascii_only?", ())
}

pub fn report_progress(progress: Proc, done: usize, expected: usize) -> Called<()> {
    progress.call::<_, Value>((done, expected)).map(drop)
}

pub fn collect_garbage(ruby: &Ruby, full: bool) -> Called<()> {
    ruby.module_gc().funcall::<_, _, Value>("start", (kwargs!(ruby, "full_mark" => full),)).map(drop)
}

/// Lets a fiber scheduler run its other fibers.
pub fn sleep_fiber(ruby: &Ruby, scheduler: Value, duration: Duration) -> Called<()> {
    classes::native(ruby)?.funcall::<_, _, Value>("sleep_fiber", (scheduler, duration.as_secs_f64())).map(drop)
}

pub fn threads(ruby: &Ruby) -> Called<RArray> {
    ruby.class_thread().funcall("list", ())
}

/// The `Errno` exception of an error number.
pub fn system_error(ruby: &Ruby, code: i32) -> Called<Exception> {
    ruby.exception_system_call_error().funcall("new", (code,))
}

pub fn parse_integer(ruby: &Ruby, digits: &str) -> Called<Value> {
    ruby.str_new(digits).funcall("to_i", ())
}

/// It raises if the file is closed.
pub fn descriptor(file: magnus::RFile) -> Called<i32> {
    file.funcall("fileno", ())
}
