//! Shows maturin the library that `weft run` preloads, so that the wheel carries it.
//!
//! Cargo builds it as a dependency, but perhaps after this script. Hence a link, which is followed
//! when the wheel is packed.

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(unix)]
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        const NAME: &str = "libweftblas_netlib.so";
        let link =
            std::path::Path::new(&std::env::var_os("OUT_DIR").unwrap_or_default()).join(NAME);
        if !link.is_symlink() {
            std::os::unix::fs::symlink(format!("../../../deps/{NAME}"), link)?;
        }
    }
    Ok(())
}
