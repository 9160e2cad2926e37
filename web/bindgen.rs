//! Writes the JavaScript that loads a module, and its types: `bindgen MODULE FOLDER`.
//!
//! wasm-bindgen's own command must be of exactly the library's version. This is, by `Cargo.lock`, and is quicker to build.

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, module, folder] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: bindgen MODULE FOLDER".into());
    };
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.input_path(module).out_name("native").web(true)?.typescript(true).omit_default_module_path(true);
    Ok(bindgen.remove_name_section(true).remove_producers_section(true).generate(folder)?)
}
