use taskfront::{Runtime, include_wgsl};

fn main() -> taskfront::Result<()> {
    let ways = Runtime::new().compile(include_wgsl!("change.wgsl"))?.task::<[u32; 2], u64>("ways")?;
    let report = ways.run([10, 0]).bind_data("coins", [5_u32, 2, 1]).wait()?;
    println!("{} ways", report.value);
    Ok(())
}

#[test]
fn its_program_in_rust_runs() -> taskfront::Result<()> {
    main()
}
