//! Copies of this program that work for it, and the messages on the pipes between them.
//!
//! Some OpenCL compilers build one program at a time in a process, and a faulty kernel can crash,
//! hang or poison the process that launched it. Children get round both.

use std::ffi::OsString;
use std::io::{self, BufRead, Write};
use std::process::Command;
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
pub(super) fn send(
    pipe: &mut impl Write,
    message: &impl Serialize,
    payload: &[u8],
) -> io::Result<()> {
    let mut line = MARK.to_vec();
    serde_json::to_writer(&mut line, &(message, payload.len()))?;
    line.push(b'\n');
    pipe.write_all(&line)?;
    pipe.write_all(payload)?;
    pipe.flush()
}

/// The next message with its payload, or `None` once the other side has gone.
pub(super) fn receive<T: DeserializeOwned>(pipe: &mut impl BufRead) -> Option<Message<T>> {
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
