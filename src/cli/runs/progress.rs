//! Says who is reviewing, and for how long, while a command waits.

use std::io::{self, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use itertools::Itertools;

use crate::cli::Console;
use crate::service::runs::{self, AtWork};
use crate::text::elapsed;
use crate::workspace::Workspace;

const TICK: Duration = Duration::from_millis(200);
/// Without a terminal, lines pile up. A quick review gets none, and a slow one few.
const FIRST_LINE: Duration = Duration::from_secs(2);
const BETWEEN_LINES: Duration = Duration::from_secs(30);

pub fn while_reviewing<T>(console: &Console, ws: &Workspace, wait: impl FnOnce() -> T) -> T {
    let spinner = console.progress("Waiting for reviews");
    let (waiting, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let mut next_line = Instant::now() + FIRST_LINE;
            while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                let Some(line) = describe(&runs::at_work(ws)) else { continue };
                if !spinner.is_hidden() {
                    spinner.set_message(line);
                } else if Instant::now() >= next_line {
                    next_line = Instant::now() + BETWEEN_LINES;
                    // The wait goes on if nobody is reading.
                    let _ = writeln!(io::stderr(), "{line}");
                }
            }
        });
        let result = wait();
        drop(waiting);
        result
    })
}

fn describe(at_work: &[AtWork]) -> Option<String> {
    let each = |AtWork { reviewer, milliseconds }: &AtWork| match milliseconds {
        Some(milliseconds) => format!("{reviewer} {}", elapsed(*milliseconds)),
        None => format!("{reviewer} queued"),
    };
    let all = at_work.iter().map(each).join(", ");
    (!all.is_empty()).then(|| format!("Reviewing: {all} (Ctrl-C only stops the waiting)"))
}
