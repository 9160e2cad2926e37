//! `bfs`, `sssp`, `components` and `knapsack` on the command line, with no GPU.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::graphs::DIMACS;
use super::knapsacks::THREE;
use crate::samples::{Arcs, Items};
use crate::support::{Ran, run, without_adapter};

struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        Self(folder)
    }

    fn run(&self, arguments: &str) -> Ran {
        run(without_adapter(arguments).current_dir(&self.0))
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

fn fields(json: &Value, names: &str) -> Value {
    names.split(' ').map(|name| json[name].clone()).collect()
}

#[test]
fn results_keep_the_files_ids() {
    let folder =
        Folder::with(&[("g.csv", "from,to,km\n70,30,4\n30,500,6\n70,500,11\n9,8,1\n"), ("k", THREE)]);
    for device in ["cpu", "serial"] {
        let json = |arguments: &str| folder.run(&format!("{arguments} --device {device} --json")).json();
        let sssp = json("sssp g.csv --source 70 --output out.tsv");
        assert_eq!(fields(&sssp, "vertices edges reached max sum"), json!([5, 4, 3, 10, 14]));
        assert_eq!(folder.read("out.tsv"), "vertex\tdistance\n8\tinf\n9\tinf\n30\t4\n70\t0\n500\t10\n");
        assert_eq!(fields(&json("bfs g.csv --source 70"), "reached max sum"), json!([3, 1, 2]));
        assert_eq!(
            fields(&json("sssp g.csv --source 500 --undirected"), "edges reached sum"),
            json!([8, 3, 16])
        );
        assert_eq!(fields(&json("bfs g.csv"), "reached max sum"), json!([1, 0, 0]));
        assert_eq!(fields(&json("components g.csv --output out.csv"), "components largest"), json!([2, 3]));
        assert_eq!(folder.read("out.csv"), "vertex,component\n8,8\n9,8\n30,30\n70,30\n500,30\n");
        assert_eq!(fields(&json("knapsack k"), "value items proven"), json!([220, [1, 2], true]));
    }
    for workload in ["bfs g.csv --source 70", "components g.csv", "knapsack k"] {
        let rows = folder.run(&format!("compare {workload} --runs 1 --json")).json()["rows"].take();
        assert_eq!([&rows[0]["name"], &rows[1]["name"]], ["serial", "cpu"]);
    }
}

#[test]
fn a_failure_names_its_cause_and_spoils_no_file() {
    let far = "1 2 4000000000\n2 4 294967294\n2 3 4000000000\n2 3 294967295\n";
    let folder =
        Folder::with(&[("g.gr", DIMACS), ("far", far), ("near", &format!("{far}1 3 5\n")), ("old", "kept")]);
    for (arguments, cause) in [
        ("sssp far --output old", "far:4: the distance to 3 overflows"),
        ("bfs g.gr --source 0 --output old", "--source: no vertex has the id 0"),
        ("bfs g.gr --output ./g.gr", "the file of the input"),
        ("components g.gr --output none/out", "there is no folder"),
        ("bfs missing", "cannot read missing"),
        ("knapsack .", "cannot read ."),
    ] {
        folder.run(arguments).assert_failed(2, cause);
    }
    assert_eq!([folder.read("old"), folder.read("g.gr")], ["kept", DIMACS]);
    assert_eq!(folder.run("sssp near --json").json()["max"], u32::MAX - 1);
}

#[test]
fn a_timeout_gives_the_best_packing_so_far_as_not_proven() {
    let items = Items::endless();
    let folder = Folder::with(&[("k", &items.text())]);
    for device in ["cpu", "serial"] {
        let ran = folder.run(&format!("knapsack k --device {device} --timeout 200ms --json"));
        let json: Value = serde_json::from_str(&ran.stdout).unwrap();
        assert!(ran.code == Some(3) && ran.stderr.contains("--timeout") && json["proven"] == false, "{json}");
        assert_eq!(
            json["value"],
            items.value_of(&serde_json::from_value::<Vec<_>>(json["items"].clone()).unwrap())
        );
    }
    assert!(folder.run("knapsack k --timeout 1ms").stdout.contains("NOT PROVEN"));
}

#[test]
fn the_checker_passes_each_of_them() {
    let (hubs, thin) = (Arcs::random(4, 300).edge_list(), Arcs::random(2, 120).edge_list());
    let folder = Folder::with(&[("hubs", &hubs), ("thin", &thin), ("k", &Items::random(7, 18).text())]);
    for policy in ["direct", "indirect"] {
        for workload in ["bfs hubs", "sssp thin", "components hubs", "knapsack k"] {
            let json = folder.run(&format!("check {workload} --policy {policy} --json")).json();
            assert!(
                json["verdict"] == "race-free" && json["epochs"].as_u64() >= Some(24),
                "{workload}: {json}"
            );
        }
    }
}

#[cfg(unix)]
#[test]
fn a_pipe_cannot_be_split_among_devices() {
    let mut command = without_adapter("bfs /dev/stdin --device hybrid");
    run(command.stdin(std::process::Stdio::piped())).assert_failed(2, "/dev/stdin cannot be read twice");
}
