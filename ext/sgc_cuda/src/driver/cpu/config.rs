//! The environment variables that shape the CPU device. They are read once, on first use.

use crate::{Error, Result, status};

const MOST_DEVICES: i32 = 64;

#[derive(Clone, Copy, Debug)]
pub struct Config {
    pub devices: i32,
    /// Bytes of memory on each device.
    pub memory: u64,
    pub check_races: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self { devices: 1, memory: 8 << 30, check_races: true }
    }
}

impl Config {
    pub fn from_env() -> Result<Self> {
        let default = Self::default();
        let count = |text: &str| text.parse().ok().filter(|count| (1..=MOST_DEVICES).contains(count));
        Ok(Self {
            devices: read("SGC_CPU_DEVICES", &format!("a number from 1 to {MOST_DEVICES}"), count)?
                .unwrap_or(default.devices),
            memory: read("SGC_CPU_MEMORY", "a size such as 1048576, 512M or 16G", size)?.unwrap_or(default.memory),
            check_races: read("SGC_CPU_RACE_CHECK", "0 or 1", switch)?.unwrap_or(default.check_races),
        })
    }

    pub fn check_device(&self, device: i32) -> Result<()> {
        if (0..self.devices).contains(&device) {
            return Ok(());
        }
        let message = format!("there is no CPU device {device}; SGC_CPU_DEVICES is {}", self.devices);
        Err(Error::cuda(status::INVALID_DEVICE, message))
    }
}

fn read<T>(name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
    let Some(value) = std::env::var_os(name).filter(|value| !value.is_empty()) else { return Ok(None) };
    let parsed = value.to_str().and_then(|text| parse(&text.trim().to_ascii_lowercase()));
    parsed.map(Some).ok_or_else(|| Error::Argument(format!("{name} must be {expected}, not {value:?}")))
}

fn size(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let shift = match unit.trim_start() {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        _ => return None,
    };
    number.parse::<u64>().ok()?.checked_mul(1 << shift).filter(|bytes| (1..1 << 48).contains(bytes))
}

fn switch(text: &str) -> Option<bool> {
    match text {
        "1" | "on" | "true" | "yes" => Some(true),
        "0" | "off" | "false" | "no" => Some(false),
        _ => None,
    }
}
