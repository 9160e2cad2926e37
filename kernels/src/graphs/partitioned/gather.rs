//! Putting together an array of which each rank has a part.

use bytemuck::Pod;
use taskfront::cpu::Executor;
use taskfront::run::Cluster;
use taskfront::{RunOptions, Runtime, Task, include_wgsl};

use crate::{Error, Result};

/// A `Piece` of `gather.wgsl`: its place, its count, and its words.
type Piece = [u32; 2 + PIECE_WORDS];
const PIECE_WORDS: usize = 30;
/// The pieces that all the ranks share in one run. A run copies its results several times, so a long array takes many.
const PIECES_AT_ONCE: usize = 1 << 12;

/// The ranks of a cluster, or one process alone. Every rank makes the same calls, in the same order.
#[derive(Debug)]
pub(super) struct Gatherer(Option<(Cluster, Task<(), ()>)>);

impl Gatherer {
    pub fn new(cluster: Option<&Cluster>) -> Result<Self> {
        let Some(cluster) = cluster.filter(|cluster| cluster.ranks() > 1) else { return Ok(Self(None)) };
        let runtime = Runtime::new().cpu(&Executor::builder().threads(1).build()?);
        Ok(Self(Some((cluster.clone(), runtime.compile(include_wgsl!("gather.wgsl"))?.task("share")?))))
    }

    /// Every rank's `value`, in their order.
    pub fn each<T: Pod>(&self, value: T) -> Result<Vec<T>> {
        let (rank, ranks) = self.0.as_ref().map_or((0, 1), |(cluster, _)| (cluster.rank(), cluster.ranks()));
        self.whole(vec![value], rank, ranks)
    }

    /// An array of this `length`, whose elements are whole words. This rank has the `part` that starts at `first`.
    pub fn whole<T: Pod>(&self, part: Vec<T>, first: u32, length: u32) -> Result<Vec<T>> {
        let Some((cluster, share)) = &self.0 else { return Ok(part) };
        let mut whole = vec![T::zeroed(); length as usize];
        let (words, ranks) = (bytemuck::cast_slice_mut::<T, u32>(&mut whole), cluster.ranks());
        let places = (first * (size_of::<T>() / 4) as u32..).step_by(PIECE_WORDS);
        let mut unsent = places.zip(bytemuck::cast_slice::<T, u32>(&part).chunks(PIECE_WORDS));
        let mut missing = words.len();
        while missing > 0 {
            let count = missing.div_ceil(PIECE_WORDS).min(PIECES_AT_ONCE).div_ceil(ranks as usize);
            let mut pieces: Vec<Piece> = vec![[0; _]; count];
            for (piece, (place, own)) in pieces.iter_mut().zip(&mut unsent) {
                [piece[0], piece[1]] = [place, own.len() as u32];
                piece[2..][..own.len()].copy_from_slice(own);
            }
            let run =
                share.run_range((), count as u32 * ranks).options(&RunOptions::default().cluster(cluster));
            let gathered =
                run.bind_part("pieces", count as u32 * ranks, pieces).wait()?.output::<Piece>("gathered")?;
            if gathered.is_empty() {
                return Err(Error::Parameter("the ranks' rows do not make up the whole graph".into()));
            }
            for [place, count, piece @ ..] in gathered {
                words[place as usize..][..count as usize].copy_from_slice(&piece[..count as usize]);
                missing -= count as usize;
            }
        }
        Ok(whole)
    }
}
