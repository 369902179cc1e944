//! The `Device` enum, which says whether an array is in main memory or on a GPU.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result, error};

/// Where an array lives. MXNet calls this a context.
///
/// Every CPU device is the same memory, so their arrays mix freely; the number is only a label.
///
/// ```
/// # use ndweave_layout::Device;
/// assert_eq!("gpu(1)".parse(), Ok(Device::Gpu(1)));
/// assert_eq!(Device::default().to_string(), "cpu(0)");
/// assert!(Device::Cpu(3).is_host());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// Main memory.
    Cpu(u32),
    /// The memory of a GPU.
    Gpu(u32),
    /// MXNet's `cpu_pinned`: main memory, which is page-locked once a GPU is in use.
    CpuPinned(u32),
    /// MXNet's `cpu_shared`. Ordinary main memory here.
    CpuShared(u32),
}

impl Device {
    /// Whether the device's memory is main memory.
    #[inline]
    pub fn is_host(self) -> bool {
        match self {
            Self::Cpu(_) | Self::CpuPinned(_) | Self::CpuShared(_) => true,
            Self::Gpu(_) => false,
        }
    }

    /// MXNet's number for the type of device, and the device's own number.
    #[doc(hidden)]
    pub fn to_codes(self) -> (u32, u32) {
        match self {
            Self::Cpu(id) => (1, id),
            Self::Gpu(id) => (2, id),
            Self::CpuPinned(id) => (3, id),
            Self::CpuShared(id) => (5, id),
        }
    }

    /// The inverse of [`Device::to_codes`].
    #[doc(hidden)]
    pub fn from_codes(kind: u32, id: u32) -> Option<Self> {
        Self::each_kind(id).find(|device| device.to_codes().0 == kind)
    }

    fn each_kind(id: u32) -> impl Iterator<Item = Self> {
        [
            Self::Cpu(id),
            Self::Gpu(id),
            Self::CpuPinned(id),
            Self::CpuShared(id),
        ]
        .into_iter()
    }

    fn kind_name(self) -> &'static str {
        match self {
            Self::Cpu(_) => "cpu",
            Self::Gpu(_) => "gpu",
            Self::CpuPinned(_) => "cpu_pinned",
            Self::CpuShared(_) => "cpu_shared",
        }
    }
}

impl Default for Device {
    fn default() -> Self {
        Self::Cpu(0)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({})", self.kind_name(), self.to_codes().1)
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (kind, id) = text.strip_suffix(')')?.split_once('(')?;
            Self::each_kind(id.parse().ok()?).find(|device| device.kind_name() == kind)
        };
        parse().ok_or_else(|| error!(Value, "{text:?} is not a device such as cpu(0) or gpu(1)"))
    }
}
