//! `taskfront devices`

use serde_json::{Value, json};
use taskfront::gpu::{Adapter, Capability, Layer};

use crate::failure::Failure;
use crate::outcome::{adapter_json, adapter_label, merged};
use crate::terminal::Terminal;

pub fn run(terminal: &Terminal) -> Result<(), Failure> {
    let adapters = Adapter::all();
    if adapters.is_empty()
        && let Err(error) = Adapter::best()
    {
        terminal.notice(error);
    }
    for (index, adapter) in adapters.iter().enumerate() {
        terminal.text(format!(
            "{index}: {}\n   {}\n   {}",
            adapter_label(adapter),
            adapter.driver(),
            abilities(adapter)
        ))?;
    }
    terminal.json(json!({ "adapters": adapters.iter().map(to_json).collect::<Vec<_>>() }));
    Ok(())
}

fn abilities(adapter: &Adapter) -> String {
    let lacks_chains = adapter.layer() == Layer::Scoped && !adapter.has(Capability::Chains);
    let subgroups = match adapter.subgroup_sizes().map(|sizes| sizes.into_inner()) {
        None => "no sub-group operations".into(),
        Some((least, most)) if least == most => format!("sub-groups of {least} lanes"),
        Some((least, most)) => format!("sub-groups of {least} to {most} lanes"),
    };
    format!("{} layer{}, {subgroups}", adapter.layer(), if lacks_chains { " without chains" } else { "" })
}

fn to_json(adapter: &Adapter) -> Value {
    let sizes = adapter.subgroup_sizes();
    let abilities = json!({
        "driver": adapter.driver(),
        "sync": adapter.layer().to_string(),
        "chains": adapter.has(Capability::Chains),
        "subgroup_size": sizes.as_ref().map(|sizes| sizes.end()),
        "min_subgroup_size": sizes.as_ref().map(|sizes| sizes.start()),
    });
    merged(adapter_json(adapter), abilities)
}
