//! The steps from a program's text to a [`Program`].

use std::ops::Range;

use super::calls::Calls;
use super::names::Hidden;
use super::rewrite::{self, cut_offs, indexed, partitions, prints};
use super::signature::Signatures;
use super::sites::Lines;
use super::tags::{Role, Tagged};
use super::{
    CutOffRole, IndexedOutput, Output, Program, Reduction, Task, bindings, costs, joins, locality, rules,
    sites, supplied, tags, wide_types,
};
use crate::tokens::Declaration;
use crate::{CompileError, Source, tokens};

type Edits = Vec<(Range<usize>, String)>;

/// What can be known of a text before its bodies are parsed. Those call functions whose signatures come from the rest.
struct Outline<'a> {
    source: &'a Source,
    declarations: &'a [Declaration<'a>],
    tagged: Vec<Tagged<'a>>,
    signatures: Signatures<'a>,
}

pub(super) fn read(source: Source) -> Result<Program, CompileError> {
    let hidden = Hidden::find(&source, &tokens::declarations(&source.text))?;
    let mut source = rewrite::with_extensions(source);
    let declarations = tokens::declarations(&source.text);
    if declarations.iter().any(|declared| declared.body.is_empty() && !declared.tags.is_empty()) {
        // Its mistakes are found on any number of devices.
        let free_group = Outline::new(&source, &declarations)?.signatures.free_group();
        let partitioned = partitions::rewritten(&source, &declarations, free_group)?;
        source.text = if source.is_partitioned { partitioned.into() } else { source.text.clone() };
    }
    let declarations = tokens::declarations(&source.text);
    let outline = Outline::new(&source, &declarations)?;
    match rewrite::without_shorthand(&source, &declarations, &outline.tagged, &outline.signatures)? {
        Some(source) => Outline::new(&source, &tokens::declarations(&source.text))?.into_program(hidden),
        None => outline.into_program(hidden),
    }
}

impl<'a> Outline<'a> {
    fn new(source: &'a Source, declarations: &'a [Declaration<'a>]) -> Result<Self, CompileError> {
        let tagged = tags::read(source, declarations)?;
        let signatures =
            Signatures::new(source, source.parse_as_written(&without_bodies(&source.text, declarations))?)?;
        Ok(Self { source, declarations, tagged, signatures })
    }

    fn into_program(self, hidden: Hidden) -> Result<Program, CompileError> {
        let Self { source, declarations, tagged, .. } = &self;
        let (text, lines) = (&*source.text, Lines::new(&source.text));
        self.check_supplied_names()?;
        let (mut tasks, (outputs, reductions, mut edits)) = (self.tasks(&lines)?, self.supplied(&hidden)?);

        let is_pinned = |name: &str| {
            let is_hard = |tag: &Tagged| tag.affinity.is_some_and(|affinity| affinity.is_hard);
            source.is_partitioned && tagged.iter().any(|tag| tag.function.name.text == name && is_hard(tag))
        };
        let calls = Calls::find(source, declarations, &tasks, is_pinned)?;
        let redirected = tokens::edit(text, calls.edits.clone());
        let checked = format!("{redirected}\n{}", supplied::stand_ins_of_text(&tasks, &outputs, &calls));
        let module = source.parse(&checked)?;
        rules::check_statements(source, &module)?;
        bindings::read(source, &module, None)?;
        let info = source.validate(&checked, &module, wide_types::capabilities())?;
        source.check_overrides(&module)?;
        let (mut bindings, joins) =
            (bindings::read(source, &module, Some(&info))?, joins::find(source, &module, &info, &tasks)?);
        locality::tag_bindings(source, declarations, &mut bindings)?;
        for (task, tag) in tasks.iter_mut().zip(tagged.iter().filter(|tag| tag.is_task())) {
            task.affinity = locality::affinity_of(source, (tag, task), &bindings)?;
        }
        tasks
            .iter_mut()
            .zip(rules::spawn_bounds(source, &module, tagged)?)
            .for_each(|(task, bound)| task.most_spawns = bound);

        let (fuel_checks, failures) =
            (sites::fuel_checks(declarations, &lines), sites::failures(declarations, tagged, &lines));
        let (loops, can_fail, (prints, printing)) = (
            fuel_checks.len() as u32,
            !failures.is_empty() || source.is_partitioned,
            prints::read(source, declarations, (&module, &info))?,
        );
        let renamed = hidden
            .edits(&redirected)
            .into_iter()
            .filter(|(name, _)| failures.iter().all(|(call, _)| call != name));
        edits.extend(
            fuel_checks.into_iter().chain(renamed).chain(supplied::join_edits(&joins)).chain(printing),
        );
        edits.extend(
            declarations.iter().filter_map(|function| last_return(function, text, &hidden)).chain(failures),
        );

        if source.is_profiled {
            let bodies = tagged
                .iter()
                .filter(|tag| tag.is_task())
                .map(|tag| tag.function.body[0].end())
                .zip(&tasks)
                .enumerate();
            edits.splice(
                ..0,
                bodies
                    .filter(|(_, (_, task))| task.cut_off.is_none())
                    .map(|(number, (open, _))| (open..open, format!(" tf_count_call({number}u);"))),
            );
        }

        let mut indexed = Vec::new();
        for tag in tagged.iter().filter(|tag| tag.role == Role::Indexed) {
            let binding = bindings
                .iter()
                .position(|binding| binding.name == indexed::buffer_name(indexed.len()))
                .expect("it was added");
            indexed.push(IndexedOutput {
                name: tag.function.name.text.into(),
                record: self.signatures.supplied(tag)?,
                binding,
            });
        }
        let has_waits = calls.has_waits(declarations, &tasks, &joins);
        let names = (
            Vec::from_iter(tasks.iter().map(|task| task.name.clone())),
            Vec::from_iter(outputs.iter().map(|output| output.name.clone())),
        );
        let program = Program {
            next_word: 0,
            spawns: 1,
            declared_spawns: tagged.iter().filter_map(|tag| tag.spawns).max().unwrap_or(0),
            instrumented: tokens::edit(&redirected, edits),
            costs: costs::of_tasks(&module, &tasks, (&names.0, &names.1), |name| self.has_effect(name)),
            free_group: self.signatures.free_group(),
            has_buckets: self.calls_any("defer_", &names.0),
            reads_bounds: self.calls_any(supplied::BOUND_VERB, &names.1),
            wide_types: wide_types::find(source, &module, &info),
            rounds: rules::rounds(&module, &info),
            tasks,
            outputs,
            indexed,
            reductions,
            prints,
            bindings,
            joins,
            calls,
            call_sites: Vec::new(),
            split: None,
            forked_ranges: Vec::new(),
            rings_of_kinds: Vec::new(),
            source: (*source).clone(),
            hidden,
            loops,
            can_fail,
        };
        if has_waits { program.with_parts(|name| self.has_effect(name))? } else { program }.finished()
    }

    /// Whether any function calls `verb` of one of these `names`.
    fn calls_any(&self, verb: &str, names: &[String]) -> bool {
        let mut tokens = self.declarations.iter().flat_map(|declaration| &declaration.body);
        tokens.any(|token| {
            token.text.strip_prefix(verb).is_some_and(|name| names.iter().any(|known| known == name))
        })
    }

    /// Whether the function of this `name` is one that the runtime supplies, and does more than give a value.
    fn has_effect(&self, name: &str) -> bool {
        let is_supplied = |tag: &Tagged| match name.strip_suffix(tag.function.name.text) {
            Some("") => !tag.is_task(),
            verb => matches!(verb, Some("spawn_" | "defer_" | supplied::BOUND_VERB)),
        };
        supplied::has_effect(name) || self.tagged.iter().any(is_supplied)
    }

    fn check_supplied_names(&self) -> Result<(), CompileError> {
        let supplies = |tag: &Tagged, name: &str| match name.strip_suffix(tag.function.name.text) {
            Some(supplied::BOUND_VERB) => matches!(tag.role, Role::Best { .. }),
            verb => tag.is_task() && verb.is_some_and(|verb| supplied::VERBS.contains(&verb)),
        };
        let mut names = self.declarations.iter().map(|declaration| declaration.name);
        match names.find(|name| self.tagged.iter().any(|tag| supplies(tag, name.text))) {
            Some(name) => {
                Err(self.source.error_at(name.start, format!("the runtime supplies `{}`", name.text)))
            }
            None => Ok(()),
        }
    }

    fn tasks(&self, lines: &Lines) -> Result<Vec<Task>, CompileError> {
        let tagged = Vec::from_iter(self.tagged.iter().filter(|tag| tag.is_task()));
        let mut tasks = tagged.iter().map(|tag| self.signatures.task(tag)).collect::<Result<Vec<_>, _>>()?;
        let has_cut_offs = tagged.iter().any(|tag| tag.until.is_some());
        for (number, tag) in tagged.iter().enumerate() {
            let (name, result) = (tag.function.name, &tasks[number].result.types);
            let fits = |task: &Task| {
                !result.is_empty()
                    && !task.is_range
                    && task.result.types == *result
                    && task.arguments.types == [&result[..], result].concat()
            };
            let combine = tag.combine.map(|wanted| {
                let problem = format!(
                    "`{wanted}` must be a `@task` that takes two results of `{}` and returns one",
                    name.text
                );
                tasks
                    .iter()
                    .position(|task| task.name == wanted && fits(task))
                    .ok_or_else(|| self.source.error_at(name.start, problem))
            });
            let (combine, (cut_off, shown)) = (combine.transpose()?, cut_offs::role_of(name.text).unzip());
            let shown_as = tasks.iter().position(|task| Some(&*task.name) == shown).unwrap_or(number);
            let arguments_at = matches!(cut_off, None | Some(CutOffRole::Share)).then_some(0);
            let (line, task) = (lines.of(tagged[shown_as].function.name), &mut tasks[number]);
            *task = Task { combine, cut_off, shown_as, arguments_at, line, ..task.clone() };
            task.arguments.scope_words = has_cut_offs.into();
        }
        Ok(tasks)
    }

    /// The outputs and the reductions, and the edits that fill in their bodies and those of the `@stop` functions.
    fn supplied(&self, hidden: &Hidden) -> Result<(Vec<Output>, Vec<Reduction>, Edits), CompileError> {
        let (mut outputs, mut reductions, mut edits) = (Vec::new(), Vec::new(), Vec::new());
        for tag in self.tagged.iter().filter(|tag| !tag.is_task() && tag.role != Role::Indexed) {
            let parameters = self.signatures.supplied(tag)?;
            let names = supplied::list(parameters.fields.iter().map(|(name, ..)| hidden.renamed(name)));
            let call = match tag.role {
                Role::Reduce(operation) => {
                    let reduction = self.signatures.reduction(tag, operation)?;
                    let value = reduction.width.passed(&names, &parameters.shape());
                    reductions.push(reduction);
                    format!("{}({value})", supplied::reduce_name(reductions.len() - 1))
                }
                Role::Emit | Role::Best { .. } => {
                    outputs.push(self.signatures.output(tag, parameters)?);
                    format!("{}({names})", supplied::emit_name(outputs.len() - 1))
                }
                Role::Stop => "tf_stop()".into(),
                _ => continue,
            };
            let open = tag.function.body[0].end();
            edits.push((open..open, format!(" {call}; ")));
        }
        Ok((outputs, reductions, edits))
    }
}

/// `text` with every function's body blanked, byte for byte.
fn without_bodies(text: &str, declarations: &[Declaration]) -> String {
    let edits = declarations.iter().filter_map(|function| {
        let [open, .., close] = function.body.as_slice() else { return None };
        let inside = open.end()..close.start;
        let blank = text[inside.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' });
        Some((inside, blank.collect()))
    });
    tokens::edit(text, edits.collect())
}

/// The edit that gives a `function` a last `return`, if it has a result and may end in a `loop`. Fuel can end that loop.
fn last_return(function: &Declaration, text: &str, hidden: &Hidden) -> Option<(Range<usize>, String)> {
    let [open, .., last, close] = function.body.as_slice() else { return None };
    let signature = tokens::tokenize(&text[function.name.end()..open.start]);
    let arrow = signature.windows(2).position(|pair| (pair[0].text, pair[1].text) == ("-", ">"))?;
    let result: String = signature[arrow + 2..].iter().map(|token| token.text).collect();
    let may_end_in_a_loop = last.text == "}" && function.body.iter().any(|token| token.text == "loop");
    may_end_in_a_loop.then(|| (close.start..close.start, format!("return {}(); ", hidden.renamed(&result))))
}
