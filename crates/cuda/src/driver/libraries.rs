//! Finding NVRTC and cuBLAS, in Python's packages or on the system.
//!
//! `cudarc` asks the system's loader for bare names. A library that has been loaded by its path
//! answers to its name from then on, so that is all that needs doing here.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use libloading::Library;
use ndweave_layout::{Result, ensure};

static PACKAGES: OnceLock<Vec<PathBuf>> = OnceLock::new();

/// Names the folders in which NVIDIA's Python packages may be installed. The first call counts.
pub fn search_packages_in(folders: Vec<PathBuf>) {
    PACKAGES.get_or_init(|| folders);
}

pub(super) struct Wanted {
    /// For messages.
    pub title: &'static str,
    /// As in `libNAME.so.12`.
    pub name: &'static str,
    /// Its folder in the packages for CUDA 12. Those for CUDA 13 share one.
    pub package: &'static str,
    /// How the name starts of a library beside it that it needs.
    pub companion: &'static str,
    pub is_present: unsafe fn() -> bool,
}

/// Loads a library for good.
fn load(path: &Path) -> bool {
    // SAFETY: NVIDIA's libraries are made to be loaded, and this one is never unloaded.
    unsafe { Library::new(path) }.map(std::mem::forget).is_ok()
}

impl Wanted {
    /// Makes sure that `cudarc` will find the library, since it panics if it does not.
    pub fn find(&self) -> Result<()> {
        let Self { title, name, .. } = self;
        // `cudarc` prefers a name without a version in any case.
        if !load(format!("lib{name}.so").as_ref()) {
            let newest = super::start()?.version.min(13);
            (12..=newest).rev().any(|version| self.load(version));
        }
        ensure!(
            // SAFETY: as in `load`.
            unsafe { (self.is_present)() },
            Device,
            "{title} (lib{name}.so.12 or .13) was not found. Run `pip install ndweave[cuda]`, or \
             install CUDA 12 or 13 and set CUDA_HOME."
        );
        Ok(())
    }

    fn load(&self, version: i32) -> bool {
        let file = format!("lib{}.so.{version}", self.name);
        let package = if version == 12 { self.package } else { "cu13" };
        let packages = PACKAGES.get().into_iter().flatten();
        let packages = packages.map(|folder| folder.join(format!("nvidia/{package}/lib")));
        let toolkits = ["CUDA_HOME", "CUDA_PATH"].map(std::env::var_os);
        let toolkits = (toolkits.into_iter().flatten().map(PathBuf::from))
            .chain(["/usr/local/cuda".into()])
            .flat_map(|root| ["lib64", "lib"].map(|folder| root.join(folder)));
        let mut folders = packages.chain(toolkits);
        let load_from = |folder: PathBuf| {
            // Some releases do not look beside themselves.
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                if (entry.file_name().to_string_lossy()).starts_with(self.companion) {
                    load(&entry.path());
                }
            }
            load(&folder.join(&file))
        };
        folders.any(|folder| folder.join(&file).exists() && load_from(folder))
            || load(file.as_ref())
    }
}
