//! The other processes, if `mpirun` has started this one.

use taskfront::run::Cluster;

use crate::failure::Failure;

fn number(variable: &str) -> Option<u32> {
    std::env::var(variable).ok()?.parse().ok()
}

/// Whether this is rank 0, or the only process. It is known before MPI starts.
pub fn is_first() -> bool {
    ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"].into_iter().find_map(number).unwrap_or(0) == 0
}

/// How many processes a launcher has started, if one has. Open MPI, Hydra and PMIx each say so in their own way.
fn launched() -> Option<u32> {
    let by_pmix = || number("PMIX_RANK").map(|rank| number("SLURM_NTASKS").unwrap_or(rank + 1));
    number("OMPI_COMM_WORLD_SIZE").or_else(|| number("PMI_SIZE")).or_else(by_pmix)
}

/// For a command that cannot span ranks.
pub fn refuse_several() -> Result<(), Failure> {
    match launched() {
        Some(2..) => Err(Failure::bad_input("this command runs in one process: start it without mpirun")),
        _ => Ok(()),
    }
}

#[cfg(feature = "mpi")]
pub fn join() -> Result<Option<Cluster>, Failure> {
    Ok(launched().map(|_| Cluster::world()).transpose()?)
}

#[cfg(not(feature = "mpi"))]
pub fn join() -> Result<Option<Cluster>, Failure> {
    use std::io::Write;

    let problem = "started by mpirun, but this build has no MPI (build with `--features mpi`)";
    match launched() {
        Some(2..) => {
            return Err(Failure::bad_input(format!("{problem}: each rank would repeat the whole search")));
        }
        Some(_) => _ = writeln!(std::io::stderr(), "note: {problem}"),
        None => {}
    }
    Ok(None)
}

/// This rank's part of the machine's cores, or of those that it is bound to if they are fewer.
pub fn threads(cluster: &Cluster) -> u32 {
    let allowed = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
    #[cfg(unix)]
    // SAFETY: `sysconf` has no preconditions.
    let all = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.try_into().unwrap_or(allowed);
    #[cfg(not(unix))]
    let all = allowed;
    (all / cluster.local_ranks()).clamp(1, allowed)
}
