//! Adding a tile codelet to a graph.

use std::borrow::Cow;
use std::convert::Infallible;
use std::error::Error;
use std::fmt;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use taskfront_shaders::Binding;

use super::access::Mode;
use super::forms::{GpuForm, OnCpu, OnGpu, Typed};
use super::plan::{Codelet, Hint};
use super::session::Issuer;
use super::{Accesses, Buffer, Machine, Place};
use crate::core::panics::lock;
use crate::gpu::{Dispatch, Kernel};
use crate::graph::net::Kind;
use crate::graph::{Builder, Inputs, Wire};
use crate::run::BorrowingRun;
use crate::{Report, Run};

/// A codelet from [`Builder::on_tiles`] that has yet to be [added](Self::add). It needs a CPU form, a GPU form or both,
/// and two forms must have the same effect.
#[must_use = "it joins the graph only by `add`"]
pub struct TileCodelet<'a, 'env, I, In: Inputs, A: Accesses, T> {
    builder: &'a mut Builder<'env, I>,
    name: Cow<'static, str>,
    inputs: In,
    tiles: A,
    cpu: Option<OnCpu<'env, In::Tokens, A, T>>,
    gpu: Option<(GpuForm, OnGpu<'env, In::Tokens, T>)>,
    pin: Option<Place>,
    hint: Option<Hint>,
}

impl<'env, I: Send + 'env> Builder<'env, I> {
    /// An empty graph whose [tile codelets](Self::on_tiles) run on `machine`, and the wire on which its input arrives.
    pub fn on(machine: &Machine) -> (Self, Wire<I>) {
        let (mut builder, input) = Self::new();
        builder.draft.net.tiles.machine = Some(machine.clone());
        (builder, input)
    }

    /// A codelet that takes a token from each of `inputs`, and works on `tiles`.
    ///
    /// Tile codelets take effect in *program order*: as if one thread ran them in the order in which they were added,
    /// going round each loop and through each input in turn. Those that share no tile that either writes run at once.
    ///
    /// Codelets of one name whose tiles have one size are taken to cost the same.
    pub fn on_tiles<In: Inputs, A: Accesses, T>(
        &mut self,
        name: impl Into<Cow<'static, str>>,
        inputs: In,
        tiles: A,
    ) -> TileCodelet<'_, 'env, I, In, A, T> {
        TileCodelet {
            builder: self,
            name: name.into(),
            inputs,
            tiles,
            cpu: None,
            gpu: None,
            pin: None,
            hint: None,
        }
    }

    /// Leaves the order of tile codelets to the arcs alone. [`Self::build`] then refuses two that share a byte which
    /// either writes, unless arcs lead from one to the other or they are on the two sides of a condition.
    pub fn order_by_arcs(&mut self) {
        self.draft.net.tiles.is_by_arcs = true;
    }
}

impl<'env, I: Send + 'env, In: Inputs<Reader: 'env>, A: Accesses, T: Send + 'env>
    TileCodelet<'_, 'env, I, In, A, T>
{
    /// Sets the codelet's CPU form, which gets the tokens and a slice for each tile.
    pub fn cpu(self, mut form: impl FnMut(In::Tokens, A::Slices<'_>) -> T + Send + 'env) -> Self {
        self.try_cpu(move |tokens, slices| Ok::<_, Infallible>(form(tokens, slices)))
    }

    /// Sets a CPU form whose error ends the run with [`Error::Failed`](crate::Error::Failed).
    pub fn try_cpu<E: Into<Box<dyn Error + Send + Sync>>>(
        self,
        mut form: impl FnMut(In::Tokens, A::Slices<'_>) -> Result<T, E> + Send + 'env,
    ) -> Self {
        Self { cpu: Some(Box::new(move |tokens, slices| form(tokens, slices).map_err(Into::into))), ..self }
    }

    /// Sets the codelet's GPU form to a whole task tree. `start` gets the tokens and a buffer for each tile, and binds those to a run
    /// on the machine's GPU. `finish` makes the codelet's token of the run's report.
    pub fn task_tree<R>(
        self,
        mut start: impl FnMut(In::Tokens, &[wgpu::Buffer]) -> Run<R> + Send + 'env,
        mut finish: impl FnMut(Report<R>) -> T + Send + 'env,
    ) -> Self {
        let mut uses = Vec::new();
        self.tiles.declare(&mut uses);
        let form = OnGpu::Blocking(Box::new(move |tokens, blocks, options| {
            let mut run = start(tokens, blocks);
            let is_read_only = |buffer: &wgpu::Buffer| {
                uses.iter().zip(blocks).any(|(access, block)| !access.writes() && block == buffer)
            };
            let misuse =
                run.buffers().find(|(binding, buffer)| binding.kind.is_written() && is_read_only(buffer));
            if let Some((Binding { name, .. }, _)) = misuse {
                return Err(read_only(name).into());
            }
            let gpu = run.program.first_gpu()?.gpu();
            if uses.first().is_some_and(|access| access.storage.machine.gpu() != Some(gpu)) {
                return Err("its program was compiled for another GPU than the machine's".into());
            }
            run.options.trace.clone_from(&options.trace);
            Ok(finish(run.wait()?))
        }));
        Self { gpu: Some((GpuForm::Blocking, form)), ..self }
    }

    /// Sets both of the codelet's forms to a whole run of a program, so that it can be placed on the CPU or on the GPU.
    ///
    /// `start` makes the run of the tokens, and the tiles are then bound in order to the program's buffers of these `names`.
    /// `finish` makes the codelet's token of the run's report. On the CPU the run has its own runtime's executor.
    ///
    /// # Panics
    ///
    /// Unless there are as many names as tiles.
    pub fn program<R: 'env>(
        self,
        names: &[&str],
        start: impl FnMut(In::Tokens) -> Run<R> + Send + 'env,
        finish: impl FnMut(Report<R>) -> T + Send + 'env,
    ) -> Self {
        let (mut uses, names) = (Vec::new(), Vec::from_iter(names.iter().map(|&name| name.to_owned())));
        self.tiles.declare(&mut uses);
        assert_eq!(names.len(), uses.len(), "each of the codelet's tiles has a name");
        let shared = Arc::new((Mutex::new(start), Mutex::new(finish), names));
        let (for_start, for_finish) = (shared.clone(), shared.clone());
        let start_on_gpu = move |tokens, blocks: &[wgpu::Buffer]| {
            let mut run = lock(&for_start.0)(tokens);
            run.is_on_cpu = Some(false);
            for_start.2.iter().zip(blocks).fold(run, |run, (name, block)| run.bind(name, block))
        };
        self.task_tree(start_on_gpu, move |report| lock(&for_finish.1)(report)).try_cpu(
            move |tokens, slices| {
                drop(slices);
                let mut run: BorrowingRun<R> = lock(&shared.0)(tokens);
                run.is_on_cpu = Some(true);
                for (name, tile) in shared.2.iter().zip(&uses) {
                    let bytes = tile.storage.bytes(&tile.bytes);
                    let is_written = run
                        .program
                        .parsed()
                        .bindings
                        .iter()
                        .any(|binding| binding.name == *name && binding.kind.is_written());
                    run = match (is_written, tile.writes()) {
                        // SAFETY: while a CPU form runs, nothing else writes to its tiles, and it has dropped its slices of them.
                        (false, _) => run.bind_read_only(name, unsafe { &*bytes }),
                        (true, true)
                            if bytes.cast::<AtomicU32>().is_aligned() && bytes.len().is_multiple_of(4) =>
                        {
                            // SAFETY: nothing else reads a tile that the form writes either. It is made of whole, aligned words.
                            run.bind_writable(name, unsafe {
                                std::slice::from_raw_parts(bytes.cast::<AtomicU32>(), bytes.len() / 4)
                            })
                        }
                        (true, true) => {
                            return Err(crate::Error::Invalid(format!(
                                "the tile for `{name}` is not made of whole words"
                            )));
                        }
                        (true, false) => return Err(crate::Error::Invalid(read_only(name))),
                    };
                }
                Ok(lock(&shared.1)(run.wait()?))
            },
        )
    }

    /// A stand-in for a GPU form, which takes as long as `form` does.
    #[doc(hidden)]
    pub fn simulated(self, mut form: impl FnMut(In::Tokens) -> T + Send + 'env) -> Self {
        Self {
            gpu: Some((GpuForm::Blocking, OnGpu::Blocking(Box::new(move |tokens, _, _| Ok(form(tokens)))))),
            ..self
        }
    }

    /// Makes it run there. Otherwise each firing goes to the place at which it is expected to finish first.
    pub fn pin(self, place: impl Into<Option<Place>>) -> Self {
        Self { pin: place.into(), ..self }
    }

    /// Makes the codelet run at the [owner](Buffer::owner) of `tile`, unless the other place would be idle and stealing
    /// it pays. The tile need not be one of the codelet's own. A [pin](Self::pin) overrides this hint, and so does having
    /// only one form.
    ///
    /// [`Builder::build`] fails if the tile has no owner, or is of another machine.
    ///
    /// ```
    /// use taskfront::cpu::Executor;
    /// use taskfront::graph::{Builder, Machine, Partition};
    ///
    /// let machine = Machine::builder().build();
    /// let cells = machine.buffer("cells", &[1_u32, 2, 3, 4])?.partition(Partition::Blocks)?;
    /// let (mut graph, start) = Builder::<()>::on(&machine);
    /// for tile in [cells.tile(..2), cells.tile(2..)] {
    ///     graph.on_tiles("swap", &start, tile.update()).cpu(|(), pair| pair.reverse()).prefer(&tile).add();
    /// }
    /// graph.build(start)?.run(&Executor::new()?, ()).wait()?;
    /// assert_eq!(cells.to_vec()?, [2, 1, 4, 3]);
    /// # Ok::<(), taskfront::Error>(())
    /// ```
    pub fn prefer<E: Pod>(self, tile: &Buffer<E>) -> Self {
        Self { hint: Some(Hint { tile: tile.used(Mode::Read), owner: tile.owner() }), ..self }
    }

    /// Adds it to the graph. Whatever is given its wire starts after it has finished.
    pub fn add(self) -> Wire<T> {
        let Self { builder, name, inputs, tiles, cpu, gpu, pin, hint } = self;
        let (draft, (gpu_form, gpu), mut uses) = (&mut builder.draft, gpu.unzip(), Vec::new());
        tiles.declare(&mut uses);
        draft.begin(name.clone(), Kind::Tiles);
        let (reader, has_cpu_form) = (inputs.attach(draft), cpu.is_some());
        let place = draft.end(Some(Box::new(Issuer(draft.net.tiles.codelets.len()))));
        let forms = Box::new(Typed::new(reader, tiles, cpu, gpu));
        let (node, after, runs_ahead) = (place.node, Vec::new(), false);
        draft.net.tiles.codelets.push(Codelet {
            node,
            name,
            uses,
            forms,
            has_cpu_form,
            gpu_form,
            pin,
            hint,
            after,
            runs_ahead,
        });
        Wire::new(place)
    }
}

impl<'env, I, In: Inputs, A: Accesses> TileCodelet<'_, 'env, I, In, A, ()> {
    /// Sets the codelet's GPU form to the dispatch of `kernel` that `form` makes of the tokens. A chain of these is submitted at once.
    pub fn dispatch(self, kernel: &Kernel, form: impl FnMut(In::Tokens) -> Dispatch + Send + 'env) -> Self {
        Self {
            gpu: Some((GpuForm::Dispatch(kernel.clone()), OnGpu::Dispatch(Box::new(form), || ()))),
            ..self
        }
    }
}

impl<I, In: Inputs, A: Accesses, T> fmt::Debug for TileCodelet<'_, '_, I, In, A, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TileCodelet")
            .field("name", &self.name)
            .field("pin", &self.pin)
            .finish_non_exhaustive()
    }
}

fn read_only(buffer: &str) -> String {
    format!("`{buffer}` is writable, but its tile is declared as only read")
}
