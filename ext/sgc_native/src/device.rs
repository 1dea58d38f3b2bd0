//! `CUDevice`.

use magnus::{Integer, Module, Object, Ruby, Value, function, method};
use sgc_cuda::{Context, Device, Error, status};

use crate::support::error::{Result, describe, expected};
use crate::support::handle::{Handle, define_handle};
use crate::support::{classes, scalar};

#[derive(Default)]
#[magnus::wrap(class = "SGC::CU::CUDevice", free_immediately)]
pub struct RbDevice(Handle<Device>);

impl RbDevice {
    pub fn of(device: Device) -> Self {
        Self(Handle::of(device))
    }

    pub fn get(&self) -> Result<Device> {
        let empty = || Error::cuda(status::INVALID_DEVICE, "this CUDevice is an empty handle; use CUDevice.get").into();
        self.0.peek().ok_or_else(empty)
    }

    fn attribute(&self, attribute: Value) -> Result<i32> {
        Ok(self.get()?.attribute(scalar::number(attribute, "a device attribute")?)?)
    }

    fn set_flags(&self, flags: Value) -> Result<()> {
        Ok(self.get()?.set_flags(scalar::number(flags, "flags")?)?)
    }
}

pub fn numbered(ordinal: Value) -> Result<Device> {
    let integer = Integer::from_value(ordinal).ok_or_else(|| expected("a device's number", ordinal))?;
    let missing = |_| Error::cuda(status::INVALID_DEVICE, format!("there is no device {}", describe(ordinal)));
    Ok(Device::get(integer.to_i32().map_err(missing)?)?)
}

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let native = classes::native(ruby)?;
    native.define_singleton_method("gpu?", function!(|| -> Result<_> { Ok(sgc_cuda::gpu_selected()?) }, 0))?;
    native.define_singleton_method(
        "driver_version",
        function!(|| -> Result<_> { Ok(sgc_cuda::driver::version()?) }, 0),
    )?;
    native.define_singleton_method("device_count", function!(|| -> Result<_> { Ok(Device::count()?) }, 0))?;
    native.define_singleton_method("device", function!(|ordinal| numbered(ordinal).map(RbDevice::of), 1))?;

    let class = define_handle!(ruby, "CUDevice", RbDevice);
    class.define_private_method("native_ordinal", method!(|this: &RbDevice| this.get().map(Device::ordinal), 0))?;
    class
        .define_private_method("native_name", method!(|this: &RbDevice| -> Result<_> { Ok(this.get()?.name()?) }, 0))?;
    class.define_private_method("native_attribute", method!(RbDevice::attribute, 1))?;
    class.define_private_method("native_set_flags", method!(RbDevice::set_flags, 1))?;
    native.define_singleton_method(
        "device_memory",
        function!(|this: &RbDevice| -> Result<_> { Ok(this.get()?.total_memory()?) }, 1),
    )?;
    native.define_singleton_method("device_peer?", function!(can_access_peer, 2))?;
    class.define_private_method(
        "native_reset",
        method!(|this: &RbDevice| -> Result<_> { Ok(Context::reset_primary(this.get()?)?) }, 0),
    )
}

fn can_access_peer(device: &RbDevice, peer: &RbDevice) -> Result<bool> {
    Ok(device.get()?.can_access_peer(peer.get()?)?)
}
