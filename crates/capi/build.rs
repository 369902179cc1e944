//! Links the library under the name that MXNet's programs look for, and keeps it loaded.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libmxnet.so");
        // The engine's threads outlast `dlclose`, so the code that they run has to.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
}
