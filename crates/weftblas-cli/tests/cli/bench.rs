use std::fs;

use crate::{fails, json, succeeds, weft};

const BRIEF: &str = "bench|--batches|1|--batch-time|1ms|--jobs|1";

#[test]
fn peers_are_checked_timed_and_reported() {
    let folder = tempfile::tempdir().unwrap();
    let report = folder.path().join("bench.html");
    let chart = folder.path().join("bench.svg");
    let cases = "--case|gemv f32 T 40 24|--case|GEMV f32 t 24 40 update";
    let results = json(
        weft(&format!(
            "{BRIEF}|--against|openblas,clblast|{cases}|--report"
        ))
        .arg(&report)
        .arg("--chart")
        .arg(&chart),
    );
    let case = &results["cases"][0];
    assert_eq!(case["work"], 4.0 * (40.0 * 24.0 + 64.0));
    for (index, library) in ["weftblas", "OpenBLAS", "CLBlast"].into_iter().enumerate() {
        assert_eq!(case["results"][index]["library"], library);
        assert!(
            case["results"][index]["seconds"].as_f64() > Some(0.0),
            "{case}"
        );
    }
    let chart = fs::read_to_string(chart).unwrap();
    let bars = ["win", "loss"].map(|side| chart.matches(&format!("<rect class=\"{side}")).count());
    assert_eq!(bars[0] + bars[1], 4, "{chart}");
    assert!(chart.starts_with("<svg") && chart.contains(" in 2 cases"));
    assert!(chart.contains(results["device"]["name"].as_str().unwrap()));
    assert!(fs::read_to_string(report).unwrap().contains(chart.trim()));
}

#[test]
fn random_calls_repeat_from_their_seed_and_are_summed_up() {
    let list = |more: &str| succeeds(&mut weft(&format!("bench|--random|5|--list{more}")));
    assert_ne!(list(""), list(""));
    assert_eq!(list("|--seed|3|--kind|gemv,level3").lines().count(), 10);
    fails(&mut weft("bench|--seed|3"), "--random");

    let folder = tempfile::tempdir().unwrap();
    let report = folder.path().join("bench.html");
    let drawn = "--random|24|--seed|4|--kind|gemm,batch|--only|f32 NN";
    let results = json(weft(&format!("{BRIEF}|{drawn}|--report")).arg(&report));
    let cases = results["cases"].as_array().unwrap();
    let names = Vec::from_iter(cases.iter().map(|case| case["case"].as_str().unwrap()));
    let listed = succeeds(&mut weft(&format!("bench|{drawn}|--list")));
    assert_eq!(names, Vec::from_iter(listed.lines()));
    assert_eq!(
        (&results["random"]["seed"], &results["random"]["scale"]),
        (&4.into(), &0.2.into())
    );

    let subsets = results["random"]["subsets"].as_array().unwrap();
    assert_eq!(subsets.len(), 3, "GEMM, its f32 and the batches: {results}");
    for subset in subsets {
        let is_batch = subset["kind"] == "batch";
        let own = cases
            .iter()
            .zip(&names)
            .filter(|(_, name)| name.contains("batch") == is_batch);
        let ratios = Vec::from_iter(own.map(|(case, _)| {
            assert!(case["first_call_seconds"].as_f64() > Some(0.0));
            let seconds = |library: usize| case["results"][library]["seconds"].as_f64().unwrap();
            seconds(1) / seconds(0)
        }));
        let count = ratios.len() as f64;
        for (field, expected) in [
            (
                "geometric_mean",
                ratios.iter().product::<f64>().powf(count.recip()),
            ),
            ("least", ratios.iter().copied().fold(f64::MAX, f64::min)),
            (
                "share_under_0_8",
                ratios.iter().filter(|&&ratio| ratio < 0.8).count() as f64 / count,
            ),
        ] {
            assert!(
                (subset[field].as_f64().unwrap() - expected).abs() < 1e-9,
                "{field}: {subset}"
            );
        }
    }
    let page = fs::read_to_string(report).unwrap();
    assert!(page.matches("<circle").count() > cases.len() && page.contains("--seed 4"));
}

#[test]
fn factorisations_are_timed_beside_openblas_and_refinement_beside_the_plain_solve() {
    let cases = "--case|potrf f64 N 40, upper, batch 50|--case|getrf f64 N 70 50|--case|geqrf f64 N 300 20, batch 2";
    let spectra = "--case|syevd f64 N 40, upper|--case|gesdd f64 N 12 9, batch 50";
    let results = json(&mut weft(&format!(
        "{BRIEF}|--against|openblas|{cases}|{spectra}"
    )));
    for case in results["cases"].as_array().unwrap() {
        assert!(case["results"][1]["seconds"].as_f64() > Some(0.0), "{case}");
    }
    let kinds = "--kind|factor,factor-small,factor-tall,factor-batch,eigh,svd,spectrum-batch";
    let listed = succeeds(&mut weft(&format!("bench|--random|5|--list|{kinds}")));
    assert_eq!(listed.lines().count(), 35);

    let solves = json(&mut weft(&format!("{BRIEF}|--refine|60")));
    assert!(
        solves["plain_seconds"].as_f64() > Some(0.0)
            && solves["refined_seconds"].as_f64() > Some(0.0)
    );
    assert!(
        solves["steps"].as_u64() > Some(0) && solves["fell_back"] == false,
        "{solves}"
    );
}

#[test]
fn a_refusal_spoils_only_its_own_entry() {
    let cases = "--case|gemm f32 NN 400000 400000 8|--case|gemm f16 NT 16 8 24|--case|gemm f32 NN 8 8 8, batch 3";
    let table = fails(
        &mut weft(&format!("{BRIEF}|--against|openblas|{cases}")),
        "1 of 3 cases failed",
    );
    assert!(
        table.contains("weftblas on gemm f32 NN 400000 400000 8: `len`: out of memory"),
        "{table}"
    );
    assert!(
        table.contains("OpenBLAS on gemm f16 NT 16 8 24: it has no such routine"),
        "{table}"
    );
    let last = table.lines().find(|line| line.contains("batch 3")).unwrap();
    assert!(last.contains("FLOP/s") && !last.contains(" - "), "{table}");
}

#[test]
fn latency_has_first_calls_and_host_time() {
    let results = json(&mut weft("bench|--latency|--case|gemm f32 NN 8 8 8"));
    for field in ["cold_seconds", "cached_seconds", "host_seconds"] {
        assert!(results["cases"][0][field].as_f64() > Some(0.0), "{results}");
    }
}

#[test]
fn suites_parse_and_bad_cases_are_explained() {
    let listed = succeeds(&mut weft("bench|--suite|gpu,gpu-extra,cpu|--list"));
    assert!(listed.contains("gemv f32 T 1048576 64\n"));
    for (case, words) in [
        ("frob f32 1", "the routine must be one of"),
        ("gemm f8 NN 1 1 1", "the type must be"),
        ("gemm f32 N 1 1 1", "the transposes must be"),
        ("gemm f32 NN 1 1", "k is missing"),
        ("gemm f32 NN 1 0 1", "n must be from 1"),
        ("gemm f32 NN 1 1 1 1", "left over"),
        ("gemv f32 T 99999999999 99999999999", "beyond the limit"),
    ] {
        fails(weft("bench|--case").arg(case), words);
    }
}
