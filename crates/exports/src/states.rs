use std::io;

use paratime_experiment::Layout;

/// Regroups chunks of values into whole states.
pub(crate) struct States<Chunks, Chunk> {
    chunks: Chunks,
    chunk: Option<Chunk>,
    /// How many values of `chunk` are used.
    used: usize,
    unknowns: usize,
    state: Vec<f64>,
}

impl<Chunks: Iterator<Item = io::Result<Chunk>>, Chunk: AsRef<[f64]>> States<Chunks, Chunk> {
    pub(crate) fn new(layout: &Layout, chunks: Chunks) -> Self {
        let unknowns = layout.variables.len() * layout.points();
        Self { chunks, chunk: None, used: 0, unknowns, state: Vec::with_capacity(unknowns) }
    }
}

/// Gives the state at each output time in turn.
pub(crate) trait NextState {
    fn next_state(&mut self) -> io::Result<&[f64]>;
}

impl<Chunks: Iterator<Item = io::Result<Chunk>>, Chunk: AsRef<[f64]>> NextState for States<Chunks, Chunk> {
    fn next_state(&mut self) -> io::Result<&[f64]> {
        self.state.clear();
        loop {
            let rest = self.chunk.as_ref().map_or(&[][..], |chunk| &chunk.as_ref()[self.used..]);
            let count = rest.len().min(self.unknowns - self.state.len());
            self.state.extend_from_slice(&rest[..count]);
            self.used += count;
            if self.state.len() == self.unknowns {
                return Ok(&self.state);
            }
            (self.chunk, self.used) = (Some(self.chunks.next().ok_or(io::ErrorKind::UnexpectedEof)??), 0);
        }
    }
}
