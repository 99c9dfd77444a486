//! Linux and macOS.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io::Result;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::SystemTime;

use process_wrap::std::{ChildWrapper, CommandWrap, ProcessSession};

/// Whether files have permission bits, and any user may make a symbolic link.
pub const HAS_FILE_MODES: bool = true;
/// Whether names such as `nul` and `a:b` mean something else than a file.
pub const HAS_RESERVED_NAMES: bool = false;
/// Keeps the file names of one command line within the system's limit.
pub const ARGUMENT_BYTES: usize = 96_000;
/// The folders in which a project's package managers put programs.
pub const PROGRAM_FOLDERS: &[&str] = &[".venv/bin", "venv/bin", "node_modules/.bin"];

/// Runs the program's work with the stack that a main thread has on Unix.
pub fn with_full_stack<T: Send>(work: fn() -> T) -> T {
    work()
}

/// A command for a program or a script. The caller gives it `search_path` as its `PATH`, in which
/// a bare name is looked for.
pub fn command(program: &OsStr, _search_path: &OsStr) -> Command {
    Command::new(program)
}

/// Starts a program that outlives this one, and holds none of its pipes open.
pub fn spawn_detached(command: Command) -> Result<Box<dyn ChildWrapper>> {
    spawn_as_group(command)
}

/// Starts a program so that killing it also kills what it has started.
pub fn spawn_as_group(command: Command) -> Result<Box<dyn ChildWrapper>> {
    CommandWrap::from(command).wrap(ProcessSession).spawn()
}

/// Starts a program that cannot prompt at our terminal.
pub fn spawn_without_terminal(command: Command) -> Result<Box<dyn ChildWrapper>> {
    spawn_as_group(command)
}

/// Keeps Ctrl-C, which is meant for us, from reaching the program.
pub fn shield_from_interrupts(command: &mut Command) {
    command.process_group(0);
}

/// Ends a program, and where the system can, lets it tidy up first.
pub fn ask_to_stop(child: &mut dyn ChildWrapper) -> Result<()> {
    child.signal(signal_hook::consts::SIGTERM)
}

/// An output for a child through which, where the system can, it holds our lock until it ends.
pub fn output_holding(lock: &File) -> Result<Stdio> {
    Ok(lock.try_clone()?.into())
}

/// Makes this process the parent of any descendant whose own parent ends. Only Linux offers that.
pub fn adopt_orphans() -> anyhow::Result<()> {
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_child_subreaper(true)?;
    Ok(())
}

/// Whether `process` is in the group that `spawn_as_group` made for `leader`.
pub(super) fn is_in_group(process: &sysinfo::Process, leader: sysinfo::Pid) -> bool {
    process.session_id() == Some(leader)
}

/// Whether the process that has the number of `child`'s parent really is that.
pub(super) fn can_be_parent(_parent: &sysinfo::Process, _child: &sysinfo::Process) -> bool {
    true
}

/// Options under which a new file gets `mode`, less the umask.
pub fn file_options(mode: u32) -> OpenOptions {
    let mut options = File::options();
    options.mode(mode);
    options
}

/// Makes a folder, and any above it, that other users cannot read.
pub fn create_private_folder(folder: &Path) -> Result<()> {
    fs::DirBuilder::new().mode(0o700).recursive(true).create(folder)
}

/// Lets those read and write a new file and its folder who may do so in the folder `like`.
pub fn share_like(like: &Metadata, folder: &Path, file: &File) {
    // This fails for what another user owns, and that user has already done it.
    let _ = fs::set_permissions(folder, like.permissions());
    let _ = file.set_permissions(Permissions::from_mode(like.mode() & 0o666));
}

/// Lets the owner list a folder and remove what is in it.
pub(super) fn allow_removal_in(folder: &Path) -> Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(0o700))
}

/// Whether git would run this file as a hook.
pub fn is_runnable_hook(file: &Path) -> bool {
    which::which(file).is_ok()
}

/// Writes a link that a commit holds, as git does.
pub fn write_committed_link(target: &[u8], place: &Path) -> Result<()> {
    symlink(OsStr::from_bytes(target), place)
}

/// Makes a file or a folder, named by its full path, appear at `place` too.
pub fn link(source: &Path, place: &Path) -> Result<()> {
    symlink(source, place)
}

/// Removes a file or a link, and never what the link leads to.
pub fn remove_file_or_link(path: &Path) -> Result<()> {
    fs::remove_file(path)
}

/// Waits until a file, which may be read-only, is on the disk.
pub fn flush_file(path: &Path) -> Result<()> {
    File::open(path)?.sync_all()
}

/// Gives a file, which may be read-only, the present as its time of modification.
pub fn touch(path: &Path) -> Result<()> {
    File::open(path)?.set_modified(SystemTime::now())
}

/// Differs once a file has been replaced, even by one with the same time of modification.
pub fn file_identity(file: &Metadata) -> String {
    format!("{:?}", (file.ino(), file.ctime(), file.ctime_nsec()))
}
