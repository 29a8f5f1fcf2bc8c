use std::fs;
use std::process::Command;

use tempfile::tempdir;

use crate::{fails, json, numpy, succeeds, text, weft, weft_in};

#[test]
fn every_order_byte_order_and_header_version() {
    let folder = tempdir().unwrap();
    numpy(
        folder.path(),
        "a, b = rng.random((30, 50), 'f4'), rng.random((50, 22), 'f4')
np.save('b', b)
for index, (order, code, version) in enumerate([('C', '<f4', 1), ('F', '>f4', 2), ('C', '>f4', 3)]):
    with open(f'a{index}.npy', 'wb') as file:
        np.lib.format.write_array(file, np.array(a, code, order=order), (version, 0))",
    );
    for index in 0..3 {
        let said = succeeds(&mut weft_in(
            &folder,
            &format!("gemm a{index}.npy b.npy -o c{index}.npy"),
        ));
        assert!(said.contains("[30, 22] f32, computed on "), "{said}");
    }
    numpy(
        folder.path(),
        "exact = np.load('a0.npy').astype('f8') @ np.load('b.npy')
for index in range(3):
    c = np.load(f'c{index}.npy')
    assert c.dtype == 'f4' and np.allclose(c, exact, rtol=50 * 2.0**-23, atol=0)",
    );
}

#[test]
fn stacks_halves_and_the_fused_epilogue() {
    let folder = tempdir().unwrap();
    numpy(
        folder.path(),
        "for name, shape in dict(a=(3, 9, 7), w=(5, 7), bias=(5,), column=(9, 1)).items():
    np.save(name, rng.integers(-9, 9, shape).astype('f2'))
np.save('old', np.asfortranarray(rng.integers(-9, 9, (3, 9, 5)).astype('f2')))",
    );
    let layer =
        "gemm a.npy w.npy --transpose-b --bias bias.npy --activation relu --f32-out -o layer.npy";
    assert_eq!(
        json(&mut weft_in(&folder, layer))["shape"],
        serde_json::json!([3, 9, 5])
    );
    let update = "gemm a.npy w.npy --transpose-b --bias column.npy --alpha -2 --add old.npy --beta 3 --dtype bf16 --f32-out -o new.npy";
    succeeds(&mut weft_in(&folder, update));
    numpy(
        folder.path(),
        "a, w, bias, column, old, layer, new = (np.load(f'{name}.npy') for name in 'a w bias column old layer new'.split())
product = a.astype('f4') @ w.T
assert layer.dtype == 'f4' and np.array_equal(layer, np.maximum(product + bias, 0))
assert np.array_equal(new, -2 * product + 3 * old + column)",
    );
}

#[test]
fn gemv_promotes_mixed_types_and_empty_products_are_zero() {
    let folder = tempdir().unwrap();
    numpy(
        folder.path(),
        "np.save('a', rng.integers(-9, 9, (6, 4)).astype('f8'))
np.save('x', (np.arange(6) + 2j).astype('>c8'))
np.save('thin', np.ones((3, 0), 'f4'))
np.save('flat', np.ones((0, 2), 'f4'))",
    );
    succeeds(&mut weft_in(
        &folder,
        "gemv a.npy x.npy --transpose-a --alpha 1-2i -o y.npy",
    ));
    succeeds(&mut weft_in(&folder, "gemm thin.npy flat.npy -o zeros.npy"));
    succeeds(&mut weft_in(
        &folder,
        "gemm flat.npy flat.npy --transpose-b -o empty.npy",
    ));
    numpy(
        folder.path(),
        "y = np.load('y.npy')
assert y.dtype == 'c16' and np.array_equal(y, (1 - 2j) * np.load('a.npy').T @ np.load('x.npy'))
assert np.array_equal(np.load('zeros.npy'), np.zeros((3, 2))) and np.load('empty.npy').shape == (0, 0)",
    );
}

#[test]
fn what_is_added_keeps_its_precision() {
    let folder = tempdir().unwrap();
    // With an empty sum, only the epilogue is compiled.
    numpy(
        folder.path(),
        "np.save('a', np.ones((2, 0), 'f2'))
np.save('bias', np.array([100001, 1], 'f4'))
np.save('old', np.full((2, 2), 100001, 'f4'))",
    );
    for extras in [
        "--bias bias.npy -o c.npy",
        "--add old.npy --f32-out -o d.npy",
    ] {
        let arguments = format!("gemm a.npy a.npy --transpose-b {extras}");
        succeeds(&mut weft_in(&folder, &arguments));
    }
    numpy(
        folder.path(),
        "assert np.load('c.npy').tolist() == [[100001, 1]] * 2
assert np.array_equal(np.load('d.npy'), np.load('old.npy'))",
    );
}

#[test]
fn integers_archives_and_addends_that_broadcast() {
    let folder = tempdir().unwrap();
    numpy(
        folder.path(),
        "for code in 'bool i1 u1 >i2 u2 i4 >u4 i8 u8'.split():
    ends = (0, 1) if code == 'bool' else np.clip(np.array([np.iinfo(code).min, np.iinfo(code).max], object), -2**53, 2**53)
    np.save(code, np.array([ends, (1, 0)], code, order='F'))
np.savez('eye', np.eye(2, dtype='i1'))
np.savez_compressed('stack', a=np.arange(12).reshape(3, 2, 2))",
    );
    let said = |arguments: &str| json(&mut weft_in(&folder, arguments));
    for code in "bool i1 u1 >i2 u2 i4 >u4 i8 u8".split(' ') {
        let product = said(&format!("gemm {code}.npy eye.npz -o c{code}.npy"));
        assert_eq!(product["dtype"], "f64");
    }
    let added = said("gemm stack.npz eye.npz --add i1.npy --dtype float32 -o added.npy");
    assert_eq!(added["dtype"], "f32");
    numpy(
        folder.path(),
        "for code in 'bool i1 u1 >i2 u2 i4 >u4 i8 u8'.split():
    assert np.load(f'c{code}.npy').tolist() == np.load(f'{code}.npy').tolist(), code
assert np.array_equal(np.load('added.npy'), np.load('stack.npz')['a'] + np.load('i1.npy'))",
    );
}

#[cfg(unix)]
#[test]
fn outputs_keep_their_mode_and_standard_output_carries_only_the_file() {
    use std::os::unix::fs::PermissionsExt;

    let folder = tempdir().unwrap();
    numpy(folder.path(), "np.save('a', np.ones((0, 0), 'f4'))");
    let (path, product) = (folder.path().join("c.csv"), "gemm a.npy a.npy -o");
    let set_mode = |mode| fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
    fs::write(&path, "precious").unwrap();
    set_mode(0o444);
    for command in [
        product,
        "db export --shipped -o",
        "bench --chart",
        "bench --report",
        "tune --report",
        "interleave --report",
    ] {
        fails(
            &mut weft_in(&folder, &format!("{command} c.csv")),
            "c.csv: it is read-only",
        );
    }
    assert_eq!(fs::read(&path).unwrap(), b"precious");

    let run = |output| {
        weft_in(&folder, &format!("{product} {output}"))
            .output()
            .unwrap()
    };
    for mode in [0o600, 0o664] {
        set_mode(mode);
        assert!(text(&run("c.csv").stderr).contains("c.csv is written in NumPy's .npy format"));
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, mode);
    }
    for output in ["/dev/stdout", "-", "/dev/fd/1 --json"] {
        assert_eq!(run(output).stdout, fs::read(&path).unwrap(), "{output}");
    }
    let exported = succeeds(&mut weft("db|export|--shipped|-o|/dev/stdout"));
    serde_json::from_str::<serde_json::Value>(&exported).unwrap();
}

#[cfg(target_os = "linux")]
#[test]
fn under_a_memory_limit_there_is_a_result_or_a_message() {
    let folder = tempdir().unwrap();
    numpy(
        folder.path(),
        "np.save('small', np.ones((2, 2)))
np.lib.format.open_memmap('long.npy', 'w+', 'f2', (2, 40_000_000))",
    );
    let limited = |limit: &str, arguments: &str| {
        let mut command = Command::new("sh");
        let script = format!("ulimit {limit}; exec \"$0\" gemm {arguments} -o c.npy");
        command
            .args(["-c", &script, env!("CARGO_BIN_EXE_weft")])
            .current_dir(&folder);
        command
    };
    for limit in ["-v 200000", "-v 400000", "-v 550000", "-d 100000"] {
        fails(&mut limited(limit, "small.npy small.npy"), "out of memory");
    }
    for limit in ["-v 700000", "-v 1000000"] {
        fails(
            &mut limited(limit, "long.npy small.npy --transpose-a"),
            "out of memory",
        );
    }
    succeeds(&mut limited("-v 1000000000", "small.npy small.npy"));
}

#[cfg(unix)]
#[test]
fn an_empty_stack_is_written_through_links_and_into_pipes() {
    let folder = tempdir().unwrap();
    numpy(
        folder.path(),
        "import os
np.save('stack', np.ones((0, 3, 3), 'f4'))
np.save('target', np.ones(1))
os.symlink('target.npy', 'link.npy')
os.mkfifo('pipe')",
    );
    let pipe = folder.path().join("pipe");
    let reader = std::thread::spawn(|| fs::read(pipe).unwrap());
    for output in ["link.npy", "pipe"] {
        let arguments = format!("gemm stack.npy stack.npy -o {output}");
        succeeds(&mut weft_in(&folder, &arguments));
    }
    numpy(
        folder.path(),
        "import os
assert np.load('target.npy').shape == (0, 3, 3) and not os.path.isfile('pipe')",
    );
    let saved = fs::read(folder.path().join("target.npy")).unwrap();
    assert_eq!(reader.join().unwrap(), saved);
}

#[test]
fn bad_files_are_refused_and_the_old_output_survives() {
    let folder = tempdir().unwrap();
    numpy(
        folder.path(),
        r#"np.save('good', np.ones((4, 4), 'f4'))
good = open('good.npy', 'rb').read()
def save(name, data): open(name + '.npy', 'wb').write(data)
def headed(name, header): save(name, good[:8] + len(header).to_bytes(2, 'little') + header.encode())
def shaped(name, shape): headed(name, "{'descr': '<f4', 'fortran_order': False, 'shape': %s}" % shape)
save('cut', good[:-1])
save('stump', good[:40])
save('nothing', b'')
save('text', b'1,2\n3,4\n5,6\n')
save('future', good[:6] + b'\x09' + good[7:])
save('wordy', good[:6] + b'\x02\x00\xff\xff\xff\xff')
shaped('large', '(100000, 100000)')
shaped('absurd', '(4294967296, 4294967296)')
shaped('hollow', '(0, 4611686018427387904)')
shaped('negative', '(-4, 4)')
shaped('nested', '(' * 2000)
headed('partial', "{'descr': '<f4'}")
np.save('integers', np.full((4, 4), 2**53 + 1))
np.save('great', np.diag([1, 1, 7e4, np.inf]))
np.save('objects', np.full((4, 4), None))
np.save('records', np.zeros(4, [('x', 'f4')]))
np.save('vector', np.ones(4, 'f4'))
np.save('wide', np.ones((4, 5), 'f4'))
np.save('complex', np.ones((4, 4), 'c8'))
np.savez(open('archive.npy', 'wb'), a=np.ones(4), b=np.ones(4))
np.savez('one', np.ones((4, 4)))
save('spoilt', open('one.npz', 'rb').read().replace(b'\xf0\x3f', b'\xf1\x3f'))
save('halved', open('one.npz', 'rb').read()[:200])"#,
    );
    fs::write(folder.path().join("out.npy"), "precious").unwrap();
    let files = fs::read_dir(&folder).unwrap().count();
    for (start, words) in [
        ("cut.npy", "cut.npy: the file is truncated"),
        ("stump.npy", "truncated"),
        ("nothing.npy", "not an .npy file"),
        ("text.npy", "not an .npy file"),
        ("missing.npy", "cannot read missing.npy"),
        ("future.npy", "version 9.0"),
        ("wordy.npy", "header claims 4294967295 bytes"),
        ("large.npy", "needs 40000000000 bytes"),
        ("absurd.npy", "beyond the limit"),
        ("hollow.npy", "beyond the limit"),
        ("negative.npy", "-4 is impossible"),
        ("nested.npy", "not supported"),
        ("partial.npy", "header is damaged"),
        ("integers.npy", "holds 9007199254740993"),
        (
            "great.npy --dtype f16",
            "element [2, 2] is 7e4, and f16 ends",
        ),
        (
            "good.npy --dtype f16 --add great.npy",
            "cannot use great.npy as f16",
        ),
        ("good.npy --alpha 1e300", "--alpha is 1e300, and f32 ends"),
        ("good.npy --alpha 1e-300", "it is 0 in f32"),
        ("good.npy --alpha 1e400", "outside the range of f64"),
        ("good.npy --add good.npy --beta 1+1e39i", "--beta is 1e39"),
        ("objects.npy", "\"|O\" is not supported"),
        ("records.npy", "record arrays"),
        ("archive.npy", "2 members, not one array (such as a, b)"),
        ("spoilt.npy", "checksum"),
        ("halved.npy", "damaged or cut short"),
        ("vector.npy", "must hold a matrix"),
        ("wide.npy", "5 is not 4"),
        (
            "complex.npy --dtype f32",
            "complex.npy as f32: it is complex",
        ),
        ("good.npy --add wide.npy", "for --add: its shape is [4, 5]"),
        ("good.npy --bias wide.npy", "a bias needs [4]"),
        ("good.npy --f32-out", "is for f16 and bf16"),
        ("good.npy --kernel quantum", "the kernels are"),
        ("good.npy --device quantum", "no device matches"),
    ] {
        fails(
            &mut weft_in(&folder, &format!("gemm {start} good.npy -o out.npy")),
            words,
        );
    }
    fails(
        &mut weft_in(&folder, "gemv good.npy good.npy -o out.npy"),
        "must hold a vector",
    );
    fails(
        &mut weft_in(&folder, "gemm good.npy good.npy -o nowhere/out.npy"),
        "cannot write nowhere/out.npy",
    );
    assert_eq!(
        fs::read_to_string(folder.path().join("out.npy")).unwrap(),
        "precious"
    );
    assert_eq!(fs::read_dir(&folder).unwrap().count(), files);
}
