//! The sizes past which a shader is refused, since naga or a driver would run out of stack, memory or time on it.

use std::thread;

use naga::valid::ModuleInfo;
use naga::{Module, Statement};

use crate::ir::offset;
use crate::{CompileError, Source, ir, tokens};

/// The most tokens of one expression, leaving out all but one of each list of arguments. A browser's stack is small, and cannot be chosen.
const LONGEST_EXPRESSION: usize = if cfg!(target_family = "wasm") { 1 << 11 } else { 1 << 15 };
/// The most blocks and declarations in a text.
const MOST_BLOCKS: usize = 1 << 15;
/// The most expressions in a function, with its calls inlined as a driver does.
const MOST_INLINED: usize = 1 << 22;
/// The most bytes of a value, and of the local variables in a function and its callees. WGSL promises 8 KiB.
const MOST_LOCAL_BYTES: u64 = 1 << 20;

/// Enough for naga's own limit on nesting, and for each further level, in a build that is not optimised.
const BASE_STACK: usize = 16 << 20;
const STACK_PER_LEVEL: usize = 32 << 10;

impl Source {
    /// Runs a step of this source's compilation. naga recurses along a chain of operators, of `else if` or of calls,
    /// so the step gets a thread with a stack to suit the text. A panic inside it becomes an error.
    #[doc(hidden)]
    pub fn compiling<T: Send, E: Send + From<CompileError>>(
        &self,
        step: impl FnOnce() -> Result<T, E> + Send,
    ) -> Result<T, E> {
        let stack = BASE_STACK + STACK_PER_LEVEL * self.most_levels()?;
        // A browser has no threads, and a panic there cannot be caught.
        if cfg!(target_family = "wasm") {
            return step();
        }
        let builder = thread::Builder::new().name("taskfront-compile".into()).stack_size(stack);
        let ended = thread::scope(|scope| builder.spawn_scoped(scope, step).map(|thread| thread.join()));
        ended
            .map_err(|error| self.error(format!("cannot start the compiler's thread: {error}")))?
            .unwrap_or_else(|panic| {
                let message = panic.downcast_ref::<String>().map(String::as_str);
                let message =
                    message.or(panic.downcast_ref::<&str>().copied()).unwrap_or("it gave no reason");
                Err(self.error(format!("the shader compiler failed on this program: {message}")).into())
            })
    }

    /// An upper bound on the depth of any recursion over the text.
    fn most_levels(&self) -> Result<usize, CompileError> {
        let (mut blocks, mut longest, mut length) = (0, 0, 0);
        // The length of the expression at each bracket that is open.
        let mut brackets = Vec::new();
        for token in tokens::tokenize(&self.text) {
            length += 1;
            match token.text {
                "(" | "[" => brackets.push(length),
                ")" | "]" => length = brackets.pop().unwrap_or(length),
                "," => length = brackets.last().copied().unwrap_or(0),
                ";" => length = 0,
                "{" | "const" | "override" | "alias" => (blocks, length) = (blocks + 1, 0),
                _ => {}
            }
            longest = longest.max(length);
            if length > LONGEST_EXPRESSION {
                let problem =
                    format!("an expression has at most {LONGEST_EXPRESSION} tokens; split it with `let`");
                return Err(self.error_at(token.start, problem));
            } else if blocks > MOST_BLOCKS {
                let problem = format!("a program has at most {MOST_BLOCKS} blocks and constants");
                return Err(self.error_at(token.start, problem));
            }
        }
        Ok(blocks + longest)
    }

    /// Fails if an expression's value is larger than a variable may be. A driver keeps it as one.
    pub(crate) fn check_value_sizes(&self, module: &Module, info: &ModuleInfo) -> Result<(), CompileError> {
        let of_entry_points = (0..module.entry_points.len()).map(|number| info.get_entry_point(number));
        let infos = module.functions.iter().map(|(handle, _)| &info[handle]).chain(of_entry_points);
        for (function, info) in ir::functions(module).zip(infos) {
            let bytes = |value: naga::Handle<naga::Expression>| {
                info[value].ty.inner_with(&module.types).try_size(module.to_ctx()).map(u64::from)
            };
            if let Some((value, _)) =
                function.expressions.iter().find(|&(value, _)| bytes(value) > Some(MOST_LOCAL_BYTES))
            {
                let problem =
                    format!("a value has at most {} KiB; index the buffer itself", MOST_LOCAL_BYTES >> 10);
                return Err(self.error_at(offset(function.expressions.get_span(value)), problem));
            }
        }
        Ok(())
    }

    /// Fails if a function of `module` would be too large with its calls inlined.
    pub(crate) fn check_inlined_size(&self, module: &Module) -> Result<(), CompileError> {
        // By function: its expressions, and the bytes of its variables.
        let mut sizes: Vec<(usize, u64)> = Vec::new();
        for function in ir::functions(module) {
            let (mut expressions, mut bytes) = (function.expressions.len() + 1, 0);
            let too_much_memory = |span| {
                let problem = format!(
                    "a function and its calls have at most {} KiB of variables; keep larger arrays in a buffer",
                    MOST_LOCAL_BYTES >> 10
                );
                Err(self.error_at(offset(span), problem))
            };
            for (handle, variable) in function.local_variables.iter() {
                let ty = &module.types[variable.ty].inner;
                bytes += u64::from(ty.try_size(module.to_ctx()).unwrap_or(u32::MAX));
                if bytes > MOST_LOCAL_BYTES {
                    return too_much_memory(function.local_variables.get_span(handle));
                }
            }
            let mut most_in_a_call = 0;
            for (statement, span) in ir::statements(&function.body) {
                let Statement::Call { function: callee, .. } = statement else { continue };
                expressions += sizes[callee.index()].0;
                most_in_a_call = sizes[callee.index()].1.max(most_in_a_call);
                if bytes + most_in_a_call > MOST_LOCAL_BYTES {
                    return too_much_memory(span);
                } else if expressions > MOST_INLINED {
                    let problem = format!(
                        "drivers inline every call, and with this one the function passes {MOST_INLINED} operations"
                    );
                    return Err(self.error_at(offset(span), problem));
                }
            }
            sizes.push((expressions, bytes + most_in_a_call));
        }
        Ok(())
    }
}
