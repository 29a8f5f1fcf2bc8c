//! Copies of this program that work for it, and the messages on the pipes between them.
//!
//! Some OpenCL compilers build one program at a time in a process, and a faulty kernel can crash,
//! hang or poison the process that launched it. Children get round both.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{self, Command, ExitStatus, Stdio};
use std::sync::{OnceLock, mpsc};
use std::thread;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Starts each message, since drivers and kernels may print to the same pipe.
const MARK: &[u8] = b"\x01weft\x01";

static LAUNCHER: OnceLock<(OsString, Vec<OsString>)> = OnceLock::new();

/// Says how to start this program where an interpreter hosts it. Only the first call counts.
pub fn set_launcher(interpreter: OsString, arguments: Vec<OsString>) {
    LAUNCHER.get_or_init(|| (interpreter, arguments));
}

/// A command that starts this program, with none of its own arguments yet.
pub fn own_command() -> io::Result<Command> {
    let Some((interpreter, arguments)) = LAUNCHER.get() else {
        return std::env::current_exe().map(Command::new);
    };
    let mut command = Command::new(interpreter);
    command.args(arguments);
    Ok(command)
}

/// A message, and the raw bytes that follow it.
pub type Message<T> = (T, Vec<u8>);

/// The parent's side. Dropping it ends the process.
pub struct Child(process::Child);

impl Child {
    /// On a thread of its own, `hear` gets the child's id with each reply, and last with `None`.
    pub fn spawn<Reply: DeserializeOwned>(
        command: &mut Command,
        hear: impl Fn(u32, Option<Message<Reply>>) + Send + 'static,
    ) -> io::Result<Self> {
        let mut child = Self(
            command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()?,
        );
        let (id, output) = (child.id(), child.0.stdout.take());
        let mut output = BufReader::new(output.ok_or(io::ErrorKind::BrokenPipe)?);
        thread::Builder::new().spawn(move || {
            while let Some(reply) = receive(&mut output) {
                hear(id, Some(reply));
            }
            hear(id, None);
        })?;
        Ok(child)
    }

    /// The system's number for the process.
    pub fn id(&self) -> u32 {
        self.0.id()
    }

    /// Sends a request. If the child has died, the end of its replies will say so.
    pub fn ask(&mut self, request: &impl Serialize, payload: &[u8]) {
        if let Some(input) = &mut self.0.stdin {
            let _ = send(input, request, payload);
        }
    }

    /// Kills it without waiting.
    pub fn kill(&mut self) {
        let _ = self.0.kill();
    }

    /// Kills it unless it has ended, and says how it did.
    pub fn end(&mut self) -> io::Result<ExitStatus> {
        self.kill();
        self.0.wait()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

/// The child's side: the parent's requests. The process ends when the parent goes, however it
/// went, even while a kernel hangs.
pub fn requests<Request: DeserializeOwned + Send + 'static>() -> mpsc::Receiver<Message<Request>> {
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        while let Some(request) = receive(&mut io::stdin().lock()) {
            let _ = sender.send(request);
        }
        leave();
    });
    requests
}

/// Answers the parent.
pub fn reply(reply: &impl Serialize, payload: &[u8]) {
    send(&mut io::stdout().lock(), reply, payload).unwrap_or_else(|_| leave());
}

/// Ends the process without the driver's exit handlers, which wait for a hung kernel.
pub(crate) fn leave() -> ! {
    // SAFETY: every C runtime has this function with this signature, and it has no preconditions.
    unsafe extern "C" {
        safe fn _exit(status: std::ffi::c_int) -> !;
    }
    _exit(0)
}

/// Sends a line of JSON, then `payload`.
fn send(pipe: &mut impl Write, message: &impl Serialize, payload: &[u8]) -> io::Result<()> {
    let mut line = MARK.to_vec();
    serde_json::to_writer(&mut line, &(message, payload.len()))?;
    line.push(b'\n');
    pipe.write_all(&line)?;
    pipe.write_all(payload)?;
    pipe.flush()
}

/// The next message with its payload, or `None` once the other side has gone.
fn receive<T: DeserializeOwned>(pipe: &mut impl BufRead) -> Option<Message<T>> {
    let mut line = Vec::new();
    loop {
        line.clear();
        pipe.read_until(b'\n', &mut line)
            .ok()
            .filter(|&count| count > 0)?;
        if let Some(start) = line.windows(MARK.len()).position(|window| window == MARK) {
            let (message, length): (T, usize) =
                serde_json::from_slice(&line[start + MARK.len()..]).ok()?;
            let mut payload = vec![0; length];
            pipe.read_exact(&mut payload).ok()?;
            return Some((message, payload));
        }
    }
}
