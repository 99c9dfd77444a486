//! The ledger's own files, which everybody who may write to the repository must be able to write.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use crate::platform;
use crate::repo::Repo;

impl Repo {
    /// Opens a file under the state folder for writing. What is new gets the permissions of the
    /// folder of objects, to which git has applied `core.sharedRepository`.
    pub fn state_file(&self, name: &str) -> io::Result<File> {
        let path = self.state_dir().join(name);
        let open = |create| File::options().write(true).create(create).truncate(false).open(&path);
        open(false).or_else(|_| {
            let folder = path.parent().unwrap_or(&path);
            create_state_folder(folder)?;
            let file = open(true)?;
            platform::share_like(&self.common_dir().join("objects").metadata()?, folder, &file);
            Ok(file)
        })
    }
}

/// Makes a folder below a git folder, but never that itself. Otherwise a worker would bring back
/// part of a repository that was moved or deleted meanwhile.
pub fn create_state_folder(folder: &Path) -> io::Result<()> {
    match folder.is_dir() || folder.ancestors().any(|it| it.join("HEAD").exists()) {
        true => fs::create_dir_all(folder),
        false => Err(io::Error::new(io::ErrorKind::NotFound, "the repository is gone")),
    }
}
