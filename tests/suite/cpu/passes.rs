//! Programs that the CPU's compiler rearranges: loops that it peels, and loads that it prefetches.

use super::wgsl::on_each;

#[test]
fn a_loop_whose_count_only_looks_constant_makes_all_its_trips() {
    const WGSL: &str = "
        /// @range
        fn trips(n: u32) -> u32 {
            var trail = 1u;
            for (var i = 0u; i < 6; i++) {
                if i == n { continue; }
                if trail % 7 == n { break; }
                trail = 3 * trail + i;
                if trail < n { i--; }
            }
            return trail;
        }";
    let trips = |n: u32| {
        let (mut trail, mut i) = (1, 0);
        while i < 6 && (i == n || trail % 7 != n) {
            trail = if i == n { trail } else { 3 * trail + i };
            i += u32::from(i == n || trail >= n);
        }
        trail
    };
    on_each(WGSL, 1, |path, program| {
        let found = program.task::<(), u32>("trips").unwrap().run_range((), 1000).wait().unwrap().value;
        assert!(found.into_iter().eq((0..1000).map(trips)), "{path}");
    });
}

#[test]
fn a_flag_that_only_seems_to_be_set_in_the_first_trip_keeps_its_meaning() {
    const WGSL: &str = "
        /// @range
        fn trips(n: u32) -> u32 {
            var trail = 1u;
            var state = 3u;
            if n % 2 == 0 { trail += n / (n % 3 + 1); state = 5u; }
            for (var i = 0u; i < n % 11; i++) {
                for (var j = 0u; j < (n + i) % 3; j++) {
                    trail = 7 * trail + state;
                    if (n >> i) % 4 == 0 { continue; }
                    if trail % 13 == 0 { return trail; }
                    state = 9u;
                }
                trail ^= state << i;
            }
            return trail + state;
        }";
    let trips = |n: u32| {
        let (mut trail, mut state) = if n.is_multiple_of(2) { (1 + n / (n % 3 + 1), 5) } else { (1, 3) };
        for i in 0..n % 11 {
            for _ in 0..(n + i) % 3 {
                trail = trail.wrapping_mul(7).wrapping_add(state);
                if (n >> i).is_multiple_of(4) {
                    continue;
                } else if trail.is_multiple_of(13) {
                    return trail;
                }
                state = 9;
            }
            trail ^= state << i;
        }
        trail.wrapping_add(state)
    };
    on_each(WGSL, 1, |path, program| {
        let found = program.task::<(), u32>("trips").unwrap().run_range((), 3000).wait().unwrap().value;
        assert!(found.into_iter().eq((0..3000).map(trips)), "{path}");
    });
}

#[test]
fn a_load_from_a_cache_has_the_index_and_the_value_of_its_own_place_in_the_text() {
    const WGSL: &str = "
        /// @cache
        @group(0) @binding(0) var<storage, read_write> words: array<u32>;
        /// @cache
        @group(0) @binding(1) var<storage, read_write> longs: array<atomic<u64>>;
        /// @task
        fn walk(steps: u32) -> u64 {
            var trail = 1lu;
            var at = 0u;
            for (var i = 0u; i < steps; i++) {
                let before = at;
                words[i % 97] += i;
                if i % 3 == 0 { at = words[(words[i % 97] + at) % 97]; } else if i % 5 == 0 { continue; }
                if i % 4 != 0 { trail += u64(words[(before * 31 + 1000 / (i % 4)) % 97]); }
                atomicStore(&longs[before % 13], select(trail << 20, 7lu, i % 7 == 0));
                atomicStore(&longs[13], 0xfffffff0lu);
                trail = 3 * trail + atomicLoad(&longs[(at + before) % 14]);
            }
            return trail;
        }";
    let (mut words, mut longs, mut trail, mut at) = ([0_u32; 97], [u64::MAX; 14], 1_u64, 0);
    for i in 0..2000 {
        let before = at;
        words[i % 97] += i as u32;
        if i % 3 == 0 {
            at = words[(words[i % 97] as usize + at) % 97] as usize;
        } else if i % 5 == 0 {
            continue;
        }
        if let Some(offset) = 1000_usize.checked_div(i % 4) {
            trail = trail.wrapping_add(words[(before * 31 + offset) % 97].into());
        }
        (longs[before % 13], longs[13]) = (if i % 7 == 0 { 7 } else { trail << 20 }, 0xffff_fff0);
        trail = trail.wrapping_mul(3).wrapping_add(longs[(at + before) % 14]);
    }
    on_each(WGSL, 1, |path, program| {
        let run = program.task::<u32, u64>("walk").unwrap().run(2000);
        let report = run.bind_data("words", [0_u32; 97]).bind_data("longs", [u64::MAX; 14]).wait().unwrap();
        assert_eq!(report.value, trail, "{path}");
    });
}
