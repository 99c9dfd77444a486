//! Windows. `unix.rs` says what each item is for, and the comments here say why it differs.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Result};
use std::os::windows::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use process_wrap::std::{ChildWrapper, CommandWrap, JobObject};
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::Storage::FileSystem::FILE_WRITE_ATTRIBUTES;
use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW};

pub const HAS_FILE_MODES: bool = false;
pub const HAS_RESERVED_NAMES: bool = true;
/// npm's programs are `.cmd` files, whose whole command line must fit in 8,191 characters.
pub const ARGUMENT_BYTES: usize = 6_000;
pub const PROGRAM_FOLDERS: &[&str] = &[".venv/Scripts", "venv/Scripts", "node_modules/.bin"];

/// The main thread has only 1 MiB.
pub fn with_full_stack<T: Send>(work: fn() -> T) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, work);
        let ended = thread.expect("a process that has just started can start a thread").join();
        ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Windows itself finds only `.exe` files, and knows nothing of a script's `#!` line.
pub fn command(program: &OsStr, search_path: &OsStr) -> Command {
    let find = |name: &OsStr| {
        which::which_in(name, Some(search_path), "/").unwrap_or_else(|_| PathBuf::from(name))
    };
    let program = find(program);
    match interpreter_of(&program) {
        Some(interpreter) => {
            let mut command = Command::new(find(&interpreter));
            command.arg(program);
            command
        }
        None => Command::new(program),
    }
}

/// `sh` for `#!/bin/sh`, and `node` for `#!/usr/bin/env node`.
fn interpreter_of(script: &Path) -> Option<OsString> {
    // A bare name that was not found must not be read from the current folder.
    let line = script.is_absolute().then(|| gix::command::extract_interpreter(script))??;
    match line.interpreter.file_name()? {
        name if name == "env" => line.args.into_iter().find(|it| it != "-S"),
        name => Some(name.into()),
    }
}

/// It gets a console that is hidden. With none, each git that it starts would open a window.
pub fn spawn_detached(mut command: Command) -> Result<Box<dyn ChildWrapper>> {
    keep_standard_handles_to_ourselves();
    command.creation_flags(CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP);
    CommandWrap::from(command).spawn()
}

/// A child inherits our pipes even when it is given others. Whoever reads the output of
/// `git commit` would then wait for the review. `Stdio::inherit` still works, on a duplicate.
#[expect(unsafe_code, reason = "the standard library has no stable way to do this")]
fn keep_standard_handles_to_ourselves() {
    let (stdin, stdout, stderr) = (io::stdin(), io::stdout(), io::stderr());
    for handle in [stdin.as_raw_handle(), stdout.as_raw_handle(), stderr.as_raw_handle()] {
        // SAFETY: it touches no memory of ours. It fails for an absent handle, which nobody inherits.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
}

pub fn spawn_as_group(command: Command) -> Result<Box<dyn ChildWrapper>> {
    CommandWrap::from(command).wrap(JobObject).spawn()
}

/// Not in a job: waiting for one would also wait for any daemon that the program starts.
pub fn spawn_without_terminal(mut command: Command) -> Result<Box<dyn ChildWrapper>> {
    command.creation_flags(CREATE_NO_WINDOW);
    CommandWrap::from(command).spawn()
}

pub fn shield_from_interrupts(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

pub fn ask_to_stop(child: &mut dyn ChildWrapper) -> Result<()> {
    child.start_kill()
}

/// A child does not share its parent's lock, and would fail to write to the locked file.
pub fn output_holding(_lock: &File) -> Result<Stdio> {
    Ok(Stdio::null())
}

pub fn adopt_orphans() -> anyhow::Result<()> {
    Ok(())
}

/// A session is here a user's whole login. The job ends the group's other members.
pub(super) fn is_in_group(process: &sysinfo::Process, leader: sysinfo::Pid) -> bool {
    process.pid() == leader
}

/// An orphan keeps its parent's number, which a later process may get.
pub(super) fn can_be_parent(parent: &sysinfo::Process, child: &sysinfo::Process) -> bool {
    parent.start_time() <= child.start_time()
}

/// A new file or folder gets the access rules of the folder that holds it.
pub fn file_options(_mode: u32) -> OpenOptions {
    File::options()
}

pub fn create_private_folder(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)
}

pub fn share_like(_like: &Metadata, _folder: &Path, _file: &File) {}

pub(super) fn allow_removal_in(_folder: &Path) -> Result<()> {
    Ok(())
}

pub fn is_runnable_hook(_file: &Path) -> bool {
    true
}

/// A plain file that holds the target, since making a symbolic link takes a privilege.
pub fn write_committed_link(target: &[u8], place: &Path) -> Result<()> {
    fs::write(place, target)
}

/// A junction takes no privilege, but leads only to a folder.
pub fn link(source: &Path, place: &Path) -> Result<()> {
    match source.is_dir() {
        true => junction::create(source, place),
        false => fs::copy(source, place).map(drop),
    }
}

/// A link to a folder is removed as a folder is.
pub fn remove_file_or_link(path: &Path) -> Result<()> {
    match path.symlink_metadata()?.file_type().is_symlink_dir() {
        true => fs::remove_dir(path),
        false => fs::remove_file(path),
    }
}

/// Only a file that is open for writing can be flushed. What we write is never read-only here.
pub fn flush_file(path: &Path) -> Result<()> {
    let is_read_only = || path.metadata().is_ok_and(|it| it.permissions().readonly());
    match File::options().write(true).open(path) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied && is_read_only() => Ok(()),
        file => file?.sync_all(),
    }
}

pub fn touch(path: &Path) -> Result<()> {
    File::options().access_mode(FILE_WRITE_ATTRIBUTES).open(path)?.set_modified(SystemTime::now())
}

pub fn file_identity(file: &Metadata) -> String {
    file.creation_time().to_string()
}
