//! The ledger's own files, which everybody who may write to the repository must be able to write.

use std::fs::{self, File};
use std::io;

use crate::repo::Repo;

impl Repo {
    /// Opens a file in the state folder for writing. What is new gets the permissions of the
    /// folder of objects, to which git has applied `core.sharedRepository`.
    pub fn state_file(&self, name: &str) -> io::Result<File> {
        let path = self.state_dir().join(name);
        let open = |create| File::options().write(true).create(create).truncate(false).open(&path);
        open(false).or_else(|_| {
            fs::create_dir_all(self.state_dir())?;
            let file = open(true)?;
            let shared = self.common_dir().join("objects").metadata()?.permissions();
            // Only their owner may do this, who has done so if it is not us.
            let _ = fs::set_permissions(self.state_dir(), shared.clone());
            #[cfg(unix)]
            {
                use std::os::unix::fs::PermissionsExt;
                let _ = file.set_permissions(PermissionsExt::from_mode(shared.mode() & 0o666));
            }
            Ok(file)
        })
    }
}
