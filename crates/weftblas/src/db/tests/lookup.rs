use super::*;

#[test]
fn levels_go_from_the_name_to_the_computed_default() {
    let (_home, store) = store_of(&[rows(&t4(), large(), &[(0, 1.0)])]);
    for (info, level) in [
        (t4(), Level::Device),
        (gpu("NVIDIA", "SM7.5", "TITAN RTX"), Level::Architecture),
        (gpu("NVIDIA", "SM6.1", "Tesla P4"), Level::Vendor),
        (
            gpu("Imagination Technologies", "", "PowerVR"),
            Level::Everything,
        ),
        (gpu("ARM", "", "Mali-G68"), Level::Rule),
        (
            describe(&named("CPU", "NVIDIA", "", "Grace")),
            Level::Computed,
        ),
    ] {
        let won = winner(&store, &info, large());
        assert_eq!(
            (won.level, won.config == config(0)),
            (level, level < Level::Rule),
            "{}",
            info.name
        );
        let last = large().family.defaults(&info, &large()).pop();
        assert_eq!(store.table(&info).candidates(&large()).pop(), last);
    }
}

#[test]
fn a_groups_default_has_the_least_relative_time() {
    // By absolute time the slow device's winner would be chosen, and by votes configuration 0.
    let (_home, store) = store_of(&[
        rows(
            &gpu("NVIDIA", "SM7.5", "a"),
            large(),
            &[(0, 1.0), (2, 1.1), (1, 1.5)],
        ),
        rows(&gpu("NVIDIA", "SM7.5", "b"), large(), &[(0, 1.0), (2, 1.1)]),
        rows(
            &gpu("NVIDIA", "SM7.5", "c"),
            large(),
            &[(1, 100.0), (2, 110.0), (0, 190.0)],
        ),
        rows(&gpu("AMD", "Fiji", "d"), large(), &[(3, 1.0), (2, 1.2)]),
    ]);
    for (info, level, index, devices) in [
        (gpu("NVIDIA", "SM7.5", "a"), Level::Device, 0, 1),
        (t4(), Level::Architecture, 2, 3),
        (gpu("AMD", "Tonga", "e"), Level::Vendor, 3, 1),
        (gpu("Intel", "", "f"), Level::Everything, 2, 4),
    ] {
        let won = winner(&store, &info, large());
        assert_eq!(
            (won.level, won.config, won.devices),
            (level, config(index), devices)
        );
    }
}

#[test]
fn only_a_like_shape_serves() {
    let (_home, store) = store_of(&[
        rows(&t4(), large(), &[(0, 1.0)]),
        rows(&t4(), gemm("NN", [4096, 16, 4096]), &[(1, 1.0)]),
        rows(&t4(), gemm("NN", [512; 3]), &[(2, 1.0)]),
    ]);
    for (shape, index) in [
        ([65536, 16384, 1024], Some(0)),
        ([2048; 3], Some(0)),
        ([8192, 16, 8192], Some(1)),
        ([1024; 3], Some(2)),
        ([4096, 128, 4096], None),
        ([16, 4096, 4096], None),
        ([4096, 4096, 8], None),
        ([8; 3], None),
    ] {
        let won = winner(&store, &t4(), gemm("NN", shape));
        assert_eq!(won.row.map(|_| won.config), index.map(config), "{shape:?}");
    }
    assert!(
        store
            .table(&t4())
            .seeds(&gemm("NN", [8; 3]))
            .contains(&config(2))
    );
    assert_eq!(
        winner(
            &store,
            &t4(),
            Key {
                dtype: DType::F64,
                ..large()
            }
        )
        .level,
        Level::Computed
    );
}

#[test]
fn a_class_borrows_only_when_it_has_nothing_near() {
    let (_home, store) = store_of(&[
        rows(&t4(), large(), &[(0, 1.0)]),
        rows(&t4(), gemm("TT", [4096; 3]), &[(1, 1.0)]),
        rows(&t4(), gemm("NN-odd", [64; 3]), &[(2, 1.0)]),
        rows(&t4(), gemm("TT-odd", [2048; 3]), &[(3, 1.0)]),
    ]);
    assert_eq!(
        winner(&store, &t4(), gemm("NN-odd", [4096; 3])).config,
        config(0)
    );
    assert_eq!(
        winner(&store, &t4(), gemm("TT-odd", [4096; 3])).config,
        config(3)
    );
}

#[test]
fn a_row_that_does_not_fit_gives_way_but_not_to_its_losers() {
    let mut small = t4();
    small.max_group_size = 64;
    let wishes = [("BM", 32), ("BN", 16)];
    let loser = adapt::nearest(&small, &large(), &config(1), &wishes).unwrap();
    let row = Row::measured(&t4(), &large(), &[(config(0), 1.0), (loser, 1.8)]);
    let (_home, store) = store_of(&[DeviceRows::of(&t4(), vec![row])]);
    assert_eq!(
        store.table(&t4()).candidates(&large())[..2],
        [config(0), loser]
    );
    assert_eq!(winner(&store, &small, large()).level, Level::Computed);
}

#[test]
fn a_far_slower_loser_is_no_fallback() {
    let (_home, store) = store_of(&[rows(&t4(), large(), &[(0, 1.0), (1, 1.9), (2, 2.1)])]);
    let candidates = store.table(&t4()).candidates(&large());
    assert_eq!(candidates[..2], [config(0), config(1)]);
    assert!(!candidates.contains(&config(2)));
}

#[test]
fn pocl_5_keeps_to_kernels_of_one_work_item() {
    let mut cpu = describe(&named("CPU", "Intel", "", "Xeon"));
    cpu.platform = "Portable Computing Language".into();
    let (_home, store) = store_of(&[rows(&cpu, large(), &[(0, 1.0)])]);
    for (driver, kernel) in [("6.0", "tiles"), ("5.0+debian", "panels")] {
        cpu.driver = driver.into();
        assert_eq!(winner(&store, &cpu, large()).config.kernel.name, kernel);
    }
}

#[test]
fn a_new_driver_only_marks_rows_stale() {
    let (_home, store) = store_of(&[rows(&t4(), large(), &[(0, 1.0)])]);
    let mut updated = t4();
    updated.driver = "2.0".into();
    for (info, stale) in [(t4(), false), (updated, true)] {
        let won = winner(&store, &info, large());
        assert_eq!((won.config, won.stale), (config(0), stale));
        assert_eq!(store.table(&info).is_tuned(&large()), !stale);
        assert!(!store.table(&info).is_tuned(&gemm("NN", [8192; 3])));
    }
}

#[test]
fn the_users_rows_beat_shipped_ones_unless_they_are_unusable() {
    let mut own = [
        rows(&t4(), large(), &[(0, 2.0)]),
        rows(&t4(), gemm("NN", [64; 3]), &[(0, 2.0)]),
    ];
    own[0].rows[0].date = 1;
    own[1].rows[0].timings[0].0 = "gone BM=1".into();
    let shipped = [4096, 8192, 64].map(|side| rows(&t4(), gemm("NN", [side; 3]), &[(1, 1.0)]));
    let (_home, mut store) = store_of(&own);
    store.shipped = vec![("t4.json", to_text(&shipped).leak().as_bytes())].leak();
    for (side, index) in [(4096, 0), (8192, 0), (64, 1)] {
        let won = winner(&store, &t4(), gemm("NN", [side; 3]));
        assert_eq!(
            (won.config, won.shipped),
            (config(index), index == 1),
            "{side}"
        );
    }
    assert_eq!(
        winner(&store.without_shipped(), &t4(), gemm("NN", [64; 3])).level,
        Level::Computed
    );
}

#[test]
fn every_shipped_row_is_usable() {
    let home = tempfile::tempdir().unwrap();
    let contents = Store::at(home.path()).read();
    assert_eq!(contents.problems, [""; 0]);
    for row in contents.devices.iter().flat_map(|device| &device.rows) {
        let (_, timings) = row
            .resolve()
            .unwrap_or_else(|error| panic!("{row:?}: {error}"));
        assert_eq!(
            (row.source, timings.len()),
            (Source::Measured, row.timings.len()),
            "{row:?}"
        );
    }
}

#[test]
fn a_row_that_does_not_build_falls_back_to_the_next() {
    let real = crate::Device::open_default().unwrap();
    let mut info = real.info().clone();
    // The row's inline PTX is then accepted, but the real device's compiler refuses it.
    info.nvidia_sm = Some(80);
    let device = crate::internals::pretend(&real, info.clone()).unwrap();
    let key = key_of("gemv", DType::F32, "T", &[16, 16]);
    let wishes = [("BYPASS", 1), ("VW", 4)];
    let broken = adapt::nearest(
        &info,
        &key,
        &adapt::default_with(&info, &key, &wishes).unwrap(),
        &wishes,
    )
    .unwrap();
    let (_home, store) = store_of(&[DeviceRows::of(
        &info,
        vec![Row::measured(&info, &key, &[(broken, 1.0)])],
    )]);
    *device.0.table.slot() = Some(Arc::new(store.table(&info)));
    let candidates = device.candidates(&key);
    assert_eq!(candidates[0], broken);

    let mut stream = device.stream().unwrap();
    let (a, x) = (
        stream.upload(&[2.0f32; 256]).unwrap(),
        stream.upload(&[3.0f32; 16]).unwrap(),
    );
    let y = stream.zeros::<f32>(16).unwrap();
    stream
        .gemv(
            1.0,
            a.row_major(16, 16).unwrap(),
            x.vector(),
            0.0,
            y.vector_mut(),
        )
        .unwrap();
    assert_eq!(stream.download(&y).unwrap(), [96.0; 16]);
    let ran = candidates[usize::from(real.info().nvidia_sm < Some(80))];
    assert_eq!(stream.control.last, Some((key, ran)));
}
