use std::fs;

use tempfile::tempdir;

use crate::{fails, json, numpy, succeeds, weft_in};

#[test]
fn square_systems_stacks_and_least_squares_agree_with_numpy() {
    let folder = tempdir().unwrap();
    numpy(
        folder.path(),
        "shapes = dict(square=(40, 40), stack=(3, 40, 40), tall=(40, 6), wide=(40, 55), sides=(40, 3), many=(3, 40, 2), none=(40, 0))
for name, shape in shapes.items():
    np.save(name, np.asarray(rng.normal(size=shape), order='F' if name in 'tall many' else 'C'))
np.save('vector', rng.integers(-9, 9, 40))",
    );
    let systems = [
        ("square", "vector", ""),
        ("square", "many", ""),
        ("stack", "vector", ""),
        ("square", "sides", " --refine"),
        ("tall", "sides", ""),
        ("tall", "many", ""),
        ("wide", "vector", ""),
        ("square", "none", ""),
    ];
    let mut code = String::new();
    for (index, (a, b, option)) in systems.into_iter().enumerate() {
        let said = json(&mut weft_in(
            &folder,
            &format!("solve {a}.npy {b}.npy -o {index}.npy{option}"),
        ));
        assert!(said["seconds"].as_f64() > Some(0.0), "{said}");
        assert_eq!(
            said["refinement"]["fell_back"] == false,
            !option.is_empty(),
            "{said}"
        );
        code += &format!(
            "check('{a}', '{b}', {index}, {})\n",
            said["relative_residual"]
        );
    }
    let check = "def check(a, b, x, relative):
    a, b, x = (np.load(f'{name}.npy') for name in (a, b, x))
    expected, bound = np.linalg.pinv(a) @ b, 40 * 2.0**-52 * np.linalg.cond(a).max()
    np.testing.assert_allclose(x, expected, rtol=0, atol=bound * abs(expected).max(initial=0), strict=True)
    if b.ndim == 1:
        b, x = b[:, None], x[..., None]
    norms = [np.linalg.norm(own, axis=(-2, -1)) for own in (b - a @ x, b)]
    assert abs(relative - (np.max(norms[0] / norms[1]) if b.size else 0)) < bound
";
    numpy(folder.path(), &(check.to_owned() + &code));
    let said = succeeds(&mut weft_in(
        &folder,
        "solve square.npy sides.npy --dtype f32 -o x.npy",
    ));
    assert!(
        said.contains("x.npy: [40, 3] f32, by LU, in ") && said.contains("The residual"),
        "{said}"
    );
}

#[test]
fn what_cannot_be_solved_is_explained_and_the_old_file_stays() {
    let folder = tempdir().unwrap();
    numpy(
        folder.path(),
        "a = rng.normal(size=(2, 5, 5))
np.save('a', a[0]), np.save('b', a[0, 0]), np.save('tall', a[0, :, :2]), np.save('short', a[0, :4])
np.save('dependent', a[0][:, [0, 1, 0]]), np.save('tiny', 1e-200 * a[0]), np.save('huge', 1e200 * a[0])
a[1, :, 3] = 0
np.save('singular', a)
a[0, 2, 1] = np.nan
np.save('nan', a[0])",
    );
    fs::write(folder.path().join("x.npy"), "old").unwrap();
    for (arguments, words) in [
        ("singular.npy b.npy", "column 3"),
        ("singular.npy b.npy --refine", "singular"),
        ("dependent.npy b.npy", "rank"),
        ("nan.npy b.npy", "nan.npy holds NaN in row 2 and column 1"),
        ("tiny.npy huge.npy", "overflows f64"),
        ("short.npy b.npy", "short.npy has 4 rows and b.npy has 5"),
        ("b.npy b.npy", "must hold a matrix"),
        ("tall.npy b.npy --refine", "is for square matrices"),
        ("a.npy b.npy --refine --dtype f32", "is for f64 and c64"),
        ("a.npy b.npy --dtype f16", "too coarse"),
    ] {
        fails(
            &mut weft_in(&folder, &format!("solve {arguments} -o x.npy")),
            words,
        );
    }
    assert_eq!(fs::read(folder.path().join("x.npy")).unwrap(), b"old");
}
