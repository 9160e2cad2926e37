//! Integrates a sharp peak by adaptive quadrature, with one GPU task for each interval, and checks the result.

use taskfront::{Runtime, include_wgsl};

const PEAK_WIDTH: f64 = 1e-5;

fn main() -> taskfront::Result<()> {
    let source = include_wgsl!("quadrature.wgsl").with_override("PEAK_WIDTH", PEAK_WIDTH);
    let integrate = Runtime::new().compile(source)?.task::<[f32; 3], ()>("integrate")?;
    let report = integrate.run([-1.0, 2.0, 1e-7]).wait()?;
    let [integral, narrowest] = ["integral", "narrowest"].map(|name| report.float_reduction(name).unwrap());

    let exact = (2.0 / PEAK_WIDTH).atan() + (1.0 / PEAK_WIDTH).atan();
    println!(
        "{integral:.7}, against {exact:.7}, from {} intervals down to {narrowest:.1e} wide",
        report.tasks
    );
    assert!((integral - exact).abs() < 1e-5);
    Ok(())
}

#[test]
fn the_gpu_gets_the_closed_form() -> taskfront::Result<()> {
    main()
}
