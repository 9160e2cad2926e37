//! A graph's tile codelets, and what is checked and worked out about them when it is built.

use std::borrow::Cow;
use std::sync::Arc;

use bytesize::ByteSize;
use taskfront_shaders::BindingKind;

use super::access::Use;
use super::forms::{Forms, GpuForm};
use super::hazards::Cells;
use super::memory::footprint;
use super::sequence::Sequence;
use super::session::Observer;
use super::{Machine, Place, by_arcs};
use crate::Result;
use crate::gpu::Kernel;
use crate::graph::arc::Token;
use crate::graph::check::{Nesting, fault};
use crate::graph::draft::Draft;
use crate::graph::net::{Kind, Net};
use crate::graph::{check, wire};

pub(super) struct Codelet<'env> {
    pub node: u32,
    pub name: Cow<'static, str>,
    pub uses: Vec<Use>,
    pub forms: Box<dyn Forms + 'env>,
    pub has_cpu_form: bool,
    pub gpu_form: Option<GpuForm>,
    /// Once the graph is built, `None` only if it can run at both places.
    pub pin: Option<Place>,
    pub hint: Option<Hint>,
    /// Whether it puts its token before its job has run. Only tile codelets get that, and their jobs come `after` its.
    pub runs_ahead: bool,
    pub after: Vec<usize>,
}

/// The tile whose owner a codelet prefers.
pub(super) struct Hint {
    pub tile: Use,
    /// Once the graph is built, this is never `None`.
    pub owner: Option<Place>,
}

#[derive(Default)]
pub(in crate::graph) struct TilePlan<'env> {
    pub(super) machine: Option<Machine>,
    pub(super) is_by_arcs: bool,
    /// In the order of their nodes.
    pub(super) codelets: Vec<Codelet<'env>>,
    pub(super) cells: Cells,
    pub(super) sequence: Sequence,
}

impl TilePlan<'_> {
    pub fn is_empty(&self) -> bool {
        self.codelets.is_empty()
    }

    /// Completes the plan of a graph that is well behaved.
    pub fn complete(draft: &mut Draft, nesting: &Nesting) -> Result<()> {
        let mut plan = std::mem::take(&mut draft.net.tiles);
        let net = &draft.net;
        for codelet in &mut plan.codelets {
            let settled = plan
                .machine
                .as_ref()
                .ok_or("works on tiles, so its graph must come from `Builder::on`".into());
            settled
                .and_then(|machine| codelet.settle(machine))
                .map_err(|problem| fault(net, codelet.node, problem))?;
        }
        plan.link_chains(net);
        plan.cells = Cells::new(plan.codelets.iter().flat_map(|codelet| &codelet.uses));

        let order = check::in_program_order(net, plan.codelets.iter().map(|codelet| codelet.node))?;
        let scoped: Vec<_> = order
            .into_iter()
            .filter_map(|node| Some((plan.number_of(node)?, nesting.scopes(node))))
            .collect();
        let scoped: Vec<_> = scoped.iter().map(|(number, scopes)| (*number, &scopes[..])).collect();
        if plan.is_by_arcs {
            by_arcs::check(net, &plan, nesting, &scoped)?;
        }
        plan.sequence = Sequence::new(scoped);

        for (number, &(node, is_second)) in plan.sequence.conditions.iter().enumerate() {
            draft.begin("observer".into(), Kind::Observer);
            draft.add_arc(
                wire::Outlet { graph: draft.graph, node, is_second },
                Token::cloned::<bool>(is_second),
                1,
            );
            draft.end(Some(Box::new(Observer(number))));
        }
        draft.net.tiles = plan;
        Ok(())
    }

    fn number_of(&self, node: u32) -> Option<usize> {
        self.codelets.binary_search_by_key(&node, |codelet| codelet.node).ok()
    }

    fn link_chains(&mut self, net: &Net) {
        for number in 0..self.codelets.len() {
            let Codelet { node, ref gpu_form, .. } = self.codelets[number];
            let users: Option<Vec<_>> = net.outputs(node).map(|arc| self.number_of(arc.consumer)).collect();
            if let (Some(GpuForm::Dispatch(_)), Some(users), false) =
                (gpu_form, users, net.node(node).has_claims)
            {
                self.codelets[number].runs_ahead = true;
                users.into_iter().for_each(|user| self.codelets[user].after.push(number));
            }
        }
    }

    /// What a codelet declares, a line for each tile.
    pub fn describe(&self, node: u32) -> impl Iterator<Item = String> {
        let uses = self.number_of(node).into_iter().flat_map(|number| &self.codelets[number].uses);
        uses.map(|access| format!("{:?} {access}", access.mode))
    }
}

impl Hint {
    fn check(&self, machine: &Machine) -> Result<(), String> {
        let (storage, name) = (&self.tile.storage, &self.tile.storage.name);
        if !Arc::ptr_eq(&storage.machine.0, &machine.0) {
            Err(format!("prefers the owner of a tile of buffer {name:?}, which is of another machine"))
        } else if self.tile.bytes.is_empty() {
            Err(format!("prefers the owner of an empty tile of buffer {name:?}"))
        } else if self.owner.is_none() {
            Err(format!(
                "prefers the owner of a tile of buffer {name:?}, which has none; \
                 take the tile from the buffer that `Buffer::partition` returns"
            ))
        } else {
            Ok(())
        }
    }
}

impl Codelet<'_> {
    /// The place that the codelet prefers, if it has a hint.
    pub fn owner(&self) -> Option<Place> {
        self.hint.as_ref()?.owner
    }

    /// Pins it if it can run at only one place. Fails with what is wrong with it.
    fn settle(&mut self, machine: &Machine) -> Result<(), String> {
        for (number, access) in self.uses.iter().enumerate() {
            if !Arc::ptr_eq(&access.storage.machine.0, &machine.0) {
                return Err(format!("uses buffer {:?}, which is of another machine", access.storage.name));
            } else if access.bytes.is_empty() {
                return Err(format!("has an empty tile of buffer {:?}", access.storage.name));
            } else if let Some(other) = self.uses[..number].iter().find(|other| other.conflicts_with(access))
            {
                return Err(format!("writes one of two tiles that overlap: {other}, and {access}"));
            }
        }
        if let Some(hint) = &self.hint {
            hint.check(machine)?;
        }
        if let Some(GpuForm::Dispatch(kernel)) = &self.gpu_form {
            self.check_kernel(kernel, machine)?;
        }
        let not_on_cpu = (!self.has_cpu_form).then(|| "has no CPU form".to_owned());
        self.pin = match (self.pin, not_on_cpu, self.not_on_gpu(machine)) {
            (Some(Place::Cpu), Some(why), _) => return Err(format!("is pinned to the CPU, but {why}")),
            (Some(Place::Gpu), _, Some(why)) => return Err(format!("is pinned to the GPU, but {why}")),
            (None, Some(first), Some(second)) => return Err(format!("{first}, and {second}")),
            (None, Some(_), None) => Some(Place::Gpu),
            (None, None, Some(_)) => Some(Place::Cpu),
            (pin, ..) => pin,
        };
        Ok(())
    }

    fn not_on_gpu(&self, machine: &Machine) -> Option<String> {
        let (needed, budget) = (ByteSize(footprint(&self.uses)), ByteSize(machine.0.budget));
        let largest = ByteSize(self.uses.iter().map(|access| access.bytes.len() as u64).max().unwrap_or(0));
        match machine.gpu().map(|gpu| ByteSize(gpu.largest_binding())) {
            _ if self.gpu_form.is_none() => Some("has no GPU form".into()),
            None => Some("its machine has no GPU".into()),
            Some(limit) if largest > limit => {
                Some(format!("has a tile of {largest}, past the adapter's limit of {limit}"))
            }
            _ if needed > budget => {
                Some(format!("its tiles take {needed}, and the GPU's budget is {budget}"))
            }
            _ => None,
        }
    }

    fn check_kernel(&self, kernel: &Kernel, machine: &Machine) -> Result<(), String> {
        let (variables, tiles) = (kernel.storage().count(), self.uses.len());
        if machine.gpu().is_some_and(|gpu| gpu != kernel.gpu()) {
            return Err("has a kernel that was compiled for another GPU than the machine's".into());
        } else if variables != tiles {
            return Err(format!("has {tiles} tiles, but its kernel has {variables} storage variables"));
        }
        for (variable, access) in kernel.storage().zip(&self.uses) {
            let (name, least) = (&variable.name, variable.min_bytes);
            if access.writes() != (variable.kind == BindingKind::Writable) {
                let (does, is) =
                    if access.writes() { ("writes", "read") } else { ("only reads", "read_write") };
                return Err(format!("{does} {access}, but its kernel's `{name}` is `{is}`"));
            } else if access.bytes.len() < least as usize {
                return Err(format!("binds {access} to its kernel's `{name}`, whose type takes {least}"));
            }
        }
        Ok(())
    }
}
