//! Work that one routine runs beside its own, on a second queue.

use std::mem::swap;

use weftblas_cl::Queue;

use super::Stream;
use super::scratch::Scratch;
use crate::types::Result;

/// The second queue, with intermediate memory of its own.
pub(super) struct Branch {
    queue: Queue,
    pub scratch: Scratch,
    pub workspaces: Vec<Scratch>,
}

impl Stream {
    /// Lets `beside` and `main` run at once, after earlier work and before later work.
    pub(crate) fn fork(
        &mut self,
        beside: impl FnOnce(&mut Self) -> Result<()>,
        main: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if self.control.build_only {
            return beside(self).and_then(|()| main(self));
        }
        let mut branch = match self.branch.take() {
            Some(branch) => branch,
            None => Branch {
                queue: Queue::new(&self.device.0.context)?,
                scratch: Scratch::default(),
                workspaces: Vec::new(),
            },
        };
        let start = self.record()?;
        self.exchange(&mut branch);
        let outcome = self.wait_for([&start]).and_then(|()| beside(self));
        let end = self.record();
        self.exchange(&mut branch);
        self.branch = Some(branch);
        let outcome = outcome.and_then(|()| main(self));
        // Even after a failure, later work must not overtake what the branch has enqueued.
        outcome.and(end.and_then(|end| self.wait_for([&end])))
    }

    fn exchange(&mut self, branch: &mut Branch) {
        swap(&mut self.queue, &mut branch.queue);
        swap(&mut self.scratch, &mut branch.scratch);
        swap(&mut self.workspaces, &mut branch.workspaces);
    }
}
