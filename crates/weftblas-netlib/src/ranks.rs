//! Giving each rank of a parallel job a device of its own.

use weftblas::internals::select;
use weftblas::{DeviceInfo, Result};

/// Slurm's is last, because a job script has it too, and hands it on to `mpirun`'s ranks.
const LOCAL_RANKS: [&str; 5] = [
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "PALS_LOCAL_RANKID",
    "SLURM_LOCALID",
];

/// The process's rank within its machine; 0 outside a parallel job.
pub fn local_rank() -> usize {
    let rank = |name| std::env::var(name).ok()?.trim().parse().ok();
    LOCAL_RANKS.iter().find_map(rank).unwrap_or(0)
}

/// The device that `selector` names. With none, ranks take the best device and its like in turn.
pub fn choose(devices: &[DeviceInfo], selector: &str, rank: usize) -> Result<usize> {
    let best = select(devices, selector)?;
    if !selector.trim().is_empty() {
        return Ok(best);
    }
    // Another platform may offer the same hardware again.
    let class = |index: usize| (devices[index].kind, &devices[index].platform);
    let from_the_best = (best..devices.len()).chain(0..best);
    let peers: Vec<_> = from_the_best
        .filter(|&index| class(index) == class(best))
        .collect();
    Ok(peers[rank % peers.len()])
}

#[cfg(test)]
mod tests {
    use weftblas_cl::DeviceKind::{Cpu, Gpu};

    use super::*;

    #[test]
    fn ranks_take_the_gpus_in_turn_unless_a_device_is_named() {
        let devices = [
            (Cpu, "PoCL"),
            (Gpu, "ROCm"),
            (Gpu, "ROCm"),
            (Gpu, "rusticl"),
        ]
        .map(|(kind, platform)| {
            let mut info = DeviceInfo::default();
            (info.kind, info.platform) = (kind, platform.into());
            info
        });
        let chosen = |selector| [0, 1, 2, 3].map(|rank| choose(&devices, selector, rank).unwrap());
        assert_eq!(chosen(""), [1, 2, 1, 2]);
        assert_eq!(chosen("0"), [0; 4]);
        assert_eq!(chosen("rocm"), [1; 4]);
    }
}
