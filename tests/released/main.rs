//! What the first release promised, as tests. `README.md` in this folder has the rules: never edit these files.

/// Each function here compiles only while an item keeps its path and its signature.
#[allow(unused, clippy::all)]
mod api {
    mod check;
    mod cpu;
    mod graph;
    mod root;
    mod team;
}
mod commands;
mod guides;
mod limits;
mod rustdoc;

#[allow(dead_code)]
mod examples {
    mod back_substitution;
    mod newton;
    mod prefix_sum;
    mod quadrature;
    #[path = "quadtree/main.rs"]
    mod quadtree;

    mod fib {
        include!("examples/fib.rs");

        #[test]
        fn it_runs() -> taskfront::Result<()> {
            main()
        }
    }
}
