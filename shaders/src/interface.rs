//! What a program declares, as a caller sees it.

use crate::{CompileError, Program, Shape, Source};

/// A program's tasks, variables, outputs and reductions, each in the order of its text.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Interface {
    /// The functions that are tagged `@task` or `@range`.
    pub tasks: Vec<TaskInfo>,
    /// The buffers, textures and samplers that each run must bind.
    pub variables: Vec<VariableInfo>,
    /// The functions that are tagged `@emit`, `@argmin` or `@argmax`.
    pub outputs: Vec<OutputInfo>,
    /// The names of the functions that are tagged `@sum`, `@min` or `@max`.
    pub reductions: Vec<String>,
    /// Whether any task reads a bound. If so, which tasks run can differ from run to run.
    pub reads_bounds: bool,
    /// Whether any task does arithmetic on floats. If so, devices may round differently, and then branch differently too.
    pub rounds: bool,
    /// Why several devices or ranks cannot share a run of the program, if they cannot.
    pub sharing_obstacle: Option<String>,
}

/// One of a program's tasks.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TaskInfo {
    /// The function's name.
    pub name: String,
    /// The name and the type of each parameter, but for the index of a range.
    pub parameters: Vec<(String, Shape)>,
    /// The type that it returns, if any.
    pub result: Option<Shape>,
    /// Whether it is tagged `@range`.
    pub is_range: bool,
}

/// One of a program's buffers, textures or samplers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VariableInfo {
    /// The variable's name.
    pub name: String,
    /// The type of a buffer. It is `None` for a texture or a sampler.
    pub shape: Option<Shape>,
    /// The size of the smallest buffer that can be bound to it.
    pub min_bytes: u32,
    /// Whether tasks can write to it.
    pub is_writable: bool,
}

/// One of a program's outputs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OutputInfo {
    /// The function's name.
    pub name: String,
    /// The type of a record: that of the function's parameter, or a struct of them if there are several.
    pub record: Shape,
    /// Whether only the best record is kept, as for `@argmin` and `@argmax`.
    pub keeps_best: bool,
}

impl Interface {
    /// Checks a program and reads its declarations, without compiling it for any device.
    pub fn parse(source: Source) -> Result<Self, CompileError> {
        Program::parse(source).map(|program| program.interface())
    }
}

impl Program {
    /// What it declares.
    pub fn interface(&self) -> Interface {
        let tasks = self.declared_tasks().iter().map(|task| TaskInfo {
            name: task.name.clone(),
            parameters: task
                .arguments
                .fields
                .iter()
                .map(|(name, _, shape)| (name.clone(), shape.clone()))
                .collect(),
            result: (task.result.bytes > 0).then(|| task.result.shape()),
            is_range: task.is_range,
        });
        let variables = self.bindings.iter().map(|binding| VariableInfo {
            name: binding.name.clone(),
            shape: binding.shape.clone().filter(|_| binding.kind.is_buffer()),
            min_bytes: binding.min_bytes,
            is_writable: binding.kind.is_written(),
        });
        let outputs = self.outputs.iter().map(|output| OutputInfo {
            name: output.name.clone(),
            record: output.record.shape(),
            keeps_best: output.goal.is_some(),
        });
        Interface {
            tasks: tasks.collect(),
            variables: variables.collect(),
            outputs: outputs.collect(),
            reductions: self.reductions.iter().map(|reduction| reduction.name.clone()).collect(),
            reads_bounds: self.reads_bounds,
            rounds: self.rounds,
            sharing_obstacle: self.sharing_obstacle(),
        }
    }

    /// Why several devices cannot share a run of it, if they cannot.
    pub fn sharing_obstacle(&self) -> Option<String> {
        let reason = match self.has_frames() {
            true => "its tasks join or return values, which ties them to their device".into(),
            false => {
                let written = self.bindings.iter().find(|binding| binding.kind.is_written())?;
                format!("its tasks write to `{}`, which no other device would see", written.name)
            }
        };
        Some(format!("devices cannot share this program: {reason}"))
    }
}
