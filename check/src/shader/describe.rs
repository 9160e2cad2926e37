//! Putting a fault in the shader into words.

use taskfront_shaders::lower::{Code, Site, Space};
use taskfront_shaders::{Reach, Scope, Worker};

use super::detector::{Race, Record};
use super::findings::{Fault, Verdict};
use super::schedule::Schedule;
use crate::Model;

pub(super) struct Describer<'a> {
    pub code: &'a Code,
    /// Of the buffers, by binding.
    pub names: &'a [&'a str],
    pub schedule: &'a Schedule,
    pub model: Model,
}

fn scope_name(scope: Scope) -> &'static str {
    match scope {
        Scope::Subgroup => "sub-group",
        Scope::Workgroup => "work-group",
        Scope::Device => "device",
    }
}

impl Describer<'_> {
    pub fn at(&self, verdict: Verdict, site: Site, problem: &str) -> Fault {
        Fault::new(verdict, self.schedule, format!("{}: {problem}", self.line(site)), vec![self.line(site)])
    }

    pub fn stray_index(&self, site: Site, [index, length]: [u32; 2]) -> Fault {
        let signed = index.cast_signed();
        let index = if signed < 0 { format!("{index}, or {signed} as an `i32`,") } else { index.to_string() };
        self.at(
            Verdict::WrongResult,
            site,
            &format!("the index {index} is out of range: the length is {length}"),
        )
    }

    pub fn race(&self, Race { accesses: [first, second], space, word, chain }: &Race) -> Fault {
        let (name, start) = match *space {
            Space::Buffer(binding) => (self.names[binding as usize], 0),
            Space::Workgroup => {
                let variable = self.code.shared_variables.iter().rfind(|(_, start)| start <= word);
                variable.map_or(("", 0), |(name, start)| (name, *start))
            }
        };
        let mut text = format!(
            "a race on word {} of `{name}`\n  {}\n  {}\n",
            word - start,
            self.access(first),
            self.access(second)
        );
        let changes_scope =
            chain.iter().flat_map(|chain| chain.windows(2)).any(|pair| pair[0].2.0 != pair[1].2.0);
        text += match chain {
            _ if first.kind.scope.is_some() && second.kind.scope.is_some() => {
                "  Both are atomic, but at different scopes."
            }
            _ if first.kind.reach.min(second.kind.reach) == Reach::Lane => {
                "  One is private, so nothing can order it with another lane's access."
            }
            _ if first.actor != second.actor && !first.kind.can_precede(second.kind, Reach::Device) => {
                "  With no chains, each must itself be made available or visible at a scope that has both lanes."
            }
            _ if first.actor == second.actor => "  No barrier lies between the two lanes' accesses.",
            None => "  No chain of releases and acquires leads from the one to the other.",
            Some(_) if changes_scope && self.model == Model::Direct => {
                "  The chain between them changes scope:"
            }
            Some(_) => "  A chain lies between them, but the lanes do not meet after one of its acquires:",
        };
        for &(from, to, (scope, sites)) in chain.iter().flatten() {
            let ([release, acquire], [from, to]) =
                (sites.map(|site| self.line(site)), [from, to].map(|actor| self.actor(actor)));
            let how = if release == acquire {
                format!("the barrier at {release}")
            } else {
                format!("{release} and {acquire}")
            };
            text += &format!("\n    {from} to {to}, at {} scope, by {how}", scope_name(scope));
        }
        Fault::new(Verdict::Race, self.schedule, text, vec![self.line(first.site), self.line(second.site)])
    }

    fn line(&self, site: Site) -> String {
        self.code.sites[site as usize].to_string()
    }

    fn actor(&self, actor: usize) -> String {
        match self.schedule.target.worker {
            Worker::Subgroup { per_group } => {
                format!("sub-group {} of work-group {}", actor as u32 % per_group, actor as u32 / per_group)
            }
            Worker::Workgroup => format!("work-group {actor}"),
        }
    }

    fn access(&self, &Record { actor, lane, kind, site, .. }: &Record) -> String {
        let verb = if kind.writes { "writes" } else { "reads" };
        let scope = kind
            .scope
            .map(|scope| format!(" atomically, at {} scope", scope_name(scope)))
            .unwrap_or_default();
        format!("{}: lane {lane} of {} {verb} it{scope}", self.line(site), self.actor(actor))
    }
}
