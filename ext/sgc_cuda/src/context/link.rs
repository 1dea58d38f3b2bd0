//! The way from a context to its driver, which every call takes.

use super::gate::{Gate, Pass};
use crate::driver::{self, Driver, RawContext};
use crate::host::{self, Caller};
use crate::{Device, Error, Result, fork, status};

pub struct Link {
    driver: &'static dyn Driver,
    pub raw: RawContext,
    pub device: Device,
    pub primary: bool,
    pub gpu: bool,
    generation: u32,
    gate: Gate,
}

impl Link {
    /// Makes a context with these flags or, without any, retains the device's primary one.
    pub fn open(device: Device, flags: Option<u32>) -> Result<Self> {
        let driver = driver::chosen()?;
        let raw = driver.context_create(device.ordinal(), flags)?;
        let (primary, gpu) = (flags.is_none(), driver.is_gpu());
        Ok(Self { driver, raw, device, primary, gpu, generation: fork::generation(), gate: Gate::new() })
    }

    pub fn of_host() -> Result<Self> {
        let driver = driver::of_host();
        let (raw, generation) = (driver.context_create(0, Some(0))?, fork::generation());
        Ok(Self { driver, raw, device: Device::HOST, primary: false, gpu: false, generation, gate: Gate::new() })
    }

    /// Waits for the calls under way, and has the driver destroy the context. Gives nothing if it is closed already.
    pub fn close(&self) -> Option<Result<()>> {
        let primary_of = self.primary.then_some(self.device.ordinal());
        self.gate.close().then(|| self.driver.context_destroy(self.raw, primary_of))
    }

    #[inline]
    pub fn is_alive(&self) -> bool {
        self.gate.is_open() && !self.is_forked()
    }

    /// Whether it is a GPU's, in a child of the process that made it.
    #[inline]
    pub fn is_forked(&self) -> bool {
        self.gpu && self.generation != fork::generation()
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.is_alive() { Ok(()) } else { Err(self.gone()) }
    }

    #[cold]
    pub fn gone(&self) -> Error {
        if self.is_forked() {
            return driver::forked();
        }
        let how = if self.primary { "was reset" } else { "was destroyed" };
        let message = format!("the context {how}, and all that was in it; make the object again");
        Error::cuda(status::INVALID_CONTEXT, message)
    }

    /// The driver without a pass, for a call that does not name the context.
    #[inline]
    pub fn lasting_driver(&self) -> &dyn Driver {
        self.driver
    }

    /// Keeps the context from being destroyed while the pass lives.
    #[inline(always)]
    pub fn enter(&self) -> Result<Pass<'_>> {
        self.gate.enter().filter(|_| !self.is_forked()).ok_or_else(|| self.gone())
    }

    #[inline(always)]
    pub fn call<T>(&self, call: impl FnOnce(&dyn Driver, RawContext) -> Result<T>) -> Result<T> {
        let _pass = self.enter()?;
        call(self.driver, self.raw)
    }

    /// For a `Drop`, which has no one to tell of a failure. What a dead context held has gone with it.
    pub fn release(&self, release: impl FnOnce(&dyn Driver, RawContext) -> Result<()>) {
        if let Some(_pass) = self.gate.enter().filter(|_| !self.is_forked()) {
            let _ = release(self.driver, self.raw);
        }
    }

    /// Polls until `done`. If the wait is broken off, a device that can stop kernels stops the waiter's own.
    pub fn wait_until(&self, done: impl FnMut() -> Result<bool> + Send) -> Result<()> {
        let outcome = host::poll(done);
        if !self.gpu && matches!(outcome, Err(Error::Interrupted)) {
            self.abandon(Some(host::caller()));
        }
        outcome
    }

    /// See [`Driver::context_abandon`].
    pub fn abandon(&self, waiter: Option<Caller>) {
        if let Ok(_pass) = self.enter() {
            self.driver.context_abandon(self.raw, waiter);
        }
    }
}
