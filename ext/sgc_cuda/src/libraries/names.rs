//! What each library is called.

use std::path::Path;

use crate::settings::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Library {
    Nvrtc,
    Cublas,
    Cufft,
    Cusolver,
}

impl Library {
    pub const ALL: [Self; 4] = [Self::Nvrtc, Self::Cublas, Self::Cufft, Self::Cusolver];

    pub fn title(self) -> &'static str {
        ["NVRTC", "cuBLAS", "cuFFT", "cuSOLVER"][self as usize]
    }

    /// As in its file's name, and in `sgc-cuda install`.
    pub fn name(self) -> &'static str {
        ["nvrtc", "cublas", "cufft", "cusolver"][self as usize]
    }

    /// The environment variable that names a copy.
    pub fn variable(self) -> String {
        format!("SGC_{}", self.name().to_uppercase())
    }

    /// What that variable holds.
    pub fn chosen(self, settings: &Settings) -> Option<&Path> {
        [&settings.nvrtc, &settings.cublas, &settings.cufft, &settings.cusolver][self as usize].as_deref()
    }

    /// Whether that variable asks to do without it.
    pub fn is_turned_off(self, settings: &Settings) -> bool {
        self.chosen(settings).is_some_and(|value| value.as_os_str() == "none")
    }

    /// How its file's name ends under a major version of CUDA. Two of them are numbered one behind that.
    pub fn suffix(self, major: i32) -> String {
        format!(".so.{}", major - i32::from(matches!(self, Self::Cufft | Self::Cusolver)))
    }

    /// The gem's own folder for it.
    pub(super) fn folder(self) -> &'static str {
        if self == Self::Nvrtc { "nvrtc" } else { "libraries" }
    }

    /// The files beside it that it opens by their bare names, which works only if they are loaded already.
    pub(super) fn companions(self, major: i32) -> Vec<String> {
        let names: &[&str] = match self {
            Self::Nvrtc => return vec![format!("libnvrtc-builtins.so.{major}.*")],
            Self::Cublas => &["cublasLt"],
            Self::Cufft => &["nvJitLink"],
            Self::Cusolver => &["nvJitLink", "cublasLt", "cublas"],
        };
        names.iter().map(|name| format!("lib{name}.so.{major}")).collect()
    }
}
