//! Turns the tables in abi/ into the library's exports and into `OUT_DIR/include`.

mod argument;
mod exports;
mod headers;
mod mangle;
mod table;

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let (enums, routines) = (table::enums(), table::routines());

    fs::write(out.join("enums.rs"), exports::enums(&enums))?;
    fs::write(out.join("exports.rs"), exports::routines(&routines))?;

    let include = out.join("include");
    fs::create_dir_all(&include)?;
    fs::write(include.join("clblast_c.h"), headers::c(&enums, &routines))?;
    fs::write(include.join("clblast.h"), headers::cpp(&enums, &routines))?;
    fs::write(include.join("clblast_half.h"), headers::HALF)?;

    println!("cargo::rustc-env=MANGLED_SIZE_T={}", mangle::size_t());
    println!("cargo::rerun-if-changed=src/containers.cpp");
    if env::var_os("CARGO_CFG_WINDOWS").is_none() {
        cc::Build::new()
            .cpp(true)
            .file("src/containers.cpp")
            .compile("containers");
    }

    // -Bsymbolic: the C++ exports call our C ones, even with another CLBlast in the process.
    // nodelete: after dlclose, a later dlopen finds the queues and contexts that we still hold.
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libclblast.so.1,-Bsymbolic,-z,nodelete");
    }
    Ok(())
}
