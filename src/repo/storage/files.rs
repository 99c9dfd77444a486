//! The ledger's own files, which everybody who may write to the repository must be able to write.

use std::fs::{self, File};
use std::io;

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
            fs::create_dir_all(folder)?;
            let file = open(true)?;
            platform::share_like(&self.common_dir().join("objects").metadata()?, folder, &file);
            Ok(file)
        })
    }
}
