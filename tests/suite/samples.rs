//! Seeded graphs and knapsacks, and their answers by plain methods that share nothing with the workloads.

use std::sync::Arc;

use fastrand::Rng;
use taskfront_kernels::graphs::{Graph, UNREACHED};
use taskfront_kernels::knapsack::{Item, Knapsack, Packing};

pub struct Arcs {
    pub vertices: u32,
    pub ends: Vec<[u32; 2]>,
    pub weights: Vec<u32>,
}

impl Arcs {
    /// By turns uniform, with hubs, and long and thin. They have self-loops, parallel arcs and weights of 0.
    pub fn random(seed: u64, most_vertices: u32) -> Self {
        let mut random = Rng::with_seed(seed);
        let (vertices, heaviest) =
            (random.u32(most_vertices / 2..=most_vertices), [3, 100, 1 << 20][random.usize(..3)]);
        let arc = |number: u32| {
            let (near, any) = (number % vertices, random.u32(..vertices));
            match seed % 3 {
                0 => [near, any],
                1 => [random.u32(..=any) / 8 * (number % 4).min(1), any],
                _ => [near, (near + random.u32(..7)).saturating_sub(2) % vertices],
            }
        };
        let ends: Vec<_> = (0..vertices * (2 + seed as u32 % 5)).map(arc).collect();
        let weights = ends.iter().map(|_| random.u32(..heaviest)).collect();
        Self { vertices, ends, weights }
    }

    /// Three long strips, in which each vertex has eight arcs to those near it. A search takes many levels.
    #[cfg(feature = "mpi")]
    pub fn band(seed: u64, vertices: u32) -> Self {
        let (mut random, strip) = (Rng::with_seed(seed), vertices / 3);
        let mut near = |vertex: u32| {
            vertex % 3
                + 3 * (vertex / 3 + random.u32(..=strip / 50)).saturating_sub(strip / 200).min(strip - 1)
        };
        let ends = Vec::from_iter((0..8 * vertices).map(|arc| [arc / 8, near(arc / 8)]));
        Self { vertices, weights: ends.iter().map(|_| random.u32(..100)).collect(), ends }
    }

    pub fn graph(&self, is_weighted: bool) -> Arc<Graph> {
        Arc::new(Graph::new(self.vertices, &self.ends, is_weighted.then_some(&self.weights)).unwrap())
    }

    /// From vertex 0, by Bellman and Ford.
    pub fn distances(&self, is_weighted: bool) -> Vec<u32> {
        let first = (0..self.vertices).map(|vertex| if vertex == 0 { 0 } else { UNREACHED }).collect();
        self.settle(first, |[source, target], weight, of| {
            of[target] = of[target].min(of[source].saturating_add(if is_weighted { weight } else { 1 }))
        })
    }

    /// By passing the least label along each arc, both ways.
    pub fn labels(&self) -> Vec<u32> {
        self.settle((0..self.vertices).collect(), |[a, b], _, of| {
            (of[a], of[b]) = (of[a].min(of[b]), of[a].min(of[b]))
        })
    }

    fn settle(&self, mut values: Vec<u32>, apply: impl Fn([usize; 2], u32, &mut [u32])) -> Vec<u32> {
        let mut before = Vec::new();
        while values != before {
            before.clone_from(&values);
            self.ends
                .iter()
                .zip(&self.weights)
                .for_each(|(ends, &weight)| apply(ends.map(|end| end as usize), weight, &mut values));
        }
        values
    }

    /// Unlike an edge list, it has the vertices that have no arcs too.
    pub fn dimacs(&self) -> String {
        let arcs = self
            .ends
            .iter()
            .zip(&self.weights)
            .map(|([a, b], weight)| format!("a {} {} {weight}\n", a + 1, b + 1));
        format!("p sp {} {}\n{}", self.vertices, self.ends.len(), String::from_iter(arcs))
    }

    pub fn edge_list(&self) -> String {
        self.ends.iter().zip(&self.weights).map(|([a, b], weight)| format!("{a} {b} {weight}\n")).collect()
    }
}

pub struct Items {
    pub items: Vec<Item>,
    pub capacity: u64,
}

impl Items {
    /// By turns uncorrelated, weakly and strongly correlated, subset sums, and full of zeros and equal items.
    pub fn random(seed: u64, count: usize) -> Self {
        let mut random = Rng::with_seed(seed);
        let item = |_| {
            let weight = random.u32(1..300);
            let (profit, weight) = match seed % 5 {
                0 => (random.u32(1..300), weight),
                1 => ((weight + random.u32(..60)).saturating_sub(30), weight),
                2 => (weight + 30, weight),
                3 => (weight, weight),
                _ => (random.u32(..5), random.u32(..4) * 7),
            };
            Item { profit, weight }
        };
        let items: Vec<_> = (0..count).map(item).collect();
        let total: u64 = items.iter().map(|item| u64::from(item.weight)).sum();
        Self { capacity: random.u64(..=total + total / 8), items }
    }

    /// The weight of every item that is worth packing is even, and the capacity odd, so no bound ever prunes.
    pub fn endless() -> Self {
        let weights = (0..60_u32).map(|number| 2 * (number.pow(5) % 99_991 + 100_000));
        let items =
            weights.map(|weight| Item { profit: weight, weight }).chain([Item { profit: 1, weight: 99_999 }]);
        Self { items: items.collect(), capacity: 9_000_001 }
    }

    /// The same optimum times `profits`, in numbers near the limit.
    pub fn scaled(&self, profits: u32, weights: u32) -> Self {
        let items = self
            .items
            .iter()
            .map(|item| Item { profit: item.profit * profits, weight: item.weight * weights });
        Self { items: items.collect(), capacity: self.capacity * u64::from(weights) }
    }

    pub fn knapsack(&self) -> Knapsack {
        Knapsack::new(self.items.clone(), self.capacity).unwrap()
    }

    /// By dynamic programming.
    pub fn optimum(&self) -> u64 {
        let mut best = vec![0_u64; self.capacity as usize + 1];
        for &Item { profit, weight } in &self.items {
            for room in (weight as usize..best.len()).rev() {
                best[room] = best[room].max(best[room - weight as usize] + u64::from(profit));
            }
        }
        best[self.capacity as usize]
    }

    /// The profit of these items, which must be distinct and fit.
    #[track_caller]
    pub fn value_of(&self, places: &[usize]) -> u64 {
        let sum = |of: fn(&Item) -> u32| places.iter().map(|&place| u64::from(of(&self.items[place]))).sum();
        assert!(places.is_sorted_by(|a, b| a < b) && self.capacity >= sum(|item| item.weight));
        sum(|item| item.profit)
    }

    #[track_caller]
    pub fn assert_best(&self, packing: &Packing, optimum: u64) {
        assert!(packing.doubt.is_none(), "{packing:?}");
        assert_eq!([packing.value, self.value_of(&packing.items)], [optimum; 2], "{}", self.text());
    }

    pub fn text(&self) -> String {
        let rows: String =
            self.items.iter().map(|item| format!("{} {}\n", item.profit, item.weight)).collect();
        format!("{} {}\n{rows}", self.items.len(), self.capacity)
    }
}
