//! Turns the core's errors into Ruby exceptions.

use magnus::error::IntoError;
use magnus::value::ReprValue;
use magnus::{Ruby, Value};
use sgc_cuda::Error;

use super::{calls, interrupt};

pub type Result<T> = std::result::Result<T, Raise>;

/// The error of a bound method.
#[derive(Debug)]
pub enum Raise {
    Core(Error),
    Ruby(magnus::Error),
}

impl Raise {
    /// Adds to the message of an error of ours. An exception from Ruby code is left as it is.
    pub fn reworded(self, reword: impl FnOnce(&str) -> String) -> Self {
        match self {
            Self::Core(error) => Self::Core(error.reworded(reword)),
            other => other,
        }
    }
}

impl From<Error> for Raise {
    fn from(error: Error) -> Self {
        Self::Core(error)
    }
}

impl From<magnus::Error> for Raise {
    fn from(error: magnus::Error) -> Self {
        Self::Ruby(error)
    }
}

impl IntoError for Raise {
    fn into_error(self, ruby: &Ruby) -> magnus::Error {
        match self {
            Self::Ruby(error) => error,
            Self::Core(error) => exception(ruby, error).unwrap_or_else(|error| error),
        }
    }
}

fn exception(ruby: &Ruby, error: Error) -> std::result::Result<magnus::Error, magnus::Error> {
    Ok(match error {
        Error::Cuda { status, message } => calls::status_error(ruby, status, message)?.into(),
        Error::Compile { message, log } => calls::compile_error(ruby, message, log)?.into(),
        Error::Argument(message) => magnus::Error::new(ruby.exception_arg_error(), message),
        Error::Type(message) => magnus::Error::new(ruby.exception_type_error(), message),
        Error::Range(message) => magnus::Error::new(ruby.exception_range_error(), message),
        Error::Index(message) => magnus::Error::new(ruby.exception_index_error(), message),
        Error::Named { class, message } => magnus::Error::new(calls::exception_class(ruby, class)?, message),
        Error::Interrupted => {
            interrupt::take().unwrap_or_else(|| magnus::Error::new(ruby.exception_interrupt(), "interrupted"))
        }
    })
}

/// Names a value in a message, without running code of its own or printing much.
pub fn describe(value: Value) -> String {
    let ruby = Ruby::get_with(value);
    let plain = [ruby.class_nil_class(), ruby.class_true_class(), ruby.class_false_class()];
    if plain.into_iter().any(|class| value.is_kind_of(class)) {
        return value.inspect();
    }
    let class = value.class().inspect();
    let short = [ruby.class_integer(), ruby.class_float(), ruby.class_symbol()];
    match short.into_iter().any(|class| value.is_kind_of(class)).then(|| value.inspect()) {
        Some(text) if text.len() <= 40 => format!("{text} ({class})"),
        _ => format!("{} {class}", if class.starts_with(['A', 'E', 'I', 'O', 'U']) { "an" } else { "a" }),
    }
}

/// The `TypeError` for a value that is not what was wanted.
pub fn expected(wanted: &str, value: Value) -> Raise {
    Error::Type(format!("expected {wanted}, got {}", describe(value))).into()
}
