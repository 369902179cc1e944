//! Finding an NVRTC and a cuBLAS that suit the driver, in Python's packages or on the system.
//!
//! `cudarc` would take the first that the system's loader knows, whatever its version. So it gives
//! only the types here, and the functions come from the library that was chosen.

use std::ffi::c_int;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use libloading::Library;
use ndweave_layout::{Result, error};

use super::{NEWEST_VERSION, OLDEST_VERSION};

static PACKAGES: OnceLock<Vec<PathBuf>> = OnceLock::new();

/// Names the folders in which NVIDIA's Python packages may be installed. The first call counts.
pub fn search_packages_in(folders: Vec<PathBuf>) {
    PACKAGES.get_or_init(|| folders);
}

/// Declares a table of a library's functions. The compiler holds each to `cudarc`'s signature.
macro_rules! functions {
    ($Table:ident -> $Status:ty { $($name:ident($($argument:ty),*);)* }) => {
        #[allow(non_snake_case)]
        struct $Table {
            $($name: unsafe extern "C" fn($($argument),*) -> $Status,)*
        }

        $(const _: unsafe fn($($argument),*) -> $Status = sys::$name;)*

        impl $Table {
            fn look_up(library: &'static libloading::Library) -> Option<Self> {
                // SAFETY: these are the functions' types, and the library is never unloaded.
                unsafe { Some(Self { $($name: *library.get(stringify!($name)).ok()?,)* }) }
            }
        }
    };
}
pub(super) use functions;

/// A library whose functions are a `T`.
pub(super) struct Wanted<T> {
    /// For messages.
    pub title: &'static str,
    /// As in `libNAME.so.12`.
    pub name: &'static str,
    /// Its folder in the packages for CUDA 12. Those for CUDA 13 share one.
    pub package: &'static str,
    /// How the name starts of a library beside it that it needs.
    pub companion: &'static str,
    pub look_up: fn(&'static Library) -> Option<T>,
    /// The major version of CUDA that it belongs to.
    pub version: fn(&T) -> Result<c_int>,
}

/// Loads a library for good.
fn load(path: &Path) -> Option<&'static Library> {
    // SAFETY: NVIDIA's libraries are made to be loaded, and this one is never unloaded.
    let library = unsafe { Library::new(path) }.ok()?;
    Some(Box::leak(Box::new(library)))
}

impl<T> Wanted<T> {
    /// The functions of the first candidate that is neither too old nor newer than the driver.
    pub fn find(&self) -> Result<T> {
        let (Self { title, name, .. }, driver) = (self, super::start()?.version);
        let versions = (OLDEST_VERSION..=driver.min(NEWEST_VERSION)).rev();
        let mut paths = vec![PathBuf::from(format!("lib{name}.so"))];
        paths.extend(versions.clone().flat_map(|version| self.paths(version)));
        let mut passed_over = String::new();
        for path in paths {
            self.load_companions(&path);
            let Some(library) = load(&path) else { continue };
            let known =
                (self.look_up)(library).and_then(|it| Some(((self.version)(&it).ok()?, it)));
            let fault = match known {
                Some((version, functions)) if (OLDEST_VERSION..=driver).contains(&version) => {
                    return Ok(functions);
                }
                Some((version, _)) => format!("is of CUDA {version}"),
                None => "is too old".into(),
            };
            passed_over += &format!("; {} {fault}", path.display());
        }
        let files: Vec<_> = versions.map(|it| format!("lib{name}.so.{it}")).collect();
        Err(error!(
            Device,
            "{title} for a driver of CUDA {driver} ({}) was not found{passed_over}. Run `pip install \
             ndweave[cuda]`, or install such a version of CUDA and set CUDA_HOME.",
            files.join(" or ")
        ))
    }

    /// The files of one version that exist, and then its bare name, for the system's loader.
    fn paths(&self, version: c_int) -> Vec<PathBuf> {
        let file = format!("lib{}.so.{version}", self.name);
        let package = if version == 12 { self.package } else { "cu13" };
        let packages = PACKAGES.get().into_iter().flatten();
        let packages = packages.map(|folder| folder.join(format!("nvidia/{package}/lib")));
        let toolkits = ["CUDA_HOME", "CUDA_PATH"].map(std::env::var_os);
        let toolkits = (toolkits.into_iter().flatten().map(PathBuf::from))
            .chain(["/usr/local/cuda".into()])
            .flat_map(|root| ["lib64", "lib"].map(|folder| root.join(folder)));
        let paths = packages.chain(toolkits).map(|folder| folder.join(&file));
        let existing = paths.filter(|path| path.exists());
        existing.chain([PathBuf::from(&file)]).collect()
    }

    /// Some releases do not look beside themselves. A bare name has no folder to read.
    fn load_companions(&self, path: &Path) {
        let entries = path.parent().and_then(|folder| folder.read_dir().ok());
        for entry in entries.into_iter().flatten().flatten() {
            if (entry.file_name().to_string_lossy()).starts_with(self.companion) {
                load(&entry.path());
            }
        }
    }
}
