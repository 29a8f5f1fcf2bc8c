use std::fs;

use super::*;

#[test]
fn merging_in_any_order_and_grouping_gives_one_result() {
    let mut rng = fastrand::Rng::with_seed(1);
    let names = ["Tesla T4", " NVIDIA Tesla T4", "TITAN RTX"];
    let mut all: Vec<_> = (0..40)
        .map(|_| {
            let info = gpu("NVIDIA", "SM7.5", names[rng.usize(..3)]);
            let timing = (rng.usize(..5), f64::from(rng.u8(1..3)));
            let mut rows = rows(&info, gemm("NN", [64 << rng.u8(..3); 3]), &[timing]);
            rows.rows[0].date = rng.u64(..2);
            rows
        })
        .collect();
    let expected = merge(all.clone());
    assert_eq!(
        expected
            .iter()
            .map(|device| device.rows.len())
            .collect::<Vec<_>>(),
        [3, 3]
    );
    for _ in 0..20 {
        rng.shuffle(&mut all);
        let exported =
            |part: &[DeviceRows]| parse(to_text(&merge(part.to_vec())).as_bytes()).unwrap();
        assert_eq!(merge(all.chunks(7).flat_map(exported).collect()), expected);
    }
}

#[test]
fn a_newer_row_takes_effect_though_the_index_is_cached() {
    let (_home, store) = store_of(&[rows(&t4(), large(), &[(0, 1.0)])]);
    assert_eq!(winner(&store, &t4(), large()).config, config(0));
    let mut newer = rows(&t4(), large(), &[(1, 2.0)]);
    newer.rows[0].date += 1;
    let path = store.add(&[newer]).unwrap();
    assert_eq!(winner(&store, &t4(), large()).config, config(1));
    fs::remove_file(path).unwrap();
    assert_eq!(winner(&store, &t4(), large()).config, config(0));
}

#[test]
fn a_newer_row_that_cannot_be_used_hides_nothing() {
    let dated = |date, winner: Option<&str>| {
        let mut rows = rows(&t4(), large(), &[(date, 1.0)]);
        rows.rows[0].date = date as u64;
        winner.inspect(|&text| rows.rows[0].timings[0].0 = text.into());
        rows
    };
    let unknown = Some("later BM=1");
    let all = [
        dated(0, None),
        dated(1, unknown),
        dated(2, None),
        dated(3, unknown),
        dated(4, unknown),
    ];
    // As an import and then an export merge them, in whichever parts they come.
    for part in 1..=all.len() {
        let merged = merge(
            all.chunks(part)
                .flat_map(|part| merge(part.to_vec()))
                .collect(),
        );
        assert_eq!(
            Vec::from_iter(merged[0].rows.iter().map(|row| row.date)),
            [4, 2]
        );
        assert_eq!(
            winner(&store_of(&merged).1, &t4(), large()).config,
            config(2)
        );
    }

    let too_large = "tiles BM=128 BN=128 BK=16 TM=8 TN=8 ORDER=0 PACK=0 FILL=2";
    let (_home, store) = store_of(&[dated(0, None), dated(1, None), dated(2, Some(too_large))]);
    let mut small = t4();
    small.max_group_size = 128;
    assert_eq!(winner(&store, &t4(), large()).config.to_string(), too_large);
    assert_eq!(winner(&store, &small, large()).config, config(1));
}

#[test]
fn what_a_killed_writer_left_is_removed_an_hour_later() {
    let (home, store) = store_of(&[]);
    let paths = [
        (".unfinished-old", 4000),
        (".unfinished-new", 10),
        (".notes", 4000),
    ]
    .map(|(name, age)| {
        let path = home.path().join("db").join(name);
        let then = std::time::SystemTime::now() - std::time::Duration::from_secs(age);
        fs::File::create(&path).unwrap().set_modified(then).unwrap();
        path
    });
    store.add(&[]).unwrap();
    assert_eq!(paths.map(|path| path.exists()), [false, true, true]);
}

#[test]
fn bad_files_are_named_and_left_alone() {
    let good = [rows(&t4(), large(), &[(0, 1.0)])];
    let (home, store) = store_of(&good);
    let text = to_text(&good);
    let bad = [
        ("cut", text[..text.len() - 4].to_owned(), "damaged"),
        ("empty", String::new(), "damaged"),
        ("foreign", r#"{"name": "x"}"#.into(), "not a tuning file"),
        ("negative", text.replace("1000000.0", "-1"), "positive"),
        (
            "newer",
            r#"{"format": "weftblas-tuning", "version": 2, "devices": 7}"#.into(),
            "newer",
        ),
    ];
    let path = |name: &str| home.path().join("db").join(name);
    bad.iter()
        .for_each(|(name, text, _)| fs::write(path(name), text).unwrap());
    // The second time from the index.
    for _ in 0..2 {
        let table = store.table(&t4());
        assert_eq!(table.candidates(&large())[0], config(0));
        assert_eq!(table.problems.len(), bad.len());
        for (problem, (name, text, cause)) in table.problems.iter().zip(&bad) {
            assert!(
                problem.contains(&format!("{name}: ")) && problem.contains(cause),
                "{problem}"
            );
            assert_eq!(&fs::read_to_string(path(name)).unwrap(), text);
        }
    }
}

#[test]
fn a_damaged_or_unwritable_index_costs_nothing_else() {
    let (_home, store) = store_of(&[rows(&t4(), large(), &[(0, 1.0)])]);
    store.table(&t4());
    let cache = store.cache_dir().unwrap();
    let index = fs::read_dir(&cache)
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let whole = fs::read_to_string(&index).unwrap();
    for damaged in [
        whole.replace("FILL=1", "FILL=2"),
        whole[..whole.len() / 2].into(),
        String::new(),
    ] {
        fs::write(&index, damaged).unwrap();
        assert_eq!(winner(&store, &t4(), large()).config, config(0));
        assert_eq!(fs::read_to_string(&index).unwrap(), whole);
    }
    fs::remove_dir_all(&cache).unwrap();
    fs::write(&cache, "not a directory").unwrap();
    assert_eq!(winner(&store, &t4(), large()).config, config(0));

    let homeless = Store::at(&cache).without_shipped();
    assert_eq!(winner(&homeless, &t4(), large()).level, Level::Computed);
    assert!(
        homeless
            .add(&[])
            .unwrap_err()
            .to_string()
            .contains("cannot store")
    );
}

#[test]
fn writers_and_readers_need_no_locks() {
    let (_home, store) = store_of(&[]);
    std::thread::scope(|scope| {
        for writer in 0..4 {
            let store = &store;
            scope.spawn(move || {
                for run in 0..5 {
                    let info = gpu("NVIDIA", "SM7.5", &format!("{writer} and {run}"));
                    store.add(&[rows(&info, large(), &[(run, 1.0)])]).unwrap();
                    let table = store.table(&info);
                    assert!(table.is_tuned(&large()) && table.problems.is_empty());
                }
            });
        }
    });
    assert_eq!(merge(store.read().devices).len(), 20);
}
