use super::*;

#[test]
fn names_match_however_drivers_print_them() {
    let long = "Intel(R) HD Graphics 5500 BroadWell U-Processor GT2";
    let pocl = "cpu-penryn-Intel(R) Core(TM)2 Duo CPU     T6670  @ 2.20GHz";
    let device = |[vendor, architecture, name]: [&str; 3]| named("GPU", vendor, architecture, name);
    for (a, b, same) in [
        (
            ["Intel", "", &long[..50]],
            ["Intel(R) Corporation", "", long],
            true,
        ),
        (
            ["Intel", "default", &pocl[..50]],
            ["GenuineIntel", "", &pocl.replace("cpu-", "pthread-")],
            true,
        ),
        (
            ["Intel", "", "  Intel(R) Core(TM) i7 CPU     920 \0"],
            ["intel", "", "Intel Core i7 CPU 920"],
            true,
        ),
        (
            ["NVIDIA", "SM7.5", "GeForce GTX 1650"],
            ["NVIDIA Corporation", "sm_75", "NVIDIA GeForce GTX 1650"],
            true,
        ),
        (
            ["AMD", "gfx906:sramecc+:xnack-", "AMD Radeon VII"],
            ["Advanced Micro Devices, Inc.", "gfx906", "Radeon VII"],
            true,
        ),
        (
            ["AMD", "", "RX 590 (radeonsi, polaris10, ACO, D"],
            ["AMD", "", "RX 590 (radeonsi, polaris10, LLVM 15)"],
            true,
        ),
        (
            ["AMD", "", "AMD PITCAIRN (DRM 2.46.0 / 4.8.0, LLVM 4.0.0)"],
            [
                "AMD",
                "",
                "AMD PITCAIRN (DRM 2.50.0, 5.4.0-42-generic, LLVM 10.0.0)",
            ],
            true,
        ),
        (
            [
                "AMD",
                "",
                "AMD Radeon (TM) RX 480 Graphics (POLARIS10 / DRM 3.19.0)",
            ],
            [
                "AMD",
                "",
                "AMD Radeon (TM) RX 480 Graphics (radeonsi, polaris10, ACO)",
            ],
            true,
        ),
        (
            [
                "AMD",
                "",
                "AMD Radeon (TM) RX 480 Graphics Card (POLARIS10, D",
            ],
            [
                "AMD",
                "",
                "AMD Radeon (TM) RX 480 Graphics Card (POLARIS10, DRM 3.40.0)",
            ],
            true,
        ),
        (
            ["Mesa", "", "llvmpipe (LLVM 15.0.6, 256 bits)"],
            ["Mesa", "", "llvmpipe (LLVM 19.1.1, 256 bits)"],
            true,
        ),
        (
            ["Mesa", "", "zink Vulkan 1.3(Arc A770 (DG2))"],
            ["Mesa", "", "zink Vulkan 1.4(Arc A770 (DG2))"],
            true,
        ),
        (
            [
                "QUALCOMM",
                "OpenCL C 2.0 Adreno(TM) 640",
                "QUALCOMM Adreno(TM)",
            ],
            [
                "QUALCOMM",
                "OpenCL C 3.0 Adreno(TM) 640",
                "QUALCOMM Adreno(TM)",
            ],
            true,
        ),
        (
            [
                "AMD",
                "",
                "AMD Radeon RX 560 (POLARIS11, DRM 3.40.0, 5.10.0-8",
            ],
            ["AMD", "", "AMD Radeon RX 5600 XT (NAVI10, DRM 3.40.0)"],
            false,
        ),
        (
            ["Intel", "", "Mesa Intel(R) Graphics (ADL GT2)"],
            ["Intel", "", "Mesa Intel(R) Graphics (RPL-P)"],
            false,
        ),
        (["", "", "tesla t4"], ["NVIDIA", "SM7.5", "Tesla T4"], true),
        (
            ["NVIDIA", "", "GeForce GTX 1650"],
            ["NVIDIA", "", "GeForce GTX 1650 Ti"],
            false,
        ),
        (
            ["Intel", "", long],
            ["Intel", "", &long.replace("GT2", "GT3")],
            false,
        ),
        (
            ["QUALCOMM", "Adreno 640", "QUALCOMM Adreno(TM)"],
            ["QUALCOMM", "Adreno 740", "QUALCOMM Adreno(TM)"],
            false,
        ),
        (
            ["AMD", "", "AMD Graphics"],
            ["Intel", "", "Intel(R) Graphics"],
            false,
        ),
        (["AMD", "", ""], ["AMD", "", ""], false),
    ] {
        assert_eq!(
            [device(a).matches(&device(b)), device(b).matches(&device(a))],
            [same; 2],
            "{a:?} {b:?}"
        );
    }
}
