//! Knapsack files.

use taskfront::RunOptions;
use taskfront_files::knapsack;
use taskfront_kernels::Problem;
use taskfront_kernels::knapsack::Knapsack;

use super::graphs::as_people_save;

pub const THREE: &str = "3 50\n60 10\n100 20\n120 30\n";

fn solve(bytes: impl AsRef<[u8]>) -> Result<(u64, Vec<usize>), String> {
    solve_with(bytes, &[])
}

fn solve_with(bytes: impl AsRef<[u8]>, columns: &[&str]) -> Result<(u64, Vec<usize>), String> {
    let columns = Vec::from_iter(columns.iter().map(|column| column.to_string()));
    let file = knapsack::read("k", bytes.as_ref(), &columns).map_err(|error| error.to_string())?;
    let knapsack = Knapsack::of_file(&file).unwrap();
    let (packing, _) = knapsack.serially(&RunOptions::default()).unwrap();
    assert!(packing.doubt.is_none());
    Ok((packing.value, packing.items))
}

#[test]
fn a_file_as_people_save_it_is_the_same_knapsack() {
    let layouts = [
        "3\n50\n60 10\n100 20\n120 30",
        "3 50 60 10 100 20 120.0 3e1",
        "n,capacity\n3,50\nprofit,weight\n60,10\n100,20\n120,30",
        "3;50\nWeight;Value\n10;60\n20;100\n30;120",
        "3,50\n\"Weight (kg)\",\"item value\"\n10,60\n20,100\n30,120",
        "# w v\n3 50\n10 60\n20 100\n30 120",
        "weight limit\n3 50\nprofit,weight\n60,10\n100,20\n120,30",
        "3 50\n60 10\n100 20\n120 30\n0 1 1\n",
        "3,50\nwt,val,\n10,60\n20,100\n30,120",
        "3,50\nweight,utility\n10,60\n20,100\n30,120",
        "3 50\nWeight (kg) Value ($)\n10 60\n20 100\n30 120",
        "3,50\nitem,weight,price\n\"tent, small\",10,60\n7,20,100\nstove,30,120",
        "3\t50\n60\t\t10\n100\t\t20\n120\t\t30",
    ];
    for saved in as_people_save(THREE).into_iter().chain(layouts.map(Vec::from)) {
        assert_eq!(solve(&saved), Ok((220, vec![1, 2])), "{}", String::from_utf8_lossy(&saved));
    }
    assert_eq!(solve(format!("2000 2001\n{}", "2 2\n".repeat(2000))).unwrap().0, 2000);
    assert_eq!(solve("0 9"), Ok((0, vec![])));
}

#[test]
fn a_bad_file_is_refused_with_its_cause_and_line() {
    for (old, new, expected) in [
        ("120 30\n", "120", "k:4: the file is truncated: it has 2 of its 3 items"),
        ("120 30\n", "120 30\n1 1\n", "k:5: `1` is past the 3 items"),
        ("100 20", "100 -20", "k:3: the weight `-20` is negative"),
        ("100 20", "0.5 20", "k:3: the profit `0.5` is not a whole number"),
        ("100 20", "1000000001 20", "k:3: the profit `1000000001` is past the limit of 1000000000"),
        ("3 50", "3000000000 50", "k:1: the count of items `3000000000` is past the limit of 1000000"),
        ("100 20", "100,", "k:3: this row has 1 numbers"),
        (THREE, "4 9\n5 6 7 8\n1 2 3 4", "k:2: this row has 4 numbers"),
        (THREE, "3", "k:1: the file is truncated"),
    ] {
        let message = solve(THREE.replace(old, new)).unwrap_err();
        assert!(message.contains(expected), "{new}: {message}");
    }
}

#[test]
fn a_header_that_is_not_understood_is_not_guessed_at() {
    let items = "10;60\n20;100\n30;120";
    for (start, line) in
        [("3;50\nGewicht;Wert", 2), ("Gewicht;Wert\n3;50", 1), ("3;50\nsize;mass", 2), ("3;50\na;b;c", 2)]
    {
        let file = format!("{start}\n{items}");
        let message = solve(&file).unwrap_err();
        assert!(
            message.starts_with(&format!("k:{line}: this header")) && message.contains("--columns"),
            "{message}"
        );
        assert_eq!(solve_with(&file, &["weight", "profit"]), Ok((220, vec![1, 2])));
    }
    assert_eq!(solve_with("1 9\ntent 2 5", &["_", "weight", "value"]), Ok((5, vec![0])));
    assert!(solve_with(THREE, &["weight", "weight"]).unwrap_err().contains("--columns takes"));
    let noted = knapsack::read("k", &b"1 9\n# Gewicht Wert\n2 5"[..], &[]).unwrap().notes.concat();
    assert!(noted.starts_with("k:2: this line is not read as a header"), "{noted}");
}
